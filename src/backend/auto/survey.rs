//! A model's trials on this machine's devices: making them, remembering them, and choosing by them.

use std::{
    hash::BuildHasher,
    time::{Duration, Instant},
};

use edgecap_format::{Network, Operator};
use rustc_hash::FxBuildHasher;

use super::trial::{Speed, Trial, Trials};
use crate::{
    Error, Model, Options, Precision, Workload,
    backend::{Adapter, Api, DeviceKind, InstructionSet, cache},
};

/// A desktop's CPU does this many multiply-adds before a GPU has started.
const SMALL_JOB: u64 = 200_000_000_000;
/// A GPU that failed is tried again after this long, as is a survey that began and never ended
/// because a driver crashed.
const RESPITE: Duration = Duration::from_secs(60 * 60);

/// What [`Device::Auto`](crate::Device::Auto) knows of a model on this machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    /// The CPU's, then one for each real GPU. With no GPU there are none.
    pub trials: Vec<Trial>,
}

impl Survey {
    /// The one that `auto` uses. It is made afresh if the machine's GPUs have changed, or one failed.
    pub fn current(model: &Model, precision: Precision) -> Self {
        let (name, gpus) = (file_name(model, precision), real_gpus());
        let is_current = |survey: &Self| {
            let tried =
                survey.trials.iter().skip(1).map(|trial| (trial.device, trial.name.clone()));
            tried.eq(gpus.iter().map(|(adapter, _)| (adapter.info().device, adapter.info().name)))
        };
        let remembered =
            Self::read(&name).filter(|survey| is_current(survey) && !survey.has_failure());
        remembered.unwrap_or_else(|| Self::make(model, precision, &name, || gpus.clone()))
    }

    /// Wakes no driver, unless there is no survey yet.
    pub(super) fn remembered(model: &Model, precision: Precision) -> Self {
        let name = file_name(model, precision);
        Self::read(&name).unwrap_or_else(|| match cache::read(&begun(&name), RESPITE) {
            Some(_) => Self::default(),
            None => Self::make(model, precision, &name, real_gpus),
        })
    }

    pub(super) fn forget(model: &Model, precision: Precision) {
        cache::remove(&file_name(model, precision));
    }

    /// The fewest photos that a GPU is considered for.
    pub fn fewest_photos(model: &Model) -> Result<usize, Error> {
        let work: u64 = multiply_adds(&model.pack().network)?.iter().sum();
        Ok(SMALL_JOB.div_ceil(work.max(1)).try_into().unwrap_or(usize::MAX))
    }

    /// The GPU that would finish the options' workload first, if the CPU would not.
    pub fn best_gpu(&self, options: &Options) -> Option<&Trial> {
        let (cpu, gpus) = self.trials.split_first()?;
        let Workload { photos, captioners } = options.workload;
        let cores = options.threads_or_default().get().saturating_mul(captioners.max(1));
        let on_gpus = gpus.iter().filter_map(|gpu| Some((gpu, gpu.seconds(photos, 1)?)));
        let (best, seconds) = on_gpus.min_by(|a, b| a.1.total_cmp(&b.1))?;
        (seconds < cpu.seconds(photos, cores)?).then_some(best)
    }

    fn has_failure(&self) -> bool {
        self.trials.iter().any(|trial| trial.photo == Speed::Failed)
    }

    fn read(name: &str) -> Option<Self> {
        let text = String::from_utf8(cache::read(name, cache::LIFETIME)?).ok()?;
        let survey = Self { trials: text.lines().map(Trial::parse).collect::<Option<_>>()? };
        (!survey.has_failure() || cache::read(name, RESPITE).is_some()).then_some(survey)
    }

    /// Where nothing can be remembered, nothing is measured.
    fn make(
        model: &Model,
        precision: Precision,
        name: &str,
        gpus: impl FnOnce() -> Vec<(Adapter, Duration)>,
    ) -> Self {
        if !cache::write(&begun(name), &[]) {
            return Self::default();
        }
        let gpus = gpus();
        let trials =
            if gpus.is_empty() { Ok(Vec::new()) } else { Trials::new(model, precision).run(&gpus) };
        // The CPU has failed, and will say why when it is used.
        let Ok(trials) = trials else { return Self::default() };
        let lines = String::from_iter(trials.iter().map(|trial| format!("{trial}\n")));
        cache::write(name, lines.as_bytes());
        cache::remove(&begun(name));
        Self { trials }
    }
}

/// Each with the time that its driver took to wake. GL is only ever a slower way to the same GPU.
fn real_gpus() -> Vec<(Adapter, Duration)> {
    let mut gpus = Vec::new();
    for api in Api::ALL {
        if api != Api::Gl || gpus.is_empty() {
            let began = Instant::now();
            let (adapters, waking) = (Adapter::all(api).into_iter(), began.elapsed());
            let real =
                adapters.filter(|adapter| adapter.info().kind != DeviceKind::SoftwareRenderer);
            gpus.extend(real.map(|adapter| (adapter, waking)));
        }
    }
    gpus
}

/// By operator.
fn multiply_adds(network: &Network) -> Result<Vec<u64>, Error> {
    let shapes = network.shapes()?;
    let work = |(operator, &result): (&Operator, _)| operator.multiply_adds(&shapes, result);
    Ok(network.operators.iter().zip(&shapes[1..]).map(work).collect())
}

/// Networks of the same shapes take the same time, whatever their weights.
fn file_name(model: &Model, precision: Precision) -> String {
    let work = multiply_adds(&model.pack().network).unwrap_or_default();
    let setting = (env!("CARGO_PKG_VERSION"), InstructionSet::best().name(), precision as u8);
    format!("survey-{:x}", FxBuildHasher.hash_one((work, setting)))
}

fn begun(name: &str) -> String {
    format!("{name}.begun")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    fn survey(lines: &[&str]) -> Survey {
        let trials = Vec::from_iter(lines.iter().map(|line| Trial::parse(line).unwrap()));
        assert_eq!(Vec::from_iter(trials.iter().map(Trial::to_string)), lines);
        Survey { trials }
    }

    fn choice(survey: &Survey, photos: usize, threads: usize, captioners: usize) -> String {
        let (workload, threads) = (Workload { photos, captioners }, threads.try_into().ok());
        let best = survey.best_gpu(&Options { workload, threads, ..Options::default() });
        best.map_or(Device::Cpu, |trial| trial.device).to_string()
    }

    #[test]
    fn a_gpu_is_chosen_once_it_has_made_up_for_its_start() {
        let survey = survey(&[
            "cpu 100000 200000 AVX2",
            "vulkan:0 2000000 2000 Large GPU",
            "vulkan:1 500000 50000 Small GPU",
            "dx12:0 0 failed Broken GPU",
            "dx12:1 1000 slow Old GPU",
        ]);
        let by_photos = [1, 7, 9, 31, 32].map(|photos| choice(&survey, photos, 2, 1));
        assert_eq!(by_photos, ["cpu", "cpu", "vulkan:1", "vulkan:1", "vulkan:0"]);
        assert_eq!([100, 200].map(|photos| choice(&survey, photos, 1, 16)), ["cpu", "vulkan:0"]);
    }

    #[test]
    fn a_slower_gpu_is_never_chosen() {
        let board = survey(&["cpu 10000 60000 NEON", "vulkan:0 1000 800000 V3D"]);
        assert_eq!(choice(&board, usize::MAX, 1, 1), "cpu");
        assert_eq!(choice(&Survey::default(), usize::MAX, 1, 1), "cpu");
    }
}
