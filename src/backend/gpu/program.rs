//! A network as buffers and dispatches, made once.

use edgecap_format::{Filter, Network, Operator};
use rustc_hash::FxHashMap;
use wgpu::BufferUsages as Usage;

use super::{
    adapter::Gpu,
    kernel::{Kernel, Layout, Parameters},
};
use crate::{
    Error,
    backend::plan::{Access, BufferPlan},
};

pub struct Program {
    /// The photo's bytes go here.
    pub upload: wgpu::Buffer,
    dispatches: Vec<Dispatch>,
    /// In the order of `Outputs::each`.
    pub outputs: [(wgpu::Buffer, Layout); 3],
}

struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    groups: [u32; 2],
}

impl Program {
    pub fn new(gpu: &Gpu, network: &Network) -> Result<Self, Error> {
        let layouts: Vec<_> =
            network.shapes()?.into_iter().enumerate().map(Layout::of_value).collect();
        let reads = network.operators.iter().map(|operator| operator.inputs().collect());
        let accesses: Vec<_> = (0..)
            .zip(std::iter::once(Vec::new()).chain(reads))
            .map(|(output, inputs)| Access { output, inputs })
            .collect();
        let sizes: Vec<_> = layouts.iter().map(|layout| layout.bytes()).collect();
        let plan = BufferPlan::new(&accesses, &sizes, &network.outputs);
        let allocate = |&size| buffer(gpu, size, Usage::STORAGE | Usage::COPY_SRC);
        let buffers: Vec<_> = plan.sizes.iter().map(allocate).collect();
        let value = |id| &buffers[plan.buffer(id)];

        let picture = layouts[0];
        let upload = buffer(gpu, picture.shape.pixels() * 3, Usage::STORAGE | Usage::COPY_DST);
        let mut builder = Builder { gpu, pipelines: FxHashMap::default(), dispatches: Vec::new() };
        let parameters = Parameters::new(picture, picture).with_normalisation(&network.input);
        builder.push(Kernel::Normalise, parameters, picture, &[value(0), &upload]);

        for (operator, access) in network.operators.iter().zip(&accesses[1..]) {
            let (input, output) = (access.inputs[0], access.output);
            let second_input = access.inputs.get(1).map(|&id| value(id));
            let mut parameters = Parameters::new(layouts[input], layouts[output]);
            let mut bound = vec![value(output), value(input)];
            let coefficients;
            if let Operator::Conv { filter, .. } | Operator::Depthwise { filter, .. } = operator {
                parameters = parameters.with_filter(filter, second_input.is_some());
                coefficients = upload_filter(gpu, filter);
                bound.push(&coefficients);
            }
            // The convolution's residual must be bound even when it is not read.
            let stand_in = matches!(operator, Operator::Conv { .. }).then(|| value(input));
            bound.extend(second_input.or(stand_in));
            builder.push(Kernel::of(operator), parameters, layouts[output], &bound);
        }
        gpu.check()?;
        let outputs = network.outputs.each().map(|&id| (value(id).clone(), layouts[id]));
        Ok(Self { upload, dispatches: builder.dispatches, outputs })
    }

    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for Dispatch { pipeline, bindings, groups } in &self.dispatches {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bindings, &[]);
            pass.dispatch_workgroups(groups[0], groups[1], 1);
        }
    }
}

struct Builder<'a> {
    gpu: &'a Gpu,
    pipelines: FxHashMap<Kernel, wgpu::ComputePipeline>,
    dispatches: Vec<Dispatch>,
}

impl Builder<'_> {
    /// Binds the parameters at 0, and `buffers` from 1 on.
    fn push(
        &mut self,
        kernel: Kernel,
        parameters: Parameters,
        output: Layout,
        buffers: &[&wgpu::Buffer],
    ) {
        let Gpu { device, queue, .. } = self.gpu;
        let pipeline = self.pipelines.entry(kernel).or_insert_with(|| kernel.compile(device));
        let uniform = buffer(self.gpu, size_of::<Parameters>(), Usage::UNIFORM | Usage::COPY_DST);
        queue.write_buffer(&uniform, 0, bytemuck::bytes_of(&parameters));
        let entries: Vec<_> = (0..)
            .zip([&uniform].iter().chain(buffers))
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let groups = kernel.groups(output);
        self.dispatches.push(Dispatch { pipeline: pipeline.clone(), bindings, groups });
    }
}

/// Biases and weights share a buffer, because small GPUs allow a kernel only four.
fn upload_filter(gpu: &Gpu, filter: &Filter) -> wgpu::Buffer {
    let bias: &[u8] = bytemuck::cast_slice(&filter.bias);
    let weights: &[u8] = bytemuck::cast_slice(&filter.weights);
    let both = buffer(gpu, bias.len() + weights.len(), Usage::STORAGE | Usage::COPY_DST);
    gpu.queue.write_buffer(&both, 0, bias);
    gpu.queue.write_buffer(&both, bias.len() as u64, weights);
    both
}

pub fn buffer(gpu: &Gpu, size: usize, usage: Usage) -> wgpu::Buffer {
    let size = (size as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    gpu.device.create_buffer(&descriptor)
}
