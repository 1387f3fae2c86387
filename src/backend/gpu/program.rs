//! A network as dispatches that are ready to be recorded.

use edgecap_format::Network;
use wgpu::BufferUsages as Usage;

use super::{
    adapter::Gpu,
    buffers::Buffers,
    layout::Layout,
    pace::{Piece, Work},
    parameters::Parameters,
    pipelines::{self, Pipelines},
    steps::{Binding, Slot, Step, Steps},
};
use crate::{Error, Precision};

/// The kernels of fewer steps compile too quickly to be worth a file.
const MIN_CACHED_STEPS: usize = 20;

pub struct Program {
    /// The photo's bytes go here.
    pub picture: wgpu::Buffer,
    pub overflow: wgpu::Buffer,
    dispatches: Vec<Dispatch>,
    /// By dispatch.
    pub work: Vec<Work>,
    pub labels: Vec<String>,
    /// In the order of `Outputs::each`.
    pub outputs: Vec<(wgpu::Buffer, Layout)>,
}

impl Program {
    pub fn new(gpu: &Gpu, network: &Network, precision: Precision) -> Result<Self, Error> {
        let plan = Steps::new(network, gpu.adapter.abilities, precision)?;
        let kernels = plan.setup.iter().chain(&plan.steps).map(|step| &step.kernel);
        let pipelines = pipelines::compile(gpu, kernels, plan.steps.len() >= MIN_CACHED_STEPS)?;
        let buffers = Buffers::new(gpu, network, &plan)?;
        let dispatch = |step| Dispatch::new(gpu, step, &plan, &pipelines, &buffers);
        for step in &plan.setup {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            dispatch(step)
                .record(&mut encoder.begin_compute_pass(&Default::default()), step.work.groups);
            gpu.queue.submit([encoder.finish()]);
            gpu.wait()?;
        }
        let output = |value| (buffers.get(Binding::Value(value)).clone(), plan.layouts[value]);
        let program = Self {
            dispatches: plan.steps.iter().map(dispatch).collect(),
            work: plan.steps.iter().map(|step| step.work).collect(),
            labels: plan.steps.iter().map(|step| step.label.clone()).collect(),
            outputs: network.outputs.each().map(output).collect(),
            picture: buffers.picture.clone(),
            overflow: buffers.overflow.clone(),
        };
        gpu.check().map(|()| program)
    }

    /// Tells each dispatch where its piece starts. It may have one in a submission, as it has one
    /// uniform.
    pub fn aim(&mut self, gpu: &Gpu, pieces: &[Piece]) {
        for (index, groups) in pieces {
            let Dispatch { uniform, first_group, .. } = &mut self.dispatches[*index];
            if std::mem::replace(first_group, groups.start) != groups.start {
                let bytes = groups.start.to_le_bytes();
                gpu.queue.write_buffer(uniform, Parameters::FIRST_GROUP, &bytes);
            }
        }
    }

    pub fn record(&self, pieces: &[Piece], pass: &mut wgpu::ComputePass) {
        for (index, groups) in pieces {
            self.dispatches[*index].record(pass, groups.end - groups.start);
        }
    }
}

struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    uniform: wgpu::Buffer,
    /// What the uniform holds.
    first_group: u32,
}

impl Dispatch {
    fn new(gpu: &Gpu, step: &Step, plan: &Steps, pipelines: &Pipelines, buffers: &Buffers) -> Self {
        let mut parameters = step.parameters;
        let input = step.bindings.iter().find(|(slot, _)| *slot == Slot::Input);
        if let Some((_, Binding::Value(input @ 1..))) = input {
            let quad_bytes = plan.layouts[*input].number.quad_bytes();
            parameters.zeros = (buffers.zeros(*input) / quad_bytes) as u32;
        }
        let uniform = gpu.buffer(size_of::<Parameters>(), Usage::UNIFORM | Usage::COPY_DST);
        gpu.write(&uniform, [bytemuck::bytes_of(&parameters)]);

        let bound = step.bindings.iter().map(|&(slot, binding)| (slot, buffers.get(binding)));
        let entries =
            Vec::from_iter(bound.chain([(Slot::Parameters, &uniform)]).map(|(slot, buffer)| {
                wgpu::BindGroupEntry { binding: slot as u32, resource: buffer.as_entire_binding() }
            }));
        let pipeline = pipelines[&step.kernel].clone();
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(step.kernel.entry_point),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        Self { pipeline, bindings, uniform, first_group: 0 }
    }

    fn record(&self, pass: &mut wgpu::ComputePass, groups: u32) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(groups, 1, 1);
    }
}
