//! Small random networks, which between them use every operator and every fusion.

use edgecap::format::{
    Activation, Filter, Fit, Input, LANES, Network, Norm, Operator, Outputs, Shape, ValueId, Window,
};
use fastrand::Rng;

/// Builds a random network. Sizes are drawn so that most leave ragged tiles, blocks and bands.
pub struct Builder {
    pub rng: Rng,
    pub network: Network,
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        // Every fourth picture is large enough to be cut into bands of rows.
        let side = if seed.is_multiple_of(4) { 24..48 } else { 1..24 };
        let (width, height) = (rng.usize(side.clone()), rng.usize(side));
        let (mean, deviation) = ([0.4, 0.5, 0.6], [0.2, 0.3, 0.25]);
        let input = Input { width, height, fit: Fit::Stretch, mean, deviation };
        let outputs = Outputs::default();
        Self {
            rng,
            network: Network { input, operators: Vec::new(), outputs, region_size: [1.0; 2] },
        }
    }

    pub fn shape(&self, value: ValueId) -> Shape {
        let Input { width, height, .. } = self.network.input;
        if value == 0 {
            Shape { height, width, channels: 3 }
        } else {
            self.network.shapes().unwrap()[value]
        }
    }

    pub fn push(&mut self, operator: Operator) -> ValueId {
        self.network.operators.push(operator);
        let value = self.network.operators.len();
        self.network.outputs =
            Outputs { words: value, regions: value, embedding: value, kinds: None };
        value
    }

    pub fn channels(&mut self) -> usize {
        if self.rng.bool() {
            self.rng.usize(1..70)
        } else {
            self.rng.choice([3, 16, 32, 48]).unwrap()
        }
    }

    pub fn window(&mut self, input: ValueId) -> Window {
        let Shape { height, width, .. } = self.shape(input);
        loop {
            let kernel = self.rng.choice([1, 2, 3, 3, 3, 4, 5, 5, 7]).unwrap();
            let (stride, padding) =
                (self.rng.choice([1, 1, 2, 2, 3]).unwrap(), self.rng.usize(..kernel));
            if kernel <= height.min(width) + 2 * padding {
                return Window { kernel, stride, padding };
            }
        }
    }

    pub fn filter(&mut self, window: Window, inputs: usize, outputs: usize) -> Filter {
        use Activation::*;
        let activation = self.rng.choice([Identity, Relu, HardSigmoid, HardSwish, Gelu]).unwrap();
        let depth = inputs * window.kernel.pow(2);
        let weights = self.draw(outputs * depth, 6.0 / (depth as f32).sqrt());
        Filter::new(window, activation, &weights, &self.draw(outputs, 2.0))
    }

    pub fn draw(&mut self, count: usize, scale: f32) -> Vec<f32> {
        (0..count).map(|_| (self.rng.f32() - 0.5) * scale).collect()
    }

    pub fn conv(
        &mut self,
        input: ValueId,
        window: Window,
        channels: usize,
        residual: Option<ValueId>,
    ) -> ValueId {
        let filter = self.filter(window, self.shape(input).channels, channels);
        self.push(Operator::Conv { input, filter, residual })
    }

    pub fn pointwise(&mut self, input: ValueId) -> ValueId {
        let channels = self.channels();
        self.conv(input, Window::POINT, channels, None)
    }

    /// With enough channels to be worth computing in integers.
    pub fn wide(&mut self, input: ValueId, window: Window) -> ValueId {
        let channels = self.rng.usize(32..70);
        self.conv(input, window, channels, None)
    }

    pub fn depthwise(&mut self, input: ValueId, window: Window) -> ValueId {
        let filter = self.filter(window, 1, self.shape(input).channels);
        self.push(Operator::Depthwise { input, filter })
    }

    pub fn any_conv(&mut self, input: ValueId) -> ValueId {
        let (window, channels) = (self.window(input), self.channels());
        self.conv(input, window, channels, None)
    }

    pub fn any_depthwise(&mut self, input: ValueId) -> ValueId {
        let window = self.window(input);
        self.depthwise(input, window)
    }

    pub fn one_pixel(&mut self, input: ValueId) -> ValueId {
        let mean = self.push(Operator::Mean { input });
        self.conv(mean, Window::POINT, self.shape(input).channels, None)
    }

    pub fn gate(&mut self, input: ValueId) -> ValueId {
        let gate = self.one_pixel(input);
        self.push(Operator::Gate { input, gate })
    }

    pub fn max_pool(&mut self, input: ValueId) -> ValueId {
        let (size, Shape { height, width, .. }) = (self.rng.usize(2..6), self.shape(input));
        let (stride, rounds_down) =
            (self.rng.usize(2..=size), size <= height.min(width) && self.rng.bool());
        self.push(Operator::MaxPool { input, size, stride, rounds_down })
    }

    pub fn attention(&mut self, asking: ValueId, answering: ValueId) -> ValueId {
        let heads = self.rng.usize(1..4);
        let channels = heads * self.rng.usize(1..4) * LANES;
        let [queries, keys, values] = [asking, answering, answering]
            .map(|input| self.conv(input, Window::POINT, channels, None));
        self.push(Operator::Attention { queries, keys, values, heads })
    }
}

