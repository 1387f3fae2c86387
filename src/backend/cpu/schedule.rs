//! Turns the operator list into steps, and cuts each step into tasks.

use edgecap_format::{Network, Operator, Shape, ValueId, Window};

use crate::{
    backend::plan::Access,
    kernels::{depthwise::EXPANDED_PLANES, planes::Extent},
};

/// A task's inputs and scratch space should fit in this many blocks: 256 KiB, half of the smallest
/// second-level cache that matters (a Raspberry Pi 5's).
const CACHED_BLOCKS: usize = 4096;

/// One operator, or two that are fused.
pub struct Step {
    /// The operator whose result is the step's.
    pub operator: usize,
    /// The 1×1 convolution that a depthwise `operator` computes for itself as it goes.
    pub expansion: Option<usize>,
    /// Disjoint parts of the result, which cover it.
    pub tasks: Vec<Extent>,
}

impl Step {
    pub fn access(&self, network: &Network) -> Access {
        let reader = &network.operators[self.expansion.unwrap_or(self.operator)];
        Access { output: self.operator + 1, inputs: reader.inputs().collect() }
    }
}

pub fn schedule(network: &Network, shapes: &[Shape], threads: usize) -> Vec<Step> {
    let mut readers = vec![0; shapes.len()];
    let inputs = network.operators.iter().flat_map(Operator::inputs);
    inputs.chain(network.outputs.each()).for_each(|value| readers[value] += 1);

    let mut steps: Vec<Step> = Vec::new();
    for (index, operator) in network.operators.iter().enumerate() {
        let is_fused = matches!(*operator, Operator::Depthwise { input, .. }
            if input == index && readers[input] == 1 && is_expansion(network, input));
        let expansion = steps.pop_if(|_| is_fused).map(|step| step.operator);
        let mut step = Step { operator: index, expansion, tasks: Vec::new() };
        let input = shapes[step.access(network).inputs[0]];
        // Only a convolution reads all planes of its input for each plane of its result.
        let cached_planes = match operator {
            Operator::Conv { .. } => input.blocks(),
            _ if is_fused => input.blocks() + EXPANDED_PLANES,
            _ => 0,
        };
        step.tasks = cut(shapes[index + 1], cached_planes * input.pixels(), threads);
        steps.push(step);
    }
    steps
}

fn is_expansion(network: &Network, value: ValueId) -> bool {
    matches!(&network.operators[value - 1], Operator::Conv { input, filter, residual: None }
        if filter.window == Window::POINT && *input > 0)
}

/// Large values are cut into bands of rows, so that each thread keeps to its own part of the
/// picture from step to step. Small ones are cut by planes, so that each reads its own weights.
fn cut(output: Shape, reused_blocks: usize, threads: usize) -> Vec<Extent> {
    const MIN_BAND_PIXELS: usize = 200;
    let most_bands = (output.pixels() / MIN_BAND_PIXELS).clamp(1, output.height);
    let wanted_bands = reused_blocks.div_ceil(CACHED_BLOCKS).max(1).next_multiple_of(threads);
    let bands = wanted_bands.min(most_bands);
    let groups = threads.div_ceil(bands).min(output.blocks());
    let part = |index: usize, parts: usize, whole: usize| {
        index * whole / parts..(index + 1) * whole / parts
    };
    (0..bands * groups)
        .map(|task| Extent {
            rows: part(task / groups, bands, output.height),
            planes: part(task % groups, groups, output.blocks()),
        })
        .collect()
}
