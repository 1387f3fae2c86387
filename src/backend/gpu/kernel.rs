//! What the host must know of each WGSL kernel: its source, parameters and thread count.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use edgecap_format::{Activation, Filter, Input, LANES, Operator, Shape};

use crate::kernels::elementwise::scale_and_shift;

const GROUP_SIZE: usize = 64;
const BLOCK_QUADS: usize = LANES / 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kernel {
    Normalise,
    Conv,
    Depthwise,
    MaxPool,
    Mean,
    Gate,
    Shift,
    Positions,
    LayerNorm,
    Attention,
    Tanh,
    NoisyOr,
}

macro_rules! wgsl {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!("../../../kernels/", $file, ".wgsl"))),+)
    };
}

impl Kernel {
    pub fn of(operator: &Operator) -> Self {
        match operator {
            Operator::Conv { .. } => Self::Conv,
            Operator::Depthwise { .. } => Self::Depthwise,
            Operator::MaxPool { .. } => Self::MaxPool,
            Operator::Mean { .. } => Self::Mean,
            Operator::Gate { .. } => Self::Gate,
            Operator::Shift { .. } => Self::Shift,
            Operator::Positions { .. } => Self::Positions,
            Operator::LayerNorm { .. } => Self::LayerNorm,
            Operator::Attention { .. } => Self::Attention,
            Operator::Tanh { .. } => Self::Tanh,
            Operator::NoisyOr { .. } => Self::NoisyOr,
        }
    }

    pub fn compile(self, device: &wgpu::Device) -> wgpu::ComputePipeline {
        const ELEMENTWISE: &str = wgsl!("common", "elementwise");
        const REDUCE: &str = wgsl!("common", "reduce");
        let (entry_point, source) = match self {
            Self::Normalise => ("normalise", ELEMENTWISE),
            Self::Conv => ("conv", wgsl!("common", "filter", "conv")),
            Self::Depthwise => ("depthwise", wgsl!("common", "filter", "depthwise")),
            Self::MaxPool => ("max_pool", wgsl!("common", "pool")),
            Self::Mean => ("mean", REDUCE),
            Self::Gate => ("gate", ELEMENTWISE),
            Self::Shift => ("shift", ELEMENTWISE),
            Self::Positions => ("positions", ELEMENTWISE),
            Self::LayerNorm => ("layer_norm", wgsl!("common", "norm")),
            Self::Attention => ("attention", wgsl!("common", "attention")),
            Self::Tanh => ("hyperbolic_tangent", ELEMENTWISE),
            Self::NoisyOr => ("noisy_or", REDUCE),
        };
        let label = Some(entry_point);
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            int_div_checks: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: every loop counts up to one of a valid network's sizes, and none of those is zero.
        let module = unsafe {
            device.create_shader_module_trusted(
                wgpu::ShaderModuleDescriptor { label, source },
                checks,
            )
        };
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// The workgroups of a dispatch with these parameters.
    pub fn groups(self, op: &Parameters) -> u32 {
        let [pixels, quads, filter_quads] =
            [op.width * op.height, op.quads, op.filter_quads].map(|count| count as usize);
        let threads = match self {
            Self::Normalise => pixels,
            Self::Conv => pixels.div_ceil(4) * filter_quads / 2,
            Self::Depthwise => pixels * filter_quads / 2,
            Self::MaxPool | Self::Gate | Self::Shift | Self::Positions | Self::Tanh => {
                pixels * quads
            }
            Self::LayerNorm => pixels * GROUP_SIZE,
            Self::Attention => pixels * quads / BLOCK_QUADS,
            Self::Mean | Self::NoisyOr => quads / BLOCK_QUADS * GROUP_SIZE,
        };
        threads.div_ceil(GROUP_SIZE) as u32
    }
}

/// How a value lies in its buffer: pixel after pixel, each `quads` vectors of four channels.
#[derive(Clone, Copy)]
pub struct Layout {
    pub shape: Shape,
    pub quads: usize,
}

impl Layout {
    /// The picture's three channels need only one quad. Other values fill whole blocks of weights.
    pub fn of_value((value, shape): (usize, Shape)) -> Self {
        Self { shape, quads: if value == 0 { 1 } else { shape.blocks() * BLOCK_QUADS } }
    }

    pub fn bytes(self) -> usize {
        self.shape.pixels() * self.quads * size_of::<[f32; 4]>()
    }
}

/// The uniform of `kernels/common.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parameters {
    scale: [f32; 4],
    shift: [f32; 4],
    input_width: u32,
    input_height: u32,
    input_channels: u32,
    input_quads: u32,
    width: u32,
    height: u32,
    quads: u32,
    kernel: u32,
    stride: u32,
    padding: u32,
    activation: u32,
    has_residual: u32,
    first_quad: u32,
    filter_quads: u32,
    head_quads: u32,
    epsilon: f32,
    first_group: u32,
    unused: [u32; 3],
}

impl Parameters {
    /// Where `first_group` lies in the uniform.
    pub const FIRST_GROUP: u64 = std::mem::offset_of!(Self, first_group) as u64;

    /// About what a dispatch costs, in multiply-adds, where each result takes `depth` of them.
    pub fn cost(&self, depth: usize) -> f64 {
        // What it costs to move a number.
        const TRAFFIC: f64 = 16.0;
        let quads = if self.filter_quads > 0 { self.filter_quads } else { self.quads };
        let [results, inputs] = [
            (self.width * self.height, quads),
            (self.input_width * self.input_height, self.input_quads),
        ]
        .map(|(pixels, quads)| 4.0 * f64::from(pixels) * f64::from(quads));
        results * depth as f64 + (results + inputs) * TRAFFIC
    }

    pub fn new(input: Layout, output: Layout) -> Self {
        Self {
            input_width: input.shape.width as u32,
            input_height: input.shape.height as u32,
            input_channels: input.shape.channels as u32,
            input_quads: input.quads as u32,
            width: output.shape.width as u32,
            height: output.shape.height as u32,
            quads: output.quads as u32,
            ..Self::zeroed()
        }
    }

    pub fn with_normalisation(mut self, input: &Input) -> Self {
        for channel in 0..3 {
            (self.scale[channel], self.shift[channel]) = scale_and_shift(input, channel);
        }
        self
    }

    pub fn with_pool(self, size: usize, stride: usize) -> Self {
        Self { kernel: size as u32, stride: stride as u32, ..self }
    }

    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    pub fn with_heads(self, heads: usize) -> Self {
        Self { head_quads: self.quads / heads as u32, ..self }
    }

    /// For these blocks of the filter's output channels.
    pub fn with_filter(self, filter: &Filter, blocks: &Range<usize>, has_residual: bool) -> Self {
        Self {
            first_quad: (blocks.start * BLOCK_QUADS) as u32,
            filter_quads: (blocks.len() * BLOCK_QUADS) as u32,
            kernel: filter.window.kernel as u32,
            stride: filter.window.stride as u32,
            padding: filter.window.padding as u32,
            activation: match filter.activation {
                Activation::Identity => 0,
                Activation::Relu => 1,
                Activation::HardSigmoid => 2,
                Activation::HardSwish => 3,
                Activation::Gelu => 4,
            },
            has_residual: has_residual.into(),
            ..self
        }
    }
}
