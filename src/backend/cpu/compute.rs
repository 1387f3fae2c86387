//! From a step to the kernel that computes it.

use edgecap_format::{Filter, Operator, ValueId, Window};

use super::{CpuNetwork, schedule::Step, weights::Method};
use crate::kernels::{
    attention::Attention,
    conv::{Source, conv, pointwise},
    depthwise::{depthwise, expand_depthwise, input_rows},
    elementwise::{gate, positions, shift, tanh},
    integer::{self, Rows, winograd::Winograd},
    norm::layer_norm,
    planes::{Block, Patch, Planes},
    pool::max_pool,
    reduce::{mean, noisy_or},
};

/// One thread's working memory. It reaches its full size on the first photo.
#[derive(Default)]
pub struct Scratch {
    blocks: Vec<Block>,
    expanded: Vec<Block>,
    rows: Rows,
}

/// One task: a part of a step's result, and what it is computed from.
pub struct Task<'a, Read> {
    pub cpu: &'a CpuNetwork,
    pub step: &'a Step,
    pub picture: Source<'a>,
    pub read: Read,
}

impl<'a, Read: Fn(ValueId) -> Planes<'a>> Task<'a, Read> {
    pub fn compute(&self, output: &mut Patch, scratch: &mut Scratch) {
        let (set, read) = (self.cpu.set, &self.read);
        match self.cpu.network.operators[self.step.main] {
            Operator::Conv { input: 0, ref filter, residual } => {
                conv(set, filter, self.picture, residual.map(read), output, &mut scratch.blocks);
            }
            Operator::Conv { input, ref filter, residual } => {
                let (input, gates) = match self.cpu.network.operators[self.step.first] {
                    Operator::Gate { input, gate } => (input, Some(read(gate))),
                    _ => (input, None),
                };
                self.convolve(filter, read(input), gates, residual.map(read), output, scratch);
            }
            Operator::Depthwise { input, ref filter } => {
                depthwise(set, filter, read(input), output)
            }
            Operator::MaxPool { input, size, stride, .. } => {
                max_pool(set, [size, stride], read(input), output)
            }
            Operator::Mean { input } => mean(set, read(input), output),
            Operator::Gate { input, gate: gates } => gate(set, read(input), read(gates), output),
            Operator::Shift { input, shift: by } => shift(set, read(input), read(by), output),
            Operator::Positions { input, ref embedding } => {
                positions(set, read(input), embedding, output);
            }
            Operator::LayerNorm { input, ref norm } => layer_norm(set, norm, read(input), output),
            Operator::Attention { queries, keys, values, heads } => {
                let [queries, keys, values] = [queries, keys, values].map(read);
                Attention { queries, keys, values, heads }.run(set, output, &mut scratch.blocks);
            }
            Operator::Tanh { input } => tanh(set, read(input), output),
            Operator::NoisyOr { input } => noisy_or(set, read(input), output),
        }
    }

    /// A convolution, with the operator that is fused to it.
    fn convolve(
        &self,
        filter: &Filter,
        input: Planes,
        gates: Option<Planes>,
        residual: Option<Planes>,
        output: &mut Patch,
        Scratch { blocks, expanded, rows }: &mut Scratch,
    ) {
        let (&Step { main, last, .. }, set) = (self.step, self.cpu.set);
        let matrix = self.cpu.matrix(main);
        if let Operator::Depthwise { filter: after, .. } = &self.cpu.network.operators[last] {
            if let Some(matrix) = matrix {
                let band = input_rows(after.window, &output.rows(), input.shape.height);
                let band = (band, input.shape.width);
                integer::conv::gather(matrix, Window::POINT, input, None, band, rows, blocks);
            }
            return expand_depthwise(
                set,
                after,
                input.shape,
                output,
                expanded,
                |patch| match matrix {
                    Some(matrix) => integer::conv::multiply(matrix, filter, rows, None, patch),
                    None => pointwise(set, filter, input.into(), None, patch),
                },
            );
        }
        match matrix {
            None => conv(set, filter, input.into(), residual, output, blocks),
            Some(matrix) if self.cpu.methods[main] == Method::Winograd => {
                Winograd { matrix, filter, input, is_pooled: main != last }
                    .run(output, rows, blocks);
            }
            Some(matrix) => {
                let band = (output.rows(), output.width());
                integer::conv::gather(matrix, filter.window, input, gates, band, rows, blocks);
                integer::conv::multiply(matrix, filter, rows, residual, output);
            }
        }
    }
}
