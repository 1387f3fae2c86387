//! The threaded SIMD executor.

mod schedule;
mod team;
mod values;

use std::num::NonZeroUsize;

use edgecap_format::{LANES, Network, Operator};

use self::{
    schedule::{Step, schedule},
    team::Team,
    values::Values,
};
use super::{Device, Executor, InstructionSet, Results};
use crate::{
    Error,
    kernels::{
        attention::Attention,
        conv::{Source, conv},
        depthwise::{depthwise, expand_depthwise},
        elementwise::{gate, normalise, positions, shift, tanh},
        norm::layer_norm,
        planes::{Block, Patch, Planes},
        pool::max_pool,
        reduce::{mean, noisy_or},
    },
};

/// Runs a network on the processor's vector units, with weights read straight from the pack.
pub struct CpuExecutor {
    network: Network,
    set: InstructionSet,
    steps: Vec<Step>,
    picture: Vec<f32>,
    values: Values,
    team: Team,
    /// One for each thread. They reach their full size on the first photo.
    scratches: Vec<Vec<Block>>,
}

impl CpuExecutor {
    /// Plans the buffers and starts `threads - 1` threads, since the caller's works too.
    pub fn new(
        network: &Network,
        set: InstructionSet,
        threads: NonZeroUsize,
    ) -> Result<Self, Error> {
        let shapes = network.shapes()?;
        let steps = schedule(network, &shapes, threads.get());
        let accesses: Vec<_> = steps.iter().map(|step| step.access(network)).collect();
        Ok(Self {
            network: network.clone(),
            set,
            picture: vec![0.0; shapes[0].pixels() * 3],
            values: Values::new(&accesses, shapes, &network.outputs),
            team: Team::new(threads, steps.iter().map(|step| step.tasks.len()).collect())?,
            steps,
            scratches: vec![Vec::new(); threads.get()],
        })
    }
}

impl Executor for CpuExecutor {
    fn run(&mut self, rgb: &[u8], results: &mut Results) -> Result<(), Error> {
        assert_eq!(rgb.len(), self.picture.len());
        normalise(self.set, &self.network.input, rgb, &mut self.picture);
        let picture = Source::picture(&self.picture, self.values.shape(0));
        let Self { network, set, steps, values, .. } = self;
        self.team.run(&mut self.scratches, |step, task, scratch| {
            let step = &steps[step];
            // SAFETY: the team runs one step at a time and each of its tasks once, a step's tasks
            // are disjoint, and the plan keeps its output apart from its inputs.
            let mut output = unsafe { values.write(step.operator + 1, step.tasks[task].clone()) };
            // SAFETY: likewise, nothing writes to a step's inputs while it runs.
            let read = |value| unsafe { values.read(value) };
            compute(*set, network, step, picture, read, &mut output, scratch);
        });
        for (result, value) in results.each_mut().into_iter().zip(network.outputs.each()) {
            // SAFETY: the team has finished, so nothing writes.
            interleave(unsafe { values.read(value) }, result);
        }
        Ok(())
    }

    fn device(&self) -> Device {
        Device::Cpu
    }
}

fn compute<'a>(
    set: InstructionSet,
    network: &Network,
    step: &Step,
    picture: Source<'a>,
    read: impl Fn(usize) -> Planes<'a>,
    output: &mut Patch,
    scratch: &mut Vec<Block>,
) {
    match network.operators[step.operator] {
        Operator::Conv { input, ref filter, residual } => {
            let source = if input == 0 { picture } else { read(input).into() };
            conv(set, filter, source, residual.map(read), output, scratch);
        }
        Operator::Depthwise { input, ref filter } => {
            match step.expansion.map(|index| &network.operators[index]) {
                Some(Operator::Conv { input, filter: expansion, .. }) => {
                    expand_depthwise(set, expansion, filter, read(*input), output, scratch);
                }
                _ => depthwise(set, filter, read(input), output),
            }
        }
        Operator::MaxPool { input, size } => max_pool(set, size, read(input), output),
        Operator::Mean { input } => mean(set, read(input), output),
        Operator::Gate { input, gate: gates } => gate(set, read(input), read(gates), output),
        Operator::Shift { input, shift: shifts } => shift(set, read(input), read(shifts), output),
        Operator::Positions { input, ref embedding } => {
            positions(set, read(input), embedding, output);
        }
        Operator::LayerNorm { input, ref norm } => layer_norm(set, norm, read(input), output),
        Operator::Attention { queries, keys, values, heads } => {
            let [queries, keys, values] = [queries, keys, values].map(read);
            Attention { queries, keys, values, heads }.run(set, output, scratch);
        }
        Operator::Tanh { input } => tanh(set, read(input), output),
        Operator::NoisyOr { input } => noisy_or(set, read(input), output),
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
