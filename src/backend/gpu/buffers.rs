//! A network's memory on the GPU: planned once, with the weights sent up once.

use edgecap_format::Network;
use wgpu::BufferUsages as Usage;

use super::{
    adapter::Gpu,
    steps::{Binding, Step, Steps},
};
use crate::{
    Error,
    backend::plan::{Access, BufferPlan},
};

/// How many bytes may wait to go up, as copies, before they are sent.
const MAX_STAGED: usize = 32 << 20;

pub struct Buffers {
    /// The photo's bytes go here.
    pub picture: wgpu::Buffer,
    pub overflow: wgpu::Buffer,
    plan: BufferPlan,
    /// Each ends in a pixel's worth of zeros that nothing writes, which stand for any padding.
    values: Vec<wgpu::Buffer>,
    coefficients: Vec<wgpu::Buffer>,
}

impl Buffers {
    pub fn new(gpu: &Gpu, network: &Network, steps: &Steps) -> Result<Self, Error> {
        let storage = |bytes: usize| {
            let limit = gpu.adapter.abilities.buffer_bytes;
            if bytes as u64 > limit {
                let why =
                    format!("the model needs a buffer of {bytes} bytes, and it allows {limit}");
                return Err(gpu.failure(why));
            }
            let buffer = gpu.buffer(bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST);
            gpu.check().map(|()| buffer)
        };
        let sizes: Vec<_> = steps.layouts.iter().map(|layout| layout.bytes()).collect();
        let accesses: Vec<_> = steps.steps.iter().flat_map(accesses).collect();
        let plan = BufferPlan::new(&accesses, &sizes, &network.outputs);
        let zeros = steps.layouts.iter().map(|layout| layout.pixel_bytes()).fold(0, usize::max);
        let values =
            plan.sizes.iter().map(|size| storage(size + zeros)).collect::<Result<_, _>>()?;

        let (mut coefficients, mut staged) = (Vec::new(), 0);
        for contents in &steps.coefficients {
            let buffer = storage(contents.bytes())?;
            contents.send(|pieces| gpu.write(&buffer, pieces));
            coefficients.push(buffer);
            staged += contents.bytes();
            if staged > MAX_STAGED {
                gpu.queue.submit([]);
                gpu.wait()?;
                staged = 0;
            }
        }
        let picture = storage(network.input.width * network.input.height * 3)?;
        Ok(Self { picture, overflow: storage(size_of::<u32>())?, plan, values, coefficients })
    }

    pub fn get(&self, binding: Binding) -> &wgpu::Buffer {
        match binding {
            Binding::Value(0) => &self.picture,
            Binding::Value(value) => &self.values[self.plan.buffer(value)],
            Binding::Coefficients(index) => &self.coefficients[index],
            Binding::Overflow => &self.overflow,
        }
    }

    /// The byte at which the zeros start in a value's buffer.
    pub fn zeros(&self, value: usize) -> usize {
        self.plan.sizes[self.plan.buffer(value)]
    }
}

/// Each value that a step writes is in use beside all the others that it is given.
fn accesses(step: &Step) -> impl Iterator<Item = Access> {
    let values = step.bindings.iter().filter_map(|(_, binding)| match binding {
        Binding::Value(value) => Some(*value),
        _ => None,
    });
    step.writes.iter().map(move |&output| Access { output, inputs: values.clone().collect() })
}