/// Adds the operators under test to a network whose value 1 has a random number of channels.
type Case = (&'static str, fn(&mut Builder) -> ValueId);

pub const CASES: [Case; 24] = [
    ("wide convolution", |b| {
        let (wide, channels) = (b.wide(1, Window::POINT), b.rng.usize(32..90));
        let window = if b.rng.bool() { Window::POINT } else { b.window(wide) };
        b.conv(wide, window, channels, None)
    }),
    ("wide 3×3, with or without a pool", |b| {
        let wide = b.wide(1, Window::POINT);
        let input = b.wide(wide, Window { kernel: 3, stride: 1, padding: 1 });
        if b.rng.bool() {
            input
        } else {
            b.push(Operator::MaxPool { input, size: 2, stride: 2, rounds_down: false })
        }
    }),
    ("wide block", |b| {
        let wide = b.wide(1, Window::POINT);
        let expanded = b.wide(wide, Window::POINT);
        let filtered = b.depthwise(expanded, Window { kernel: 5, stride: 1, padding: 2 });
        b.conv(filtered, Window::POINT, b.shape(wide).channels, Some(wide))
    }),
    ("convolution of the picture", |b| b.any_conv(0)),
    ("convolution", |b| b.any_conv(1)),
    ("1×1 convolution", |b| b.pointwise(1)),
    ("residual", |b| {
        let (kernel, other) = (b.rng.choice([1, 3]).unwrap(), b.pointwise(1));
        b.conv(
            other,
            Window { kernel, stride: 1, padding: kernel / 2 },
            b.shape(1).channels,
            Some(1),
        )
    }),
    ("depthwise", |b| b.any_depthwise(1)),
    ("expansion fused with depthwise", |b| {
        let expanded = b.pointwise(1);
        b.any_depthwise(expanded)
    }),
    ("expansion that is also an output", |b| {
        let expanded = b.pointwise(1);
        b.any_depthwise(expanded);
        b.network.outputs.regions = expanded;
        expanded
    }),
    ("mean", |b| b.push(Operator::Mean { input: 1 })),
    ("gate", |b| b.gate(1)),
    ("max pool", |b| b.max_pool(1)),
    ("shift", |b| {
        let shift = b.one_pixel(1);
        b.push(Operator::Shift { input: 1, shift })
    }),
    ("positions", |b| {
        let embedding = b.draw(b.shape(1).pixels() * b.shape(1).blocks() * LANES, 2.0).into();
        b.push(Operator::Positions { input: 1, embedding })
    }),
    ("layer norm", |b| {
        let channels = b.rng.choice([1, 2, 5, 17]).unwrap() * LANES;
        let input = b.conv(1, Window::POINT, channels, None);
        let (gain, bias) = (b.draw(channels, 3.0).into(), b.draw(channels, 2.0).into());
        b.push(Operator::LayerNorm { input, norm: Norm { epsilon: 1e-3, gain, bias } })
    }),
    ("self-attention", |b| {
        let tokens = b.max_pool(1);
        b.attention(tokens, tokens)
    }),
    ("attention whose keys are also an output", |b| {
        let tokens = b.max_pool(1);
        let mixed = b.attention(tokens, tokens);
        b.network.outputs.regions = mixed - 2;
        mixed
    }),
    ("attention to another value", |b| {
        let few = b.push(Operator::MaxPool { input: 1, size: 13, stride: 13, rounds_down: false });
        if b.rng.bool() { b.attention(few, 1) } else { b.attention(1, few) }
    }),
    ("tanh", |b| b.push(Operator::Tanh { input: 1 })),
    ("noisy-OR", |b| {
        // Biases from far below zero to above it, or every result would round to one.
        let Shape { channels, .. } = b.shape(1);
        let mut filter = b.filter(Window::POINT, channels, 21);
        filter.activation = Activation::Identity;
        filter.bias = (0..32).map(|channel| channel as f32 - 18.0).collect();
        let input = b.push(Operator::Conv { input: 1, filter, residual: None });
        let words = b.push(Operator::NoisyOr { input });
        b.network.outputs.regions = input;
        words
    }),
    ("noisy-OR that is not fused", |b| {
        let (shift, weights) =
            (b.push(Operator::Mean { input: 1 }), vec![0.0; b.shape(1).channels]);
        let filter =
            Filter::new(Window::POINT, Activation::Identity, &weights, &vec![-7.0; weights.len()]);
        let shift = b.push(Operator::Depthwise { input: shift, filter });
        let input = b.push(Operator::Shift { input: 1, shift });
        b.push(Operator::NoisyOr { input })
    }),
    ("gate fused with a projection", |b| {
        let wide = b.wide(1, Window::POINT);
        let (gated, residual) = (b.gate(wide), b.rng.bool().then_some(wide));
        let projected = b.conv(gated, Window::POINT, b.shape(wide).channels, residual);
        if b.rng.bool() { b.any_depthwise(projected) } else { projected }
    }),
    ("blocks that reuse buffers", |b| {
        let early = b.push(Operator::Mean { input: 1 });
        let mut value = 1;
        // Random filters magnify rounding errors, so more blocks would need looser bounds.
        for _ in 0..2 {
            let expanded = b.pointwise(value);
            let filtered = b.depthwise(expanded, Window { kernel: 3, stride: 1, padding: 1 });
            let gated = b.gate(filtered);
            let squashed = b.push(Operator::Tanh { input: gated });
            value = b.conv(squashed, Window::POINT, b.shape(1).channels, Some(value));
        }
        b.network.outputs.kinds = Some(early);
        value
    }),
];
