//! Each operator as its definition reads, in `f64`: the oracle for the fast executors.

use std::f64::consts::FRAC_2_PI;

use edgecap_format::{Activation, Filter, LANES, Network, Norm, Operator, Shape, Window};

use super::{Device, Executor, Results};
use crate::{Canceller, Error};

/// The slow, plain executor.
pub struct ReferenceExecutor {
    network: Network,
    shapes: Vec<Shape>,
}

impl ReferenceExecutor {
    /// Checks the network.
    pub fn new(network: &Network) -> Result<Self, Error> {
        Ok(Self { network: network.clone(), shapes: network.shapes()? })
    }
}

impl Executor for ReferenceExecutor {
    fn run(&mut self, rgb: &[u8], results: &mut Results, _: &Canceller) -> Result<(), Error> {
        let (input, picture) = (self.network.input, self.shapes[0]);
        assert_eq!(rgb.len(), picture.pixels() * 3);
        let mut values = vec![Value::from_fn(picture, |y, x, c| {
            let byte = f64::from(rgb[(y * picture.width + x) * 3 + c]);
            (byte / 255.0 - f64::from(input.mean[c])) / f64::from(input.deviation[c])
        })];
        for (operator, &shape) in self.network.operators.iter().zip(&self.shapes[1..]) {
            values.push(compute(operator, &values, shape));
        }
        for (result, value) in results.each_mut().into_iter().zip(self.network.outputs.each()) {
            *result = values[value].elements.iter().map(|&element| element as f32).collect();
        }
        Ok(())
    }

    fn device(&self) -> Device {
        Device::Cpu
    }
}

struct Value {
    shape: Shape,
    elements: Vec<f64>,
}

impl Value {
    fn from_fn(shape: Shape, element: impl Fn(usize, usize, usize) -> f64) -> Self {
        let Shape { width, channels, .. } = shape;
        let elements = (0..shape.pixels() * channels)
            .map(|i| element(i / channels / width, i / channels % width, i % channels));
        Self { shape, elements: elements.collect() }
    }

    fn at(&self, y: usize, x: usize, channel: usize) -> f64 {
        self.elements[(y * self.shape.width + x) * self.shape.channels + channel]
    }

    fn pixels(&self) -> impl Iterator<Item = &[f64]> {
        self.elements.chunks(self.shape.channels)
    }

    fn channel(&self, channel: usize) -> impl Iterator<Item = f64> {
        self.elements.iter().copied().skip(channel).step_by(self.shape.channels)
    }
}

fn compute(operator: &Operator, values: &[Value], shape: Shape) -> Value {
    let each = |element: &dyn Fn(usize, usize, usize) -> f64| Value::from_fn(shape, element);
    match *operator {
        Operator::Conv { input, ref filter, residual } => each(&|y, x, c| {
            convolve(filter, &values[input], 0..values[input].shape.channels, y, x, c)
                + residual.map_or(0.0, |residual| values[residual].at(y, x, c))
        }),
        Operator::Depthwise { input, ref filter } => {
            each(&|y, x, c| convolve(filter, &values[input], c..c + 1, y, x, c))
        }
        Operator::MaxPool { input, size, stride, .. } => each(&|y, x, c| {
            let input = &values[input];
            let tile = |index: usize, side: usize| index * stride..side.min(index * stride + size);
            tile(y, input.shape.height)
                .flat_map(|y| tile(x, input.shape.width).map(move |x| input.at(y, x, c)))
                .fold(f64::MIN, f64::max)
        }),
        Operator::Mean { input } => each(&|_, _, c| {
            values[input].channel(c).sum::<f64>() / values[input].shape.pixels() as f64
        }),
        Operator::Gate { input, gate } => {
            each(&|y, x, c| values[input].at(y, x, c) * values[gate].at(0, 0, c))
        }
        Operator::Shift { input, shift } => {
            each(&|y, x, c| values[input].at(y, x, c) + values[shift].at(0, 0, c))
        }
        Operator::Positions { input, ref embedding } => each(&|y, x, c| {
            let index = (y * shape.width + x) * shape.blocks() * LANES + c;
            values[input].at(y, x, c) + f64::from(embedding[index])
        }),
        Operator::LayerNorm { input, ref norm } => {
            let pixels = values[input].pixels();
            Value { shape, elements: pixels.flat_map(|pixel| layer_norm(norm, pixel)).collect() }
        }
        Operator::Attention { queries, keys, values: mixed, heads } => {
            let attend = |query| attend(query, &values[keys], &values[mixed], heads);
            Value { shape, elements: values[queries].pixels().flat_map(attend).collect() }
        }
        Operator::Tanh { input } => each(&|y, x, c| values[input].at(y, x, c).tanh()),
        Operator::NoisyOr { input } => each(&|_, _, c| {
            let sigmoid = |logit: f64| 1.0 / (1.0 + (-logit).exp());
            1.0 - values[input].channel(c).map(|logit| 1.0 - sigmoid(logit)).product::<f64>()
        }),
    }
}

