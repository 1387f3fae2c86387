//! Timing a model on one device.

use std::{
    fmt,
    num::NonZeroUsize,
    sync::mpsc,
    time::{Duration, Instant},
};

use crate::{
    Canceller, Device, Error, Model, Options, Precision,
    backend::{Adapter, CpuExecutor, DeviceInfo, Executor, GpuExecutor, InstructionSet, Results},
};

/// The quickest of these counts, since the first fill caches and find a GPU's pace.
const RUNS: usize = 4;
/// No run begins after this long. A GPU that is this much slower than the CPU is stopped.
const PATIENCE: Duration = Duration::from_secs(4);
/// The error in each result, as a share of its size. Rounding to fp16 leaves far less.
const MAX_ERROR: f32 = 0.05;

/// The network's time for a photo.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speed {
    /// On the CPU, with one thread.
    Takes(Duration),
    /// It was stopped, far behind the CPU.
    TooSlow,
    /// It gave an error, or results that were not the CPU's.
    Failed,
}

/// How a model ran on a device.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// How to ask for it.
    pub device: Device,
    /// The adapter's name, or the processor's instruction set.
    pub name: String,
    /// What the first photo has to wait for.
    pub start: Duration,
    /// What each photo takes.
    pub photo: Speed,
}

impl Trial {
    /// The seconds for so many photos, shared between so many cores.
    pub(super) fn seconds(&self, photos: usize, cores: usize) -> Option<f64> {
        let Speed::Takes(each) = self.photo else { return None };
        Some(self.start.as_secs_f64() + each.as_secs_f64() * photos as f64 / cores as f64)
    }

    /// The reverse of `to_string`.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let [device, start, photo, name] = Vec::from_iter(line.splitn(4, ' '))[..] else {
            return None;
        };
        let time = |microseconds: &str| microseconds.parse().ok().map(Duration::from_micros);
        Some(Self {
            device: device.parse().ok()?,
            name: name.into(),
            start: time(start)?,
            photo: match photo {
                "slow" => Speed::TooSlow,
                "failed" => Speed::Failed,
                _ => Speed::Takes(time(photo)?),
            },
        })
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let photo = match self.photo {
            Speed::Takes(time) => time.as_micros().to_string(),
            Speed::TooSlow => "slow".into(),
            Speed::Failed => "failed".into(),
        };
        write!(formatter, "{} {} {photo} {}", self.device, self.start.as_micros(), self.name)
    }
}

/// Runs a model on each device, with one made-up picture.
pub struct Trials<'a> {
    model: &'a Model,
    precision: Precision,
    rgb: Vec<u8>,
}

impl<'a> Trials<'a> {
    pub fn new(model: &'a Model, precision: Precision) -> Self {
        let input = model.pack().network.input;
        let rgb = (0..input.width * input.height * 3).map(|index| (index / 5) as u8).collect();
        Self { model, precision, rgb }
    }

    /// The CPU's, then those of the GPUs, each of which comes with the time its driver took to wake.
    pub fn run(&self, gpus: &[(Adapter, Duration)]) -> Result<Vec<Trial>, Error> {
        let on_cpu = |precision, threads| CpuExecutor::new(self.model.on_cpu(precision)?, threads);
        let mut expected = Results::default();
        let mut exact = on_cpu(Precision::Exact, Options::default().threads_or_default())?;
        exact.run(&self.rgb, &mut expected, &Canceller::default())?;
        drop(exact);

        let alone = || on_cpu(self.precision, NonZeroUsize::MIN);
        let (start, each) = self.time(alone, Duration::MAX, |_| Ok(()))?;
        let (name, each) = (InstructionSet::best().name().into(), each.unwrap_or_default());
        let cpu = Trial { device: Device::Cpu, name, start, photo: Speed::Takes(each) };
        let on_gpu = |(adapter, waking): &(_, Duration)| {
            let trial = self.on_gpu(adapter, each + PATIENCE, &expected);
            Trial { start: *waking + trial.start, ..trial }
        };
        Ok(std::iter::once(cpu).chain(gpus.iter().map(on_gpu)).collect())
    }

