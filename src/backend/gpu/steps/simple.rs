//! The steps for operators that have no filter and need no tiles.

use edgecap_format::{Norm, ValueId};

use super::{Binding, Coefficients, MAX_GROUP_SIZE, Slot, Steps};
use crate::backend::gpu::kernel::{Kernel, wgsl};

/// Smaller workgroups would leave part of a subgroup idle.
const MIN_GROUP_SIZE: usize = 32;

impl<'a> Steps<'a> {
    pub(super) fn add_elementwise(
        &mut self,
        name: &'static str,
        input: ValueId,
        operand: Option<Binding>,
        output: ValueId,
    ) {
        let mut step = self.step(Kernel::new(name, &wgsl!("elementwise")), input, output);
        step.bindings.extend(operand.map(|operand| (Slot::Operand, operand)));
        self.steps.push(step.in_threads(self.quads_in_all(output), 0.0));
    }

    pub(super) fn add_pool(&mut self, input: ValueId, size: usize, stride: usize, output: ValueId) {
        let kernel = Kernel::new("max_pool", &wgsl!("pool")).with_size("KERNEL", size);
        let (mut step, quads) = (self.step(kernel, input, output), self.quads_in_all(output));
        step.parameters.stride = stride as u32;
        self.steps.push(step.in_threads(quads, (4 * size * size) as f64 * quads as f64));
    }

    pub(super) fn add_reduction(&mut self, name: &'static str, input: ValueId, output: ValueId) {
        let kernel = Kernel::new(name, &wgsl!("fold", "noisy_or", "reduce"));
        let octets = self.layouts[input].quads() / 2;
        let size = self.group_size(octets, self.layouts[input].shape.pixels());
        self.steps.push(self.step(kernel, input, output).in_groups(octets, size, 0.0));
    }

    pub(super) fn add_norm(&mut self, input: ValueId, norm: &'a Norm, output: ValueId) {
        let (pixels, quads) = (self.layouts[input].shape.pixels(), self.layouts[input].quads());
        // A thread's share must fit in its registers.
        let fewest = (quads / 8).next_power_of_two().min(MAX_GROUP_SIZE);
        let size = self.group_size(pixels, quads).max(fewest);
        let kernel = Kernel::new("layer_norm", &wgsl!("group_sum", "norm"))
            .with_size("SHARE", quads.div_ceil(size));
        let both = self.keep(Coefficients::Floats(vec![&norm.gain, &norm.bias]));
        let mut step = self.step(kernel, input, output).bind(Slot::Operand, both);
        step.parameters.epsilon = norm.epsilon;
        self.steps.push(step.in_groups(pixels, size, 0.0));
    }

    fn quads_in_all(&self, value: ValueId) -> usize {
        self.layouts[value].shape.pixels() * self.layouts[value].quads()
    }

    /// For workgroups that each add up so many `terms`: as many threads as fill the GPU.
    fn group_size(&self, groups: usize, terms: usize) -> usize {
        let wanted = self.abilities.threads.div_ceil(groups).min(terms);
        wanted.next_power_of_two().clamp(MIN_GROUP_SIZE, MAX_GROUP_SIZE)
    }
}
