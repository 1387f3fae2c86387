//! The word detector and the DMSM's image tower, as one list of operators.

use half::{f16, slice::HalfFloatSliceExt};
use serde::{Deserialize, Serialize};

use crate::{Document, Error, Tensor, TensorVisitor, error::require};

/// Weights are stored in blocks of this many output channels, which is how kernels read them.
pub const LANES: usize = 16;
/// How many kinds of picture a network may tell apart. The specification lists them.
pub const KINDS: usize = 8;

// Far above any real detector, and low enough that a pack cannot ask for absurd buffers.
const MAX_SIDE: usize = 4096;
const MAX_CHANNELS: usize = 1 << 16;
const MAX_KERNEL: usize = 32;
const MAX_ATTENDED_PIXELS: usize = 1 << 14;
const MAX_OPERATORS: usize = 4096;
/// In all values together, and in the largest. The paper's VGG16 has 97 and 20 million.
const MAX_ACTIVATIONS: [u64; 2] = [1 << 29, 1 << 26];
/// It has 116 thousand million.
const MAX_MULTIPLY_ADDS: u64 = 1 << 39;

/// Names a value: 0 is the normalised picture, and `n + 1` is the result of operator `n`.
pub type ValueId = usize;

/// The size of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    /// Height times width.
    #[inline]
    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    /// How many blocks of [`LANES`] the channels fill.
    #[inline]
    pub fn blocks(self) -> usize {
        self.channels.div_ceil(LANES)
    }

    fn one_pixel(self) -> Self {
        Self { height: 1, width: 1, ..self }
    }
}

/// How a photo of any shape is brought to the input's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// Each axis is scaled by itself.
    Stretch,
    /// It keeps its proportions, in the top left corner of a canvas of the mean colour.
    Corner,
}

/// How a photo becomes value 0: fitted to this size, then `(byte / 255 - mean) / deviation`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Input {
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// What happens to a photo's proportions.
    pub fit: Fit,
    /// For red, green and blue.
    pub mean: [f32; 3],
    /// For red, green and blue.
    pub deviation: [f32; 3],
}

/// A square window that slides over a value padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// The side of the window.
    pub kernel: usize,
    /// The step between windows.
    pub stride: usize,
    /// The zeros added on every side.
    pub padding: usize,
}

impl Window {
    /// The window of a 1×1 convolution, or of a fully connected layer.
    pub const POINT: Self = Self { kernel: 1, stride: 1, padding: 0 };

    fn slide(self, input: Shape, channels: usize) -> Result<Shape, Error> {
        let Self { kernel, stride, padding } = self;
        require!(
            kernel <= MAX_KERNEL && (1..=MAX_KERNEL).contains(&stride) && padding < kernel,
            "{self:?} is out of range"
        );
        require!(kernel <= input.height.min(input.width) + 2 * padding, "the window is too large");
        let positions = |side: usize| (side + 2 * padding - kernel) / stride + 1;
        Ok(Shape { height: positions(input.height), width: positions(input.width), channels })
    }
}

/// A function applied to each result of a [`Filter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// `x`
    Identity,
    /// `max(x, 0)`
    Relu,
    /// `clamp(x / 6 + 1/2, 0, 1)`
    HardSigmoid,
    /// `x · hard_sigmoid(x)`
    HardSwish,
    /// `x/2 · (1 + tanh(√(2/π) · (x + 0.044715·x³)))`
    Gelu,
}

/// The parameters of a convolution.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filter {
    /// The number of output channels.
    pub channels: usize,
    /// Where the inputs of each output lie.
    pub window: Window,
    /// Applied after the bias.
    pub activation: Activation,
    /// `[output block][kernel row][kernel column][input channel][lane]`. A depthwise filter has one
    /// input channel.
    pub weights: Tensor<f16>,
    /// `[output block][lane]`
    pub bias: Tensor<f32>,
}