    fn on_gpu(&self, adapter: &Adapter, limit: Duration, expected: &Results) -> Trial {
        let DeviceInfo { device, name, .. } = adapter.info();
        let start = || GpuExecutor::new(&self.model.pack().network, adapter, self.precision);
        // Few drivers have been tried, and a faulty one must not caption anything.
        let check = |found: &Results| {
            let is_right = found.each().into_iter().zip(expected.each()).all(|(a, b)| agree(a, b));
            let wrong = || Error::Gpu { device, why: "its results are not the CPU's".into() };
            is_right.ok_or_else(wrong)
        };
        // Only the first start of all compiles the kernels, so it is the second that counts.
        let (start, photo) = match start().map(drop).and_then(|()| self.time(start, limit, check)) {
            Ok((start, each)) => (start, each.map_or(Speed::TooSlow, Speed::Takes)),
            Err(error) => {
                log::warn!("auto will not use {name}, since {error}");
                (Duration::ZERO, Speed::Failed)
            }
        };
        Trial { device, name, start, photo }
    }

    /// The time to start, and that for a photo if one ends within the `limit`.
    fn time<E: Executor>(
        &self,
        start: impl FnOnce() -> Result<E, Error>,
        limit: Duration,
        check: impl Fn(&Results) -> Result<(), Error>,
    ) -> Result<(Duration, Option<Duration>), Error> {
        let began = Instant::now();
        let (mut executor, starting) = (start()?, began.elapsed());
        let (mut results, mut times) = (Results::default(), Vec::new());
        within(limit, |canceller| {
            while times.len() < RUNS && times.iter().sum::<Duration>() < PATIENCE {
                let began = Instant::now();
                executor.run(&self.rgb, &mut results, canceller)?;
                times.push(began.elapsed());
                check(&results)?;
            }
            Ok(())
        })?;
        Ok((starting, times.into_iter().min()))
    }
}

fn agree(found: &[f32], expected: &[f32]) -> bool {
    let errors: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    errors <= MAX_ERROR.powi(2) * expected.iter().map(|value| value.powi(2)).sum::<f32>()
}

/// Work that is cut short is no error.
fn within(
    limit: Duration,
    work: impl FnOnce(&Canceller) -> Result<(), Error>,
) -> Result<(), Error> {
    let canceller = &Canceller::default();
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        let watch = move || ended.recv_timeout(limit).unwrap_or_else(|_| canceller.cancel());
        let watching = std::thread::Builder::new().spawn_scoped(scope, watch);
        watching.map_err(|error| Error::Threads(error.to_string()))?;
        match work(canceller) {
            Err(Error::Cancelled) => Ok(()),
            outcome => outcome,
        }
    })
}

#[cfg(all(test, feature = "tiny"))]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::backend::auto::tests::any_adapter;

    #[test]
    fn a_gpu_counts_only_if_it_agrees_with_the_cpu() {
        let Some(mut adapter) = any_adapter() else { return };
        adapter.abilities = adapter.offered();
        let model = Model::tiny().unwrap();
        let trials = Trials::new(&model, Precision::Fast);
        let network = model.on_cpu(Precision::Exact).unwrap();
        let (mut cpu, mut expected) =
            (CpuExecutor::new(network, NonZeroUsize::MIN).unwrap(), Results::default());
        cpu.run(&trials.rgb, &mut expected, &Canceller::default()).unwrap();
        let speed = |limit, expected: &_| trials.on_gpu(&adapter, limit, expected).photo;

        assert_matches!(speed(Duration::MAX, &expected), Speed::Takes(_));
        expected.embedding.reverse();
        assert_eq!(speed(Duration::MAX, &expected), Speed::Failed);
    }

    #[test]
    fn work_is_cancelled_at_its_limit() {
        let endless = |canceller: &Canceller| loop {
            canceller.check()?;
        };
        within(Duration::from_millis(1), endless).unwrap();
    }
}
