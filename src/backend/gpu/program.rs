//! A network as buffers and dispatches, made once.

use bytemuck::cast_slice;
use edgecap_format::{Filter, LANES, Network, Operator};
use rustc_hash::FxHashMap;
use wgpu::BufferUsages as Usage;

use super::{
    adapter::Gpu,
    kernel::{Kernel, Layout, Parameters},
    pace::{Piece, Work},
};
use crate::{
    Error,
    backend::plan::{Access, BufferPlan},
};

pub struct Program {
    /// The photo's bytes go here.
    pub upload: wgpu::Buffer,
    dispatches: Vec<Dispatch>,
    /// By dispatch.
    pub work: Vec<Work>,
    /// In the order of `Outputs::each`.
    pub outputs: Vec<(wgpu::Buffer, Layout)>,
}

struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    uniform: wgpu::Buffer,
    /// What the uniform holds.
    first_group: u32,
}

impl Program {
    pub fn new(gpu: &Gpu, network: &Network) -> Result<Self, Error> {
        let shapes = network.shapes()?;
        let layouts: Vec<_> = shapes.iter().copied().enumerate().map(Layout::of_value).collect();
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
        let mut builder = Builder {
            gpu,
            pipelines: FxHashMap::default(),
            dispatches: Vec::new(),
            work: Vec::new(),
            depth: 0,
        };
        let parameters = Parameters::new(picture, picture).with_normalisation(&network.input);
        builder.push(Kernel::Normalise, parameters, &[value(0), &upload]);

        for (operator, Access { output, inputs }) in network.operators.iter().zip(&accesses[1..]) {
            // The queries' shape is the output's, so attention is told that of its keys.
            let input = inputs[usize::from(matches!(operator, Operator::Attention { .. }))];
            let bound: Vec<_> = [output].into_iter().chain(inputs).map(|&id| value(id)).collect();
            builder.depth = operator.depth(&shapes);
            builder.add(operator, Parameters::new(layouts[input], layouts[*output]), &bound);
        }
        gpu.check()?;
        let outputs = network.outputs.each().map(|id| (value(id).clone(), layouts[id])).collect();
        Ok(Self { upload, dispatches: builder.dispatches, work: builder.work, outputs })
    }

    /// Each dispatch may have one piece in a submission, since it has one uniform.
    pub fn record(&mut self, gpu: &Gpu, pieces: &[Piece], encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (index, groups) in pieces {
            let Dispatch { pipeline, bindings, uniform, first_group } =
                &mut self.dispatches[*index];
            if std::mem::replace(first_group, groups.start) != groups.start {
                gpu.queue.write_buffer(
                    uniform,
                    Parameters::FIRST_GROUP,
                    &groups.start.to_le_bytes(),
                );
            }
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &*bindings, &[]);
            pass.dispatch_workgroups(groups.end - groups.start, 1, 1);
        }
    }
}

struct Builder<'a> {
    gpu: &'a Gpu,
    pipelines: FxHashMap<Kernel, wgpu::ComputePipeline>,
    dispatches: Vec<Dispatch>,
    work: Vec<Work>,
    /// Of the operator that is being added.
    depth: usize,
}

impl Builder<'_> {
    /// Adds an operator's dispatches. `values` holds its output, then its inputs.
    fn add(&mut self, operator: &Operator, parameters: Parameters, values: &[&wgpu::Buffer]) {
        let kernel = Kernel::of(operator);
        match operator {
            Operator::Conv { filter, .. } | Operator::Depthwise { filter, .. } => {
                self.add_filter(kernel, filter, parameters, values);
            }
            Operator::Positions { embedding, .. } => {
                let embedding = upload(self.gpu, &[cast_slice(embedding)]);
                self.push(kernel, parameters, &[values, &[&embedding]].concat());
            }
            Operator::LayerNorm { norm, .. } => {
                let both = upload(self.gpu, &[cast_slice(&norm.gain), cast_slice(&norm.bias)]);
                self.push(
                    kernel,
                    parameters.with_epsilon(norm.epsilon),
                    &[values, &[&both]].concat(),
                );
            }
            Operator::MaxPool { size, stride, .. } => {
                self.push(kernel, parameters.with_pool(*size, *stride), values)
            }
            Operator::Attention { heads, .. } => {
                self.push(kernel, parameters.with_heads(*heads), values);
            }
            _ => self.push(kernel, parameters, values),
        }
    }

    /// A filter that is too large for one binding, as VGG's fc6 is, is cut by output channels.
    fn add_filter(
        &mut self,
        kernel: Kernel,
        filter: &Filter,
        parameters: Parameters,
        values: &[&wgpu::Buffer],
    ) {
        let arrays: [&[u8]; 2] = [cast_slice(&filter.bias), cast_slice(&filter.weights)];
        let blocks = filter.bias.len() / LANES;
        let limit = self.gpu.device.limits().max_storage_buffer_binding_size as usize;
        let most = (limit / ((arrays[0].len() + arrays[1].len()) / blocks)).max(1);
        let residual = values.get(2).copied();
        for part in (0..blocks).step_by(most).map(|first| first..blocks.min(first + most)) {
            let parts = arrays.map(|bytes| {
                let block_bytes = bytes.len() / blocks;
                &bytes[part.start * block_bytes..part.end * block_bytes]
            });
            let coefficients = upload(self.gpu, &parts);
            let mut bound = vec![values[0], values[1], &coefficients];
            // The convolution's residual must be bound even when it is not read.
            bound.extend((kernel == Kernel::Conv).then(|| residual.unwrap_or(values[1])));
            self.push(kernel, parameters.with_filter(filter, &part, residual.is_some()), &bound);
            // Or the copies on their way up would all be in memory at once.
            self.gpu.queue.submit([]);
            let _ = self.gpu.device.poll(wgpu::PollType::Poll);
        }
        filter.weights.page_out();
    }

    /// Binds the parameters at 0, and `buffers` from 1 on.
    fn push(&mut self, kernel: Kernel, parameters: Parameters, buffers: &[&wgpu::Buffer]) {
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
        let groups = kernel.groups(&parameters);
        self.work.push(Work { groups, cost: parameters.cost(self.depth) / f64::from(groups) });
        self.dispatches.push(Dispatch {
            pipeline: pipeline.clone(),
            bindings,
            uniform,
            first_group: 0,
        });
    }
}

/// An operator's tensors share a buffer, because small GPUs allow a kernel only four.
fn upload(gpu: &Gpu, tensors: &[&[u8]]) -> wgpu::Buffer {
    let size = tensors.iter().map(|tensor| tensor.len()).sum();
    let (all, mut offset) = (buffer(gpu, size, Usage::STORAGE | Usage::COPY_DST), 0);
    for tensor in tensors {
        gpu.queue.write_buffer(&all, offset, tensor);
        offset += tensor.len() as u64;
    }
    all
}

pub fn buffer(gpu: &Gpu, size: usize, usage: Usage) -> wgpu::Buffer {
    let size = (size as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    gpu.device.create_buffer(&descriptor)
}
