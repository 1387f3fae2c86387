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
/// A device gets this long for all of them.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// In the words' logits, as a root mean square. Rounding to fp16 leaves about a tenth of this.
const MAX_ERROR: f32 = 0.1;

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
    /// The network's time for a photo, with one thread on the CPU. `None` if it failed or crawled.
    pub photo: Option<Duration>,
}

impl Trial {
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
            photo: time(photo),
        })
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let photo = self.photo.map_or("-".into(), |time| time.as_micros().to_string());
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

        let (start, photo) = self.time(|| on_cpu(self.precision, NonZeroUsize::MIN), |_| Ok(()))?;
        let name = InstructionSet::best().name().into();
        let cpu = Trial { device: Device::Cpu, name, start, photo };
        let gpus = gpus.iter().map(|(adapter, waking)| self.on_gpu(adapter, *waking, &expected));
        Ok(std::iter::once(cpu).chain(gpus).collect())
    }

    fn on_gpu(&self, adapter: &Adapter, waking: Duration, expected: &Results) -> Trial {
        let DeviceInfo { device, name, .. } = adapter.info();
        let start = || GpuExecutor::new(&self.model.pack().network, adapter, self.precision);
        // Few drivers have been tried, and a faulty one must not caption anything.
        let check = |found: &Results| match agree(&found.regions, &expected.regions) {
            true => Ok(()),
            false => Err(Error::Gpu { device, why: "its results are not the CPU's".into() }),
        };
        // Only the first start of all compiles the kernels, so it is the second that counts.
        let timed = start().map(drop).and_then(|()| self.time(start, check));
        let (start, photo) = timed
            .inspect_err(|error| log::warn!("auto will not use {name}, since {error}"))
            .unwrap_or_default();
        Trial { device, name, start: start + waking, photo }
    }

    /// The times to start and for a photo.
    fn time<E: Executor>(
        &self,
        start: impl FnOnce() -> Result<E, Error>,
        check: impl Fn(&Results) -> Result<(), Error>,
    ) -> Result<(Duration, Option<Duration>), Error> {
        let began = Instant::now();
        let (mut executor, starting) = (start()?, began.elapsed());
        let (mut results, mut times) = (Results::default(), Vec::new());
        within_patience(|canceller| {
            (0..RUNS).try_for_each(|_| {
                let began = Instant::now();
                executor.run(&self.rgb, &mut results, canceller)?;
                times.push(began.elapsed());
                check(&results)
            })
        })?;
        Ok((starting, times.into_iter().min()))
    }
}

fn agree(found: &[f32], expected: &[f32]) -> bool {
    let squares: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squares / expected.len() as f32).sqrt() < MAX_ERROR
}

/// Work that is cut short is no error.
fn within_patience(work: impl FnOnce(&Canceller) -> Result<(), Error>) -> Result<(), Error> {
    let canceller = &Canceller::default();
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        let watch = move || ended.recv_timeout(PATIENCE).unwrap_or_else(|_| canceller.cancel());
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
    use super::*;
    use crate::backend::auto::tests::any_adapter;

    #[test]
    fn a_gpu_is_timed_only_if_it_agrees_with_the_cpu() {
        let Some(adapter) = any_adapter() else { return };
        let (model, waking) = (Model::tiny().unwrap(), Duration::from_secs(100));
        let trials = Trials::new(&model, Precision::Fast);
        let [cpu, gpu] = &trials.run(&[(adapter.clone(), waking)]).unwrap()[..] else { panic!() };
        assert!(cpu.photo.is_some() && gpu.photo.is_some() && gpu.start > waking, "{cpu}\n{gpu}");

        let mut of_another_picture = Results::default();
        let mut cpu =
            CpuExecutor::new(model.on_cpu(Precision::Exact).unwrap(), NonZeroUsize::MIN).unwrap();
        let reversed = Vec::from_iter(trials.rgb.iter().rev().copied());
        cpu.run(&reversed, &mut of_another_picture, &Canceller::default()).unwrap();
        assert_eq!(trials.on_gpu(&adapter, waking, &of_another_picture).photo, None);
    }
}
