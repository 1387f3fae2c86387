//! The threaded SIMD executor.

mod compute;
mod profile;
mod schedule;
mod team;
mod values;
mod weights;

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use edgecap_format::LANES;

use self::{
    compute::{Scratch, Task},
    schedule::{Step, schedule},
    team::Team,
    values::Values,
};
pub use self::{profile::Layer, weights::CpuNetwork};
use super::{Device, Executor, Results};
use crate::{
    Canceller, Error,
    kernels::{conv::Source, elementwise::normalise, planes::Planes},
};

/// Runs a network on the processor's vector units.
pub struct CpuExecutor {
    cpu: Arc<CpuNetwork>,
    steps: Vec<Step>,
    tasks_by_step: Vec<usize>,
    picture: Vec<f32>,
    values: Values,
    team: Team,
    /// One for each thread.
    scratches: Vec<Scratch>,
}

impl CpuExecutor {
    /// Plans the buffers and starts `threads - 1` threads, since the caller's works too.
    pub fn new(cpu: impl Into<Arc<CpuNetwork>>, threads: NonZeroUsize) -> Result<Self, Error> {
        let cpu = cpu.into();
        let mut team = Team::new(threads)?;
        let mut scratches = Vec::from_iter((0..threads.get()).map(|_| Scratch::default()));
        let failure = OnceLock::new();
        team.run(&[cpu.methods.len()], &mut scratches, |_, operator, _| {
            _ = cpu.prepare(operator).map_err(|error| failure.set(error));
        });
        failure.into_inner().map_or(Ok(()), Err)?;

        let steps = schedule(&cpu, threads.get());
        let accesses: Vec<_> = steps.iter().map(|step| step.access(&cpu)).collect();
        Ok(Self {
            picture: vec![0.0; cpu.shapes[0].pixels() * 3],
            values: Values::new(&accesses, cpu.shapes.clone(), &cpu.network.outputs)?,
            tasks_by_step: steps.iter().map(|step| step.tasks.len()).collect(),
            cpu,
            steps,
            team,
            scratches,
        })
    }

    /// Runs the network once, and times each layer.
    pub fn profile(&mut self, rgb: &[u8]) -> Vec<Layer> {
        let times = Mutex::new(vec![Duration::ZERO; self.steps.len()]);
        self.compute(rgb, |step, task| {
            let start = Instant::now();
            task();
            times.lock().expect("adding cannot panic")[step] += start.elapsed();
        });
        let times = times.into_inner().expect("adding cannot panic");
        self.steps.iter().zip(times).map(|(step, time)| Layer::new(&self.cpu, step, time)).collect()
    }

    /// Fills in the values. `perform` is given each task, with the index of its step, to call.
    fn compute(&mut self, rgb: &[u8], perform: impl Fn(usize, &mut dyn FnMut()) + Sync) {
        assert_eq!(rgb.len(), self.picture.len());
        let Self { cpu, steps, values, .. } = self;
        normalise(cpu.set, &cpu.network.input, rgb, &mut self.picture);
        let picture = Source::picture(&self.picture, cpu.shapes[0]);
        self.team.run(&self.tasks_by_step, &mut self.scratches, |index, task, scratch| {
            let step = &steps[index];
            // SAFETY: the team runs one step at a time and each of its tasks once, a step's tasks
            // are disjoint, and the plan keeps its output apart from its inputs.
            let mut output = unsafe { values.write(step.last + 1, step.tasks[task].clone()) };
            // SAFETY: likewise, nothing writes to a step's inputs while it runs.
            let read = |value| unsafe { values.read(value) };
            perform(index, &mut || Task { cpu, step, picture, read }.compute(&mut output, scratch));
        });
    }
}

impl Executor for CpuExecutor {
    fn run(
        &mut self,
        rgb: &[u8],
        results: &mut Results,
        canceller: &Canceller,
    ) -> Result<(), Error> {
        self.compute(rgb, |_, task| _ = canceller.check().map(|()| task()));
        canceller.check()?;
        for (result, value) in results.each_mut().into_iter().zip(self.cpu.network.outputs.each()) {
            // SAFETY: the team has finished, so nothing writes.
            interleave(unsafe { self.values.read(value) }, result);
        }
        Ok(())
    }

    fn device(&self) -> Device {
        Device::Cpu
    }
}

/// From planes to `[row][column][channel]`.
fn interleave(value: Planes, result: &mut Vec<f32>) {
    result.resize(value.shape.pixels() * value.shape.channels, 0.0);
    for (pixel, channels) in result.chunks_exact_mut(value.shape.channels).enumerate() {
        let (whole, rest) = channels.as_chunks_mut::<LANES>();
        for (plane, block) in whole.iter_mut().enumerate() {
            *block = value.plane(plane)[pixel].0;
        }
        rest.copy_from_slice(&value.plane(value.shape.blocks() - 1)[pixel].0[..rest.len()]);
    }
}
