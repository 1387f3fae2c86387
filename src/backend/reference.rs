//! Each operator as its definition reads, in `f64`: the oracle for the fast executors.

use edgecap_format::{Activation, Filter, LANES, Network, Operator, Shape, Window};

use super::{Device, Executor, Results};
use crate::Error;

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
    fn run(&mut self, rgb: &[u8], results: &mut Results) -> Result<(), Error> {
        let (input, picture) = (self.network.input, self.shapes[0]);
        assert_eq!(rgb.len(), picture.pixels() * 3);
        let mut values = vec![Value::from_fn(picture, |y, x, c| {
            let byte = f64::from(rgb[(y * picture.width + x) * 3 + c]);
            (byte / 255.0 - f64::from(input.mean[c])) / f64::from(input.deviation[c])
        })];
        for (operator, &shape) in self.network.operators.iter().zip(&self.shapes[1..]) {
            values.push(Value::from_fn(shape, |y, x, c| element(operator, &values, y, x, c)));
        }
        for (result, &value) in results.each_mut().into_iter().zip(self.network.outputs.each()) {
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

    fn channel(&self, channel: usize) -> impl Iterator<Item = f64> {
        self.elements.iter().copied().skip(channel).step_by(self.shape.channels)
    }
}

fn element(operator: &Operator, values: &[Value], y: usize, x: usize, channel: usize) -> f64 {
    match *operator {
        Operator::Conv { input, ref filter, residual } => {
            let all_channels = 0..values[input].shape.channels;
            convolve(filter, &values[input], all_channels, y, x, channel)
                + residual.map_or(0.0, |residual| values[residual].at(y, x, channel))
        }
        Operator::Depthwise { input, ref filter } => {
            convolve(filter, &values[input], channel..channel + 1, y, x, channel)
        }
        Operator::Mean { input } => {
            values[input].channel(channel).sum::<f64>() / values[input].shape.pixels() as f64
        }
        Operator::Gate { input, gate } => {
            values[input].at(y, x, channel) * values[gate].at(0, 0, channel)
        }
        Operator::Tanh { input } => values[input].at(y, x, channel).tanh(),
        Operator::NoisyOr { input } => {
            let sigmoid = |logit: f64| 1.0 / (1.0 + (-logit).exp());
            1.0 - values[input].channel(channel).map(|logit| 1.0 - sigmoid(logit)).product::<f64>()
        }
    }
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
    }
}
