//! The networks of `base` and `paper` with seeded random weights, so that timing needs no download.

use edgecap::format::{
    Activation::{self, Gelu, HardSigmoid, Identity, Relu},
    Filter, Input, KINDS, Network, Norm, Operator, Outputs, Pack, ValueId, Window,
};
use fastrand::Rng;

const PICTURE: ValueId = 0;
const WORDS: usize = 1000;
/// Of SigLIP's tokens.
const WIDTH: usize = 768;

/// `tiny` with the network of another model in place of its own.
pub fn pack(name: &str, tiny: &Pack) -> Option<Pack> {
    let (side, build): (_, fn(&mut Builder)) = match name {
        "base" => (224, Builder::base),
        "paper" => (565, Builder::paper),
        _ => return None,
    };
    let input = Input { width: side, height: side, ..tiny.network.input };
    let network = Network { input, operators: Vec::new(), ..tiny.network };
    let mut builder = Builder { rng: Rng::with_seed(0), network, channels: vec![3] };
    build(&mut builder);
    Some(Pack { name: format!("random {name}"), network: builder.network, ..tiny.clone() })
}

struct Builder {
    rng: Rng,
    network: Network,
    /// By value.
    channels: Vec<usize>,
}

impl Builder {
    fn paper(&mut self) {
        let mut value = PICTURE;
        for (layers, channels) in [(2, 64), (2, 128), (3, 256), (3, 512), (3, 512)] {
            for _ in 0..layers {
                value = self.conv(value, window(3, 1, 1), channels, Relu, None);
            }
            value = self.push(Operator::MaxPool {
                input: value,
                size: 2,
                stride: 2,
                rounds_down: false,
            });
        }
        let fc6 = self.conv(value, window(7, 1, 0), 4096, Relu, None);
        let fc7 = self.linear(fc6, 4096, Relu);
        self.heads(fc7, [192, 384, 192]);
    }

    fn base(&mut self) {
        let input = self.conv(PICTURE, window(16, 16, 0), WIDTH, Identity, None);
        let embedding = self.draw(14 * 14 * WIDTH, 0.5).into();
        let mut tokens = self.push(Operator::Positions { input, embedding });
        for _ in 0..12 {
            let normal = self.norm(tokens);
            let queries = self.linear(normal, WIDTH, Identity);
            tokens = self.block(queries, normal, Some(tokens));
        }
        tokens = self.norm(tokens);
        let pixel = self.push(Operator::Mean { input: tokens });
        let probe = self.average(pixel, 1, 1);
        let summary = self.block(probe, tokens, None);
        let shift = self.norm(summary);
        let cells = self.average(tokens, 2, 2);
        let regions = self.average(cells, 4, 1);
        let input = self.linear(regions, WIDTH, Relu);
        let joined = self.push(Operator::Shift { input, shift });
        let fc7 = self.linear(joined, 1024, Relu);
        let scene = self.heads(fc7, [384, 384, 192]);

        let input = self.conv(PICTURE, window(3, 4, 0), 16, HardSigmoid, None);
        for view in [scene, self.push(Operator::Mean { input })] {
            let (hidden, so_far) = (self.linear(view, 64, Relu), self.network.outputs.kinds);
            self.network.outputs.kinds =
                Some(self.conv(hidden, Window::POINT, KINDS, Identity, so_far));
        }
    }

    /// Attention, then a perceptron.
    fn block(&mut self, queries: ValueId, tokens: ValueId, residual: Option<ValueId>) -> ValueId {
        let [keys, values] = [(); 2].map(|()| self.linear(tokens, WIDTH, Identity));
        let mixed = self.push(Operator::Attention { queries, keys, values, heads: 12 });
        let attended = self.conv(mixed, Window::POINT, WIDTH, Identity, residual);
        let normal = self.norm(attended);
        let wide = self.linear(normal, 4 * WIDTH, Gelu);
        self.conv(wide, Window::POINT, WIDTH, Identity, Some(attended))
    }

    /// fc8 and the image tower. Returns the mean of fc7.
    fn heads(&mut self, fc7: ValueId, widths: [usize; 3]) -> ValueId {
        let scene = self.push(Operator::Mean { input: fc7 });
        let mut filter = self.filter(Window::POINT, self.channels[fc7], WORDS, Identity);
        // So that the probabilities are not all ones, which any engine would agree on.
        filter.bias = filter.bias.iter().map(|bias| bias - 6.0).collect();
        let regions = self.push(Operator::Conv { input: fc7, filter, residual: None });
        let words = self.push(Operator::NoisyOr { input: regions });
        let embedding = widths.into_iter().fold(scene, |value, width| {
            let input = self.linear(value, width, Identity);
            self.push(Operator::Tanh { input })
        });
        self.network.outputs = Outputs { words, regions, embedding, kinds: None };
        scene
    }

    fn linear(&mut self, input: ValueId, channels: usize, activation: Activation) -> ValueId {
        self.conv(input, Window::POINT, channels, activation, None)
    }

    fn conv(
        &mut self,
        input: ValueId,
        window: Window,
        channels: usize,
        activation: Activation,
        residual: Option<ValueId>,
    ) -> ValueId {
        let filter = self.filter(window, self.channels[input], channels, activation);
        self.push(Operator::Conv { input, filter, residual })
    }

    fn average(&mut self, input: ValueId, kernel: usize, stride: usize) -> ValueId {
        let weights = vec![1.0 / kernel.pow(2) as f32; WIDTH * kernel.pow(2)];
        let filter = Filter::new(window(kernel, stride, 0), Identity, &weights, &[0.0; WIDTH]);
        self.push(Operator::Depthwise { input, filter })
    }

    fn norm(&mut self, input: ValueId) -> ValueId {
        let (gain, bias) = (vec![1.0; WIDTH].into(), self.draw(WIDTH, 0.1).into());
        self.push(Operator::LayerNorm { input, norm: Norm { epsilon: 1e-6, gain, bias } })
    }

    /// Scaled so that values keep their size from layer to layer.
    fn filter(
        &mut self,
        window: Window,
        inputs: usize,
        outputs: usize,
        activation: Activation,
    ) -> Filter {
        let (depth, gain) =
            (inputs * window.kernel.pow(2), if activation == Relu { 6.0 } else { 3.0 });
        let weights = self.draw(outputs * depth, (gain / depth as f32).sqrt());
        Filter::new(window, activation, &weights, &self.draw(outputs, 0.1))
    }

    fn draw(&mut self, count: usize, largest: f32) -> Vec<f32> {
        Vec::from_fn(count, |_| (2.0 * self.rng.f32() - 1.0) * largest)
    }

    fn push(&mut self, operator: Operator) -> ValueId {
        self.channels.push(match &operator {
            Operator::Conv { filter, .. } => filter.channels,
            other => other.inputs().next().map_or(0, |input| self.channels[input]),
        });
        self.network.operators.push(operator);
        self.network.operators.len()
    }
}

fn window(kernel: usize, stride: usize, padding: usize) -> Window {
    Window { kernel, stride, padding }
}