impl Filter {
    /// Lays out weights given in PyTorch's order: `[output][input][kernel row][kernel column]`.
    pub fn new(window: Window, activation: Activation, weights: &[f32], bias: &[f32]) -> Self {
        let (channels, taps) = (bias.len(), window.kernel * window.kernel);
        let (padded, depth) = (channels.next_multiple_of(LANES), weights.len() / channels);
        let mut blocked = vec![f16::ZERO; padded * depth];
        let (inputs, mut halves) = (depth / taps, vec![f16::ZERO; depth]);
        for (output, weights) in weights.chunks_exact(depth).enumerate() {
            halves.convert_from_f32_slice(weights);
            let rows = &mut blocked.as_chunks_mut::<LANES>().0[output / LANES * depth..];
            for (input, by_tap) in halves.chunks_exact(taps).enumerate() {
                for (tap, &weight) in by_tap.iter().enumerate() {
                    rows[tap * inputs + input][output % LANES] = weight;
                }
            }
        }
        let mut bias = bias.to_vec();
        bias.resize(padded, 0.0);
        Self { channels, window, activation, weights: blocked.into(), bias: bias.into() }
    }

    fn output(&self, input: Shape, input_channels: usize) -> Result<Shape, Error> {
        require!((1..=MAX_CHANNELS).contains(&self.channels), "the channel count is out of range");
        let output = self.window.slide(input, self.channels)?;
        let padded = output.blocks() * LANES;
        let expected = padded as u64 * (self.window.kernel.pow(2) * input_channels) as u64;
        require!(self.weights.len() as u64 == expected, "there must be {expected} weights");
        require!(self.bias.len() == padded, "there must be {padded} biases");
        Ok(output)
    }
}

/// The parameters of a layer norm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Norm {
    /// Added to the variance.
    pub epsilon: f32,
    /// `[channel]`
    pub gain: Tensor<f32>,
    /// `[channel]`
    pub bias: Tensor<f32>,
}

impl Norm {
    fn check(&self, channels: usize) -> Result<(), Error> {
        require!(channels.is_multiple_of(LANES), "its channels must be a multiple of {LANES}");
        require!(self.epsilon.is_normal() && self.epsilon > 0.0, "epsilon must be above zero");
        require!(
            self.gain.len() == channels && self.bias.len() == channels,
            "there must be {channels} gains and biases"
        );
        Ok(())
    }
}

/// One step of a [`Network`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Operator {
    /// A convolution over all channels of `input`. `residual` is added after the activation.
    Conv { input: ValueId, filter: Filter, residual: Option<ValueId> },
    /// A convolution of each channel by itself.
    Depthwise { input: ValueId, filter: Filter },
    /// Each channel's maximum over windows of `size` by `size`. Unless it `rounds_down`, the last in
    /// a row or a column may hang over the edge.
    MaxPool { input: ValueId, size: usize, stride: usize, rounds_down: bool },
    /// Each channel's mean over all pixels.
    Mean { input: ValueId },
    /// Each channel of `input`, multiplied by that channel of the one-pixel value `gate`.
    Gate { input: ValueId, gate: ValueId },
    /// Each channel of `input`, plus that channel of the one-pixel value `shift`.
    Shift { input: ValueId, shift: ValueId },
    /// `input` plus `embedding`, which is `[pixel][channel]` with the channels in whole blocks.
    Positions { input: ValueId, embedding: Tensor<f32> },
    /// Each pixel's channels brought to a mean of 0 and a variance of 1, then scaled and shifted.
    LayerNorm { input: ValueId, norm: Norm },
    /// Scaled dot-product attention between pixels. Each head has an equal run of the channels.
    Attention { queries: ValueId, keys: ValueId, values: ValueId, heads: usize },
    /// The hyperbolic tangent of each element.
    Tanh { input: ValueId },
    /// For each channel, `1 - ∏(1 - sigmoid(x))` over all pixels.
    NoisyOr { input: ValueId },
}

