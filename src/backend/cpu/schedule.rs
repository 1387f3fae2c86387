//! Turns the operator list into steps, and cuts each step into tasks.

use edgecap_format::{Operator, Shape, Window};

use super::{CpuNetwork, weights::Method};
use crate::{
    backend::plan::Access,
    kernels::{depthwise::EXPANDED_PLANES, integer::winograd, planes::Extent},
};

/// A task's inputs and scratch space should fit in this many blocks: 256 KiB, half of the smallest
/// second-level cache that matters (a Raspberry Pi 5's).
const CACHED_BLOCKS: usize = 4096;

/// One operator, or two that are fused.
pub struct Step {
    /// The first operator. It is `last`, or the one before it.
    pub first: usize,
    /// The one of those that does most of the work.
    pub main: usize,
    /// The operator whose result is the step's.
    pub last: usize,
    /// Disjoint parts of the result, which cover it.
    pub tasks: Vec<Extent>,
}

impl Step {
    pub fn access(&self, cpu: &CpuNetwork) -> Access {
        let operators = &cpu.network.operators[self.first..=self.last];
        let inputs = operators.iter().flat_map(Operator::inputs);
        Access {
            output: self.last + 1,
            inputs: inputs.filter(|&input| input <= self.first).collect(),
        }
    }
}

pub fn schedule(cpu: &CpuNetwork, threads: usize) -> Vec<Step> {
    let (operators, mut steps) = (&cpu.network.operators, Vec::<Step>::new());
    for (last, &readers) in cpu.network.readers()[..operators.len()].iter().enumerate() {
        let before =
            steps.pop_if(|step| step.first == step.last && readers == 1 && can_fuse(cpu, last));
        let first = before.map_or(last, |step| step.first);
        let main = if matches!(operators[first], Operator::Gate { .. }) { last } else { first };
        steps.push(Step { first, main, last, tasks: tasks(cpu, main, last, threads) });
    }
    steps
}

/// Whether an operator can compute the one before it, whose value has its own index, as it goes.
fn can_fuse(cpu: &CpuNetwork, index: usize) -> bool {
    match &cpu.network.operators[index - 1..=index] {
        [
            Operator::Conv { input: 1.., filter, residual: None },
            Operator::Depthwise { input, .. },
        ] => *input == index && filter.window == Window::POINT,
        [Operator::Gate { .. }, Operator::Conv { input, filter, .. }] => {
            *input == index
                && filter.window == Window::POINT
                && cpu.methods[index] != Method::Floats
        }
        [_, Operator::MaxPool { input, size: 2, stride: 2, rounds_down: false }] => {
            *input == index && cpu.methods[index - 1] == Method::Winograd
        }
        _ => false,
    }
}

/// Large values are cut into bands of rows, so that each thread keeps to its own part of the
/// picture from step to step. Small ones are cut by planes, so that each reads its own weights.
fn tasks(cpu: &CpuNetwork, main: usize, last: usize, threads: usize) -> Vec<Extent> {
    let operator = &cpu.network.operators[main];
    let input = cpu.shapes[operator.inputs().next().expect("every operator has an input")];
    let (output, is_fused) = (cpu.shapes[last + 1], main != last);
    if cpu.methods[main] == Method::Winograd {
        let tiles = input.height.div_ceil(winograd::TILE) * input.width.div_ceil(winograd::TILE);
        let batches = tiles.div_ceil(winograd::batch_tiles(input.channels));
        let bands = if batches < threads { batches } else { batches.next_multiple_of(threads) };
        let tile_rows = if is_fused { winograd::TILE / 2 } else { winograd::TILE };
        return cut(output, bands, tile_rows, threads);
    }
    // Only a convolution reads all planes of its input for each plane of its result.
    let cached_planes = match operator {
        Operator::Conv { .. } if is_fused => input.blocks() + EXPANDED_PLANES,
        Operator::Conv { .. } => input.blocks(),
        _ => 0,
    };
    // Threads that share a band would each round its inputs, or each normalise them.
    let repeats_work = matches!(operator, Operator::LayerNorm { .. })
        || (cpu.methods[main] != Method::Floats && !is_fused);
    let min_band_pixels = if repeats_work { 70 } else { 200 };
    let wanted = (cached_planes * input.pixels()).div_ceil(CACHED_BLOCKS).max(1);
    let bands = wanted.next_multiple_of(threads).min(output.pixels() / min_band_pixels);
    cut(output, if bands > threads { bands / threads * threads } else { bands }, 1, threads)
}

/// Bands that start at multiples of `row_unit`, each in enough groups of planes for the threads.
fn cut(output: Shape, bands: usize, row_unit: usize, threads: usize) -> Vec<Extent> {
    let units = output.height.div_ceil(row_unit);
    let bands = bands.clamp(1, units);
    let groups = threads.div_ceil(bands).min(output.blocks());
    let row = |band: usize| (band * units / bands * row_unit).min(output.height);
    let plane = |group: usize| group * output.blocks() / groups;
    (0..bands)
        .flat_map(|band| (0..groups).map(move |group| (band, group)))
        .map(|(band, group)| Extent {
            rows: row(band)..row(band + 1),
            planes: plane(group)..plane(group + 1),
        })
        .collect()
}
