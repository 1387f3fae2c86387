//! From a network to the dispatches that run it. Nothing here touches a device.

mod attention;
mod coefficients;
mod filters;
mod simple;
mod tiles;
mod winograd;

use edgecap_format::{Network, Operator, Shape, ValueId};

pub use self::coefficients::Coefficients;
use super::{
    Abilities,
    kernel::{Kernel, wgsl},
    layout::Layout,
    pace::Work,
    parameters::Parameters,
};
use crate::{Error, Precision};

/// The threads in a workgroup, where the kernel has no reason for another number.
const GROUP_SIZE: usize = 128;
/// The most that every GPU allows.
const MAX_GROUP_SIZE: usize = 256;
/// What it costs to move a number, in multiply-adds.
const TRAFFIC: usize = 16;

/// The binding numbers that every kernel keeps to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Parameters,
    Output,
    Input,
    /// The coefficients, or a second input.
    Operand,
    Extra,
    Overflow,
}

/// A buffer that a kernel is given.
#[derive(Clone, Copy)]
pub enum Binding {
    /// Value 0 is the photo's bytes. Those after the network's own hold steps' passing results.
    Value(ValueId),
    /// An index into [`Steps::coefficients`].
    Coefficients(usize),
    /// Where a kernel that has halves says that one has overflowed.
    Overflow,
}

/// One dispatch.
pub struct Step {
    pub kernel: Kernel,
    pub parameters: Parameters,
    pub bindings: Vec<(Slot, Binding)>,
    /// The values among them that it writes.
    pub writes: Vec<ValueId>,
    pub work: Work,
    pub label: String,
}

/// A network's dispatches, and what they need.
pub struct Steps<'a> {
    pub layouts: Vec<Layout>,
    pub coefficients: Vec<Coefficients<'a>>,
    /// Those that run once, to put coefficients into another form.
    pub setup: Vec<Step>,
    pub steps: Vec<Step>,
    network: &'a Network,
    /// By value.
    readers: Vec<usize>,
    abilities: Abilities,
    precision: Precision,
}

impl<'a> Steps<'a> {
    pub fn new(
        network: &'a Network,
        mut abilities: Abilities,
        precision: Precision,
    ) -> Result<Self, Error> {
        if precision == Precision::Exact || !abilities.halves {
            abilities = abilities.in_floats();
        }
        let layout = |shape| Layout::new(shape, abilities.halves);
        let layouts = network.shapes()?.into_iter().map(layout).collect();
        let (coefficients, setup, steps) = Default::default();
        let readers = network.readers();
        let mut this =
            Self { layouts, coefficients, setup, steps, network, readers, abilities, precision };
        let mut done = 0;
        while done < network.operators.len() {
            done += this.add(&network.operators[done..], done + 1)?;
        }
        Ok(this)
    }

    /// Adds the first of `operators`, and any that are fused with it. Returns how many those are.
    fn add(&mut self, operators: &'a [Operator], output: ValueId) -> Result<usize, Error> {
        if let Some(count) = self.add_self_attention(operators, output)? {
            return Ok(count);
        }
        match operators[0] {
            Operator::Conv { input, ref filter, residual: None }
                if matches!(operators.get(1), Some(&Operator::NoisyOr { input }) if input == output)
                    && self.add_words(input, filter, output, output + 1) =>
            {
                return Ok(2);
            }
            Operator::Conv { input, ref filter, residual: None }
                if self.suits_winograd(input, filter) =>
            {
                let is_pooled = self.readers[output] == 1
                    && matches!(
                        operators.get(1),
                        Some(&Operator::MaxPool { input, size: 2, stride: 2, rounds_down: false }) if input == output
                    );
                self.add_winograd(input, filter, output, is_pooled);
                return Ok(1 + usize::from(is_pooled));
            }
            Operator::Conv { input, ref filter, residual } => {
                self.add_conv(input, &[filter], residual, output);
            }
            Operator::Depthwise { input, ref filter } => self.add_depthwise(input, filter, output),
            Operator::Attention { queries, keys, values, heads } => {
                self.add_attention([queries, keys, values], [0, 0], heads, output)?;
            }
            Operator::MaxPool { input, size, stride, .. } => {
                self.add_pool(input, size, stride, output);
            }
            Operator::Mean { input } => self.add_reduction("mean", input, output),
            Operator::NoisyOr { input } => self.add_reduction("noisy_or", input, output),
            Operator::LayerNorm { input, ref norm } => self.add_norm(input, norm, output),
            Operator::Gate { input, gate } => {
                self.add_elementwise("gate", input, Some(Binding::Value(gate)), output);
            }
            Operator::Shift { input, shift } => {
                self.add_elementwise("shift", input, Some(Binding::Value(shift)), output);
            }
            Operator::Positions { input, ref embedding } => {
                let embedding = self.keep(Coefficients::Floats(vec![embedding]));
                self.add_elementwise("positions", input, Some(embedding), output);
            }
            Operator::Tanh { input } => {
                self.add_elementwise("hyperbolic_tangent", input, None, output);
            }
        }
        Ok(1)
    }

    fn keep(&mut self, coefficients: Coefficients<'a>) -> Binding {
        self.coefficients.push(coefficients);
        Binding::Coefficients(self.coefficients.len() - 1)
    }

    fn new_value(&mut self, layout: Layout) -> ValueId {
        self.layouts.push(layout);
        self.layouts.len() - 1
    }

    /// A step from one value to another. Its kernel has yet to be given its threads.
    fn step(&self, kernel: Kernel, input: ValueId, output: ValueId) -> Step {
        let (from, to, halves) = (self.layouts[input], self.layouts[output], self.abilities.halves);
        let kernel = kernel.with_files(&if halves { wgsl!("halves") } else { wgsl!("floats") });
        let mut bindings =
            vec![(Slot::Output, Binding::Value(output)), (Slot::Input, Binding::Value(input))];
        bindings.extend(halves.then_some((Slot::Overflow, Binding::Overflow)));
        let Shape { height, width, channels } = to.shape;
        let numbers = |layout: Layout| layout.shape.pixels() * layout.shape.channels;
        Step {
            label: format!("{} to {width}×{height}×{channels}", kernel.entry_point),
            kernel: kernel.with_type("Input", from.number).with_type("Output", to.number),
            parameters: Parameters::new(from, to),
            bindings,
            writes: vec![output],
            work: Work { groups: 1, cost: ((numbers(from) + numbers(to)) * TRAFFIC) as f64 },
        }
    }
}

impl Step {
    fn bind(mut self, slot: Slot, binding: Binding) -> Self {
        self.bindings.push((slot, binding));
        self
    }

    /// Shares out its traffic, and these multiply-adds, between workgroups of a size.
    fn in_groups(self, groups: usize, size: usize, multiply_adds: f64) -> Self {
        let work =
            Work { groups: groups as u32, cost: (self.work.cost + multiply_adds) / groups as f64 };
        Self { kernel: self.kernel.with_size("GROUP_SIZE", size), work, ..self }
    }

    /// For threads that work alone.
    fn in_threads(self, threads: usize, multiply_adds: f64) -> Self {
        self.in_groups(threads.div_ceil(GROUP_SIZE), GROUP_SIZE, multiply_adds)
    }
}
