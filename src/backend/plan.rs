//! Shares a few buffers between a network's values, from their lifetimes.

use edgecap_format::{Outputs, ValueId};

/// One step of an executor: the value that it writes, and the values that it reads. Where several
/// steps write parts of one value, each must count it among its inputs.
pub struct Access {
    pub output: ValueId,
    pub inputs: Vec<ValueId>,
}

/// Which buffer holds each value. A step's output never shares a buffer with its inputs.
pub struct BufferPlan {
    /// By value. `None` for a value that no step writes.
    buffers: Vec<Option<usize>>,
    /// By buffer.
    pub sizes: Vec<usize>,
}

impl BufferPlan {
    /// Plans for values of these sizes. The `outputs` outlive the last step.
    pub fn new(steps: &[Access], value_sizes: &[usize], outputs: &Outputs) -> Self {
        let mut last_use = vec![0; value_sizes.len()];
        for (time, step) in steps.iter().enumerate() {
            step.inputs.iter().for_each(|&input| last_use[input] = time);
        }
        outputs.each().for_each(|output| last_use[output] = usize::MAX);

        let mut plan = Self { buffers: vec![None; value_sizes.len()], sizes: Vec::new() };
        let mut busy_until = Vec::new();
        for (time, step) in steps.iter().enumerate() {
            if plan.buffers[step.output].is_some() {
                continue;
            }
            let size = value_sizes[step.output];
            let free = (0..plan.sizes.len()).filter(|&buffer| busy_until[buffer] < time);
            // The tightest buffer that fits, or else the one that has least to grow.
            let best = free.min_by_key(|&b| (plan.sizes[b] < size, plan.sizes[b].abs_diff(size)));
            let buffer = best.unwrap_or_else(|| {
                plan.sizes.push(0);
                busy_until.push(0);
                plan.sizes.len() - 1
            });
            plan.sizes[buffer] = plan.sizes[buffer].max(size);
            busy_until[buffer] = last_use[step.output];
            plan.buffers[step.output] = Some(buffer);
        }
        plan
    }

    pub fn buffer(&self, value: ValueId) -> usize {
        self.buffers[value].expect("a value is written before it is read")
    }
}
