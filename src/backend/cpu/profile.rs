//! Where a network's time goes.

use std::time::Duration;

use edgecap_format::{Operator, Shape};

use super::{CpuNetwork, schedule::Step, weights::Method};
use crate::kernels::integer::Width;

/// One operator, or two that are computed together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layer {
    /// Such as "conv 3×3 + max pool".
    pub name: String,
    /// Such as "f32" or "int8".
    pub arithmetic: &'static str,
    /// The size of its result.
    pub shape: Shape,
    /// The multiply-adds in the operators' definitions, which Winograd does not all make.
    pub multiply_adds: u64,
    /// Summed over the threads.
    pub time: Duration,
}

impl Layer {
    pub(super) fn new(cpu: &CpuNetwork, step: &Step, time: Duration) -> Self {
        let operators = &cpu.network.operators[step.first..=step.last];
        let work =
            |(operator, &result): (&Operator, _)| operator.multiply_adds(&cpu.shapes, result);
        let multiply_adds = operators.iter().zip(&cpu.shapes[step.first + 1..]).map(work).sum();
        let names = Vec::from_iter(operators.iter().map(name));
        let arithmetic = match cpu.methods[step.main] {
            Method::Floats => "f32",
            Method::Integers(Width::Bytes) => "int8",
            Method::Integers(Width::Shorts) => "int16",
            Method::Winograd => "int16 Winograd",
        };
        let (name, shape) = (names.join(" + "), cpu.shapes[step.last + 1]);
        Self { name, arithmetic, shape, multiply_adds, time }
    }
}

fn name(operator: &Operator) -> String {
    match operator {
        Operator::Conv { filter, .. } => return format!("conv {0}×{0}", filter.window.kernel),
        Operator::Depthwise { filter, .. } => {
            return format!("depthwise {0}×{0}", filter.window.kernel);
        }
        Operator::Attention { .. } => "attention",
        Operator::MaxPool { .. } => "max pool",
        Operator::Mean { .. } => "mean",
        Operator::Gate { .. } => "gate",
        Operator::Shift { .. } => "shift",
        Operator::Positions { .. } => "positions",
        Operator::LayerNorm { .. } => "layer norm",
        Operator::Tanh { .. } => "tanh",
        Operator::NoisyOr { .. } => "noisy-OR",
    }
    .into()
}