fn layer_norm(norm: &Norm, pixel: &[f64]) -> impl Iterator<Item = f64> {
    let mean = pixel.iter().sum::<f64>() / pixel.len() as f64;
    let variance = pixel.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / pixel.len() as f64;
    let deviation = (variance + f64::from(norm.epsilon)).sqrt();
    (0..pixel.len()).map(move |c| {
        (pixel[c] - mean) / deviation * f64::from(norm.gain[c]) + f64::from(norm.bias[c])
    })
}

fn attend(query: &[f64], keys: &Value, values: &Value, heads: usize) -> Vec<f64> {
    let width = query.len() / heads;
    let mut result = Vec::new();
    for head in (0..heads).map(|head| head * width..(head + 1) * width) {
        let score = |key: &[f64]| {
            head.clone().map(|c| query[c] * key[c]).sum::<f64>() / (width as f64).sqrt()
        };
        let highest = keys.pixels().map(score).fold(f64::MIN, f64::max);
        let shares: Vec<_> = keys.pixels().map(|key| (score(key) - highest).exp()).collect();
        let total: f64 = shares.iter().sum();
        let mix = |c| values.channel(c).zip(&shares).map(|(x, share)| x * share).sum::<f64>();
        result.extend(head.map(|c| mix(c) / total));
    }
    result
}

fn convolve(
    filter: &Filter,
    input: &Value,
    input_channels: std::ops::Range<usize>,
    y: usize,
    x: usize,
    channel: usize,
) -> f64 {
    let Window { kernel, stride, padding } = filter.window;
    let (weights, depth) = (&*filter.weights, input_channels.len());
    let mut sum = f64::from(filter.bias[channel]);
    for tap in 0..kernel * kernel {
        let input_y = (y * stride + tap / kernel).wrapping_sub(padding);
        let input_x = (x * stride + tap % kernel).wrapping_sub(padding);
        if input_y >= input.shape.height || input_x >= input.shape.width {
            continue;
        }
        for (k, input_channel) in input_channels.clone().enumerate() {
            let row = (channel / LANES * kernel * kernel + tap) * depth + k;
            let weight = weights[row * LANES + channel % LANES].to_f64();
            sum += weight * input.at(input_y, input_x, input_channel);
        }
    }
    let hard_sigmoid = (sum / 6.0 + 0.5).clamp(0.0, 1.0);
    match filter.activation {
        Activation::Identity => sum,
        Activation::Relu => sum.max(0.0),
        Activation::HardSigmoid => hard_sigmoid,
        Activation::HardSwish => sum * hard_sigmoid,
        Activation::Gelu => {
            sum / 2.0 * (1.0 + (FRAC_2_PI.sqrt() * (sum + 0.044715 * sum.powi(3))).tanh())
        }
    }
}