impl Operator {
    /// The values that the operator reads, the main one first.
    pub fn inputs(&self) -> impl Iterator<Item = ValueId> + use<> {
        let (main, others) = match *self {
            Self::Conv { input, residual, .. } => (input, [residual, None]),
            Self::Gate { input, gate: other } | Self::Shift { input, shift: other } => {
                (input, [Some(other), None])
            }
            Self::Attention { queries, keys, values, .. } => (queries, [Some(keys), Some(values)]),
            Self::Depthwise { input, .. }
            | Self::MaxPool { input, .. }
            | Self::Positions { input, .. }
            | Self::LayerNorm { input, .. }
            | Self::Mean { input }
            | Self::Tanh { input }
            | Self::NoisyOr { input } => (input, [None; 2]),
        };
        std::iter::once(main).chain(others.into_iter().flatten())
    }

    /// The multiply-adds, or the comparisons, that go into one of its results, given the shapes of
    /// a valid network's values. It is zero for an operator that only passes over its input.
    pub fn depth(&self, shapes: &[Shape]) -> usize {
        match self {
            Self::Conv { input, filter, .. } => {
                filter.window.kernel.pow(2) * shapes[*input].channels
            }
            Self::Depthwise { filter, .. } => filter.window.kernel.pow(2),
            Self::MaxPool { size, .. } => size * size,
            Self::Attention { keys, .. } => 2 * shapes[*keys].pixels(),
            _ => 0,
        }
    }

    /// Its [`depth`](Self::depth) for each number of a `result`.
    pub fn multiply_adds(&self, shapes: &[Shape], result: Shape) -> u64 {
        (result.pixels() * result.channels) as u64 * self.depth(shapes) as u64
    }

    fn output(&self, shapes: &[Shape]) -> Result<Shape, Error> {
        require!(self.inputs().all(|input| input < shapes.len()), "it reads a later value");
        let may_read_picture = usize::from(matches!(self, Self::Conv { .. }));
        require!(
            self.inputs().skip(may_read_picture).all(|input| input > 0),
            "only a convolution's main input may be the picture"
        );
        Ok(match *self {
            Self::Conv { input, ref filter, residual } => {
                let output = filter.output(shapes[input], shapes[input].channels)?;
                require!(
                    residual.is_none_or(|residual| shapes[residual] == output),
                    "the residual's shape must be the output's"
                );
                output
            }
            Self::Depthwise { input, ref filter } => {
                require!(filter.channels == shapes[input].channels, "it must keep its channels");
                filter.output(shapes[input], 1)?
            }
            Self::MaxPool { input, size, stride, rounds_down } => {
                require!(
                    size <= MAX_KERNEL && (1..=size).contains(&stride),
                    "its window is out of range"
                );
                let Shape { height, width, channels } = shapes[input];
                require!(!rounds_down || size <= height.min(width), "the window is too large");
                let overhang = if rounds_down { 0 } else { stride - 1 };
                let positions = |side: usize| (side.saturating_sub(size) + overhang) / stride + 1;
                Shape { height: positions(height), width: positions(width), channels }
            }
            Self::Gate { input, gate: other } | Self::Shift { input, shift: other } => {
                require!(
                    shapes[other] == shapes[input].one_pixel(),
                    "its second input must be one pixel of the same channels"
                );
                shapes[input]
            }
            Self::Positions { input, ref embedding } => {
                let expected = shapes[input].pixels() * shapes[input].blocks() * LANES;
                require!(embedding.len() == expected, "the embedding must hold {expected} numbers");
                shapes[input]
            }
            Self::LayerNorm { input, ref norm } => {
                norm.check(shapes[input].channels)?;
                shapes[input]
            }
            Self::Attention { queries, keys, values, heads } => {
                let channels = shapes[queries].channels;
                require!(
                    shapes[keys] == shapes[values] && shapes[keys].channels == channels,
                    "the queries, keys and values do not match"
                );
                require!(
                    channels.is_multiple_of(heads.saturating_mul(LANES)),
                    "each head must have a multiple of {LANES} channels"
                );
                require!(
                    shapes[queries].pixels().max(shapes[keys].pixels()) <= MAX_ATTENDED_PIXELS,
                    "attention may span {MAX_ATTENDED_PIXELS} pixels at most"
                );
                shapes[queries]
            }
            Self::Tanh { input } => shapes[input],
            Self::Mean { input } | Self::NoisyOr { input } => shapes[input].one_pixel(),
        })
    }
}

