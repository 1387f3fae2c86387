//! Building an operator list from a checkpoint's layers.

use anyhow::Result;
use edgecap_format::{Activation, Filter, Norm, Operator, ValueId, Window};

use super::checkpoint::{Checkpoint, ensure_fits_half};

/// PyTorch's default, which checkpoints do not record.
const BATCH_NORM_EPSILON: f32 = 1e-5;

/// A value of the graph.
#[derive(Clone, Copy)]
pub struct Value {
    pub id: ValueId,
    pub channels: usize,
}

pub const PICTURE: Value = Value { id: 0, channels: 3 };

/// A convolution or a linear layer in a checkpoint.
pub struct Layer {
    pub name: String,
    /// The batch norm that follows it, which is folded into its weights.
    pub norm: Option<String>,
    pub stride: usize,
    pub activation: Activation,
    /// By default, as much as leaves only its stride to change the size.
    padding: Option<usize>,
    /// For a layer whose weights may be a matrix, the side of the window that they cover.
    dense_kernel: Option<usize>,
}

impl Layer {
    pub fn new(name: impl Into<String>, activation: Activation) -> Self {
        Self {
            name: name.into(),
            norm: None,
            stride: 1,
            activation,
            padding: None,
            dense_kernel: None,
        }
    }

    pub fn norm(self, name: impl Into<String>) -> Self {
        Self { norm: Some(name.into()), ..self }
    }

    pub fn stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    pub fn padding(self, padding: usize) -> Self {
        Self { padding: Some(padding), ..self }
    }

    /// A fully connected layer over a window, saved as a linear layer or as a convolution.
    pub fn dense(self, kernel: usize) -> Self {
        Self { dense_kernel: Some(kernel), ..self.padding(0) }
    }
}

pub struct Graph<'a> {
    pub checkpoint: &'a Checkpoint,
    pub operators: Vec<Operator>,
}

impl Graph<'_> {
    pub fn conv(&mut self, input: Value, layer: &Layer, residual: Option<Value>) -> Result<Value> {
        let filter = self.filter(layer, None, input.channels)?;
        let (channels, residual) = (filter.channels, residual.map(|value| value.id));
        Ok(self.push(Operator::Conv { input: input.id, filter, residual }, channels))
    }

    pub fn depthwise(&mut self, input: Value, layer: &Layer) -> Result<Value> {
        let filter = self.filter(layer, Some(input.channels), 1)?;
        Ok(self.push(Operator::Depthwise { input: input.id, filter }, input.channels))
    }

    pub fn max_pool(
        &mut self,
        input: Value,
        size: usize,
        stride: usize,
        rounds_down: bool,
    ) -> Value {
        self.apply(input, |input| Operator::MaxPool { input, size, stride, rounds_down })
    }

    /// The mean of each window: a depthwise filter with equal weights.
    pub fn average_pool(&mut self, input: Value, kernel: usize, stride: usize) -> Value {
        let taps = kernel * kernel;
        let (weights, bias) =
            (vec![1.0 / taps as f32; input.channels * taps], vec![0.0; input.channels]);
        let window = Window { kernel, stride, padding: 0 };
        let filter = Filter::new(window, Activation::Identity, &weights, &bias);
        self.push(Operator::Depthwise { input: input.id, filter }, input.channels)
    }

    /// One pixel of fixed values: a filter with no weights, whose bias is all that comes through.
    pub fn constant(&mut self, like: Value, values: &[f32]) -> Value {
        let filter =
            Filter::new(Window::POINT, Activation::Identity, &vec![0.0; values.len()], values);
        let pixel = self.apply(like, |input| Operator::Mean { input });
        self.apply(pixel, |input| Operator::Depthwise { input, filter })
    }

    pub fn layer_norm(&mut self, input: Value, name: &str, epsilon: f32) -> Result<Value> {
        let vector =
            |part| self.checkpoint.floats(&format!("{name}.{part}"), &[Some(input.channels)]);
        let norm = Norm { epsilon, gain: vector("weight")?.into(), bias: vector("bias")?.into() };
        Ok(self.apply(input, |input| Operator::LayerNorm { input, norm }))
    }

    /// Adds an operator that keeps its input's channels.
    pub fn apply(&mut self, input: Value, operator: impl FnOnce(ValueId) -> Operator) -> Value {
        self.push(operator(input.id), input.channels)
    }

    fn push(&mut self, operator: Operator, channels: usize) -> Value {
        self.operators.push(operator);
        Value { id: self.operators.len(), channels }
    }

    fn filter(&self, layer: &Layer, outputs: Option<usize>, inputs: usize) -> Result<Filter> {
        let name = format!("{}.weight", layer.name);
        let (expected, kernel) = match (layer.dense_kernel, self.checkpoint.any_shape(&name)?) {
            (Some(kernel), [_, _]) => (vec![outputs, Some(inputs * kernel * kernel)], kernel),
            (kernel, shape) => {
                let kernel = kernel.or(shape.get(2).copied()).unwrap_or(1);
                (vec![outputs, Some(inputs), Some(kernel), Some(kernel)], kernel)
            }
        };
        let channels = self.checkpoint.shape(&name, &expected)?[0];
        let mut weights = self.checkpoint.floats(&name, &expected)?;
        let vector = |layer: &str, part: &str| -> Result<Vec<f32>> {
            self.checkpoint.floats(&format!("{layer}.{part}"), &[Some(channels)])
        };
        let bias = match &layer.norm {
            None => vector(&layer.name, "bias")?,
            Some(norm) => {
                let (gains, mut bias) = (vector(norm, "weight")?, vector(norm, "bias")?);
                let (means, variances) =
                    (vector(norm, "running_mean")?, vector(norm, "running_var")?);
                for (channel, row) in weights.chunks_mut(inputs * kernel * kernel).enumerate() {
                    let scale = gains[channel] / (variances[channel] + BATCH_NORM_EPSILON).sqrt();
                    row.iter_mut().for_each(|weight| *weight *= scale);
                    bias[channel] -= means[channel] * scale;
                }
                bias
            }
        };
        ensure_fits_half(&name, &weights)?;
        let padding = layer.padding.unwrap_or(kernel / 2);
        let window = Window { kernel, stride: layer.stride, padding };
        Ok(Filter::new(window, layer.activation, &weights, &bias))
    }
}