/// The values that are a [`Network`]'s results.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Outputs {
    /// Each detectable word's probability, in one pixel.
    pub words: ValueId,
    /// Each word's logit in each region.
    pub regions: ValueId,
    /// The picture's DMSM vector, in one pixel.
    pub embedding: ValueId,
    /// The logit of each of the [`KINDS`] of picture, in one pixel.
    pub kinds: Option<ValueId>,
}

impl Outputs {
    /// Those that there are, in field order.
    pub fn each(&self) -> impl Iterator<Item = ValueId> + use<> {
        [self.words, self.regions, self.embedding].into_iter().chain(self.kinds)
    }
}

/// Everything that is computed from the pixels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// The preprocessing.
    pub input: Input,
    /// Run in order.
    pub operators: Vec<Operator>,
    /// Which values are the results.
    pub outputs: Outputs,
    /// A region's width and height as fractions of the input. Regions are spread evenly, from
    /// edge to edge.
    pub region_size: [f32; 2],
}

impl Network {
    /// The shape of every value, or the first rule that the network breaks.
    pub fn shapes(&self) -> Result<Vec<Shape>, Error> {
        let Input { width, height, .. } = self.input;
        require!(width.min(height) > 0 && width.max(height) <= MAX_SIDE, "input size out of range");
        let mut shapes = vec![Shape { height, width, channels: 3 }];
        require!(self.operators.len() <= MAX_OPERATORS, "there are over {MAX_OPERATORS} operators");
        let (mut activations, mut work) = (0, 0);
        for (index, operator) in self.operators.iter().enumerate() {
            let shape = operator.output(&shapes).map_err(|error| match error {
                Error::Invalid(why) => Error::Invalid(format!("operator {index}: {why}")),
                other => other,
            })?;
            let size = shape.pixels() as u64 * (shape.blocks() * LANES) as u64;
            activations += size;
            require!(
                activations <= MAX_ACTIVATIONS[0] && size <= MAX_ACTIVATIONS[1],
                "operator {index}: the values are too large"
            );
            work += size * operator.depth(&shapes) as u64;
            require!(work <= MAX_MULTIPLY_ADDS, "operator {index}: the network is too much work");
            shapes.push(shape);
        }
        let exists = |value| (1..shapes.len()).contains(&value);
        require!(self.outputs.each().all(exists), "an output names no operator");
        Ok(shapes)
    }

    /// How often each value of a valid network is read, by an operator or as an output.
    pub fn readers(&self) -> Vec<usize> {
        let mut readers = vec![0; self.operators.len() + 1];
        let inputs = self.operators.iter().flat_map(Operator::inputs);
        inputs.chain(self.outputs.each()).for_each(|value| readers[value] += 1);
        readers
    }
}

impl Document for Network {
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        for operator in &mut self.operators {
            match operator {
                Operator::Conv { filter, .. } | Operator::Depthwise { filter, .. } => {
                    visitor.visit(&mut filter.weights)?;
                    visitor.visit(&mut filter.bias)?;
                }
                Operator::LayerNorm { norm, .. } => {
                    visitor.visit(&mut norm.gain)?;
                    visitor.visit(&mut norm.bias)?;
                }
                Operator::Positions { embedding, .. } => visitor.visit(embedding)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn validate(&self) -> Result<(), Error> {
        let Input { mean, deviation, .. } = self.input;
        require!(
            mean.iter().all(|mean| mean.is_finite()) && deviation.iter().all(|d| d.is_normal()),
            "the input's mean and deviation must be finite, and the deviation not zero"
        );
        require!(
            self.region_size.iter().all(|&side| side > 0.0 && side <= 1.0),
            "a region must fit in the picture"
        );
        self.shapes().map(drop)
    }
}
