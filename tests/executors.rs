//! Holds every operator, on every executor and instruction set, to the reference.

#[cfg(feature = "gpu")]
mod common;

use edgecap::{
    Canceller, Precision,
    backend::{CpuExecutor, CpuNetwork, Executor, InstructionSet, ReferenceExecutor, Results},
    format::{
        Activation, Filter, Fit, Input, LANES, Network, Norm, Operator, Outputs, Shape, ValueId,
        Window,
    },
};
use fastrand::Rng;

/// Builds a random network. Sizes are drawn so that most leave ragged tiles, blocks and bands.
struct Builder {
    rng: Rng,
    network: Network,
}

impl Builder {
    fn new(seed: u64) -> Self {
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

    fn shape(&self, value: ValueId) -> Shape {
        let Input { width, height, .. } = self.network.input;
        if value == 0 {
            Shape { height, width, channels: 3 }
        } else {
            self.network.shapes().unwrap()[value]
        }
    }

    fn push(&mut self, operator: Operator) -> ValueId {
        self.network.operators.push(operator);
        let value = self.network.operators.len();
        self.network.outputs =
            Outputs { words: value, regions: value, embedding: value, kinds: None };
        value
    }

    fn channels(&mut self) -> usize {
        if self.rng.bool() {
            self.rng.usize(1..70)
        } else {
            self.rng.choice([3, 16, 32, 48]).unwrap()
        }
    }

    fn window(&mut self, input: ValueId) -> Window {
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

    fn filter(&mut self, window: Window, inputs: usize, outputs: usize) -> Filter {
        use Activation::*;
        let activation = self.rng.choice([Identity, Relu, HardSigmoid, HardSwish, Gelu]).unwrap();
        let depth = inputs * window.kernel.pow(2);
        let weights = self.draw(outputs * depth, 6.0 / (depth as f32).sqrt());
        Filter::new(window, activation, &weights, &self.draw(outputs, 2.0))
    }

    fn draw(&mut self, count: usize, scale: f32) -> Vec<f32> {
        (0..count).map(|_| (self.rng.f32() - 0.5) * scale).collect()
    }

    fn conv(
        &mut self,
        input: ValueId,
        window: Window,
        channels: usize,
        residual: Option<ValueId>,
    ) -> ValueId {
        let filter = self.filter(window, self.shape(input).channels, channels);
        self.push(Operator::Conv { input, filter, residual })
    }

    fn pointwise(&mut self, input: ValueId) -> ValueId {
        let channels = self.channels();
        self.conv(input, Window::POINT, channels, None)
    }

    /// With enough channels to be worth computing in integers.
    fn wide(&mut self, input: ValueId, window: Window) -> ValueId {
        let channels = self.rng.usize(32..70);
        self.conv(input, window, channels, None)
    }

    fn depthwise(&mut self, input: ValueId, window: Window) -> ValueId {
        let filter = self.filter(window, 1, self.shape(input).channels);
        self.push(Operator::Depthwise { input, filter })
    }

    fn any_conv(&mut self, input: ValueId) -> ValueId {
        let (window, channels) = (self.window(input), self.channels());
        self.conv(input, window, channels, None)
    }

    fn any_depthwise(&mut self, input: ValueId) -> ValueId {
        let window = self.window(input);
        self.depthwise(input, window)
    }

    fn one_pixel(&mut self, input: ValueId) -> ValueId {
        let mean = self.push(Operator::Mean { input });
        self.conv(mean, Window::POINT, self.shape(input).channels, None)
    }

    fn gate(&mut self, input: ValueId) -> ValueId {
        let gate = self.one_pixel(input);
        self.push(Operator::Gate { input, gate })
    }

    fn max_pool(&mut self, input: ValueId) -> ValueId {
        let (size, Shape { height, width, .. }) = (self.rng.usize(2..6), self.shape(input));
        let (stride, rounds_down) =
            (self.rng.usize(2..=size), size <= height.min(width) && self.rng.bool());
        self.push(Operator::MaxPool { input, size, stride, rounds_down })
    }

    fn attention(&mut self, asking: ValueId, answering: ValueId) -> ValueId {
        let heads = self.rng.usize(1..4);
        let channels = heads * self.rng.usize(1..4) * LANES;
        let [queries, keys, values] = [asking, answering, answering]
            .map(|input| self.conv(input, Window::POINT, channels, None));
        self.push(Operator::Attention { queries, keys, values, heads })
    }
}

/// Adds the operators under test to a network whose value 1 has a random number of channels.
type Case = (&'static str, fn(&mut Builder) -> ValueId);

const CASES: [Case; 21] = [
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
        b.push(Operator::NoisyOr { input })
    }),
    ("blocks that reuse buffers", |b| {
        let early = b.push(Operator::Mean { input: 1 });
        let mut value = 1;
        for _ in 0..3 {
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

/// Runs each case with `seeds` networks on each executor that `executors` gives.
fn hold_to_reference(
    seeds: u64,
    executors: impl Fn(&Network, &mut Rng) -> Vec<(String, Precision, Box<dyn Executor>)>,
) {
    // Under emulation, fewer.
    let seeds = std::env::var("EDGECAP_TEST_SEEDS").map_or(seeds, |count| count.parse().unwrap());
    for (index, (case, build)) in (0..).zip(CASES) {
        for seed in (0..seeds).map(|seed| index * 1000 + seed) {
            let mut builder = Builder::new(seed);
            builder.pointwise(0);
            build(&mut builder);
            let Builder { mut rng, network } = builder;
            let mut reference = ReferenceExecutor::new(&network).unwrap();
            let mut executors = executors(&network, &mut rng);
            // The second picture shows up anything that the first left behind.
            for _ in 0..2 {
                let bytes = network.input.width * network.input.height * 3;
                let rgb: Vec<u8> = (0..bytes).map(|_| rng.u8(..)).collect();
                let expected = run(&mut reference, &rgb);
                for (name, precision, executor) in &mut executors {
                    let check =
                        if *precision == Precision::Exact { assert_close } else { assert_near };
                    check(
                        &run(executor.as_mut(), &rgb),
                        &expected,
                        &format!("{case}, seed {seed}, {name}"),
                    );
                }
            }
        }
    }
}

fn run(executor: &mut dyn Executor, rgb: &[u8]) -> Results {
    let mut results = Results::default();
    executor.run(rgb, &mut results, &Canceller::default()).unwrap();
    results
}

fn assert_close(found: &Results, expected: &Results, label: &str) {
    for (found, expected) in found.each().into_iter().zip(expected.each()) {
        assert_eq!(found.len(), expected.len(), "{label}");
        for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
            let is_close = (found - expected).abs() <= 1e-4 * (1.0 + expected.abs());
            assert!(is_close, "{label}: element {index} is {found}, not {expected}");
        }
    }
}

/// Bytes are off by a few parts in a hundred. A misplaced pixel or channel would be off by the whole.
fn assert_near(found: &Results, expected: &Results, label: &str) {
    let size = |values: &mut dyn Iterator<Item = f32>| {
        let (sum, count) = values.fold((0.0, 0.0), |(sum, count), x| (sum + x * x, count + 1.0));
        (sum / f32::max(count, 1.0)).sqrt()
    };
    for (found, expected) in found.each().into_iter().zip(expected.each()) {
        assert_eq!(found.len(), expected.len(), "{label}");
        let errors = found.iter().zip(expected).map(|(found, expected)| (found - expected).abs());
        let usual = size(&mut expected.iter().copied()).max(1.0);
        let (mean, worst) = (size(&mut errors.clone()) / usual, errors.fold(0.0, f32::max) / usual);
        assert!(mean < 0.06 && worst < 0.5, "{label}: off by {mean}, and at worst {worst}");
    }
}

#[test]
fn every_instruction_set_matches_the_reference() {
    let sets = InstructionSet::available();
    println!("{:?}", sets.iter().map(|set| set.name()).collect::<Vec<_>>());
    hold_to_reference(32, |network, rng| {
        let start = |(set, precision): (InstructionSet, _)| -> (_, _, Box<dyn Executor>) {
            let (cpu, threads) =
                (CpuNetwork::new(network, set, precision).unwrap(), rng.usize(1..=4));
            let executor = CpuExecutor::new(cpu, threads.try_into().unwrap()).unwrap();
            (
                format!("{} on {threads} threads, {precision:?}", set.name()),
                precision,
                Box::new(executor),
            )
        };
        sets.iter()
            .flat_map(|&set| [(set, Precision::Exact), (set, Precision::Fast)])
            .map(start)
            .collect()
    });
}

/// Its shorts leave far less error than [`assert_near`] allows.
#[test]
fn winograd_is_all_but_exact() {
    for seed in 0..8 {
        let mut builder = Builder::new(seed);
        let wide = builder.wide(0, Window::POINT);
        builder.wide(wide, Window { kernel: 3, stride: 1, padding: 1 });
        let Builder { mut rng, network } = builder;
        let rgb =
            Vec::from_iter((0..network.input.width * network.input.height * 3).map(|_| rng.u8(..)));
        let expected = run(&mut ReferenceExecutor::new(&network).unwrap(), &rgb).words;
        let largest = expected.iter().fold(1.0, |largest, x| x.abs().max(largest));
        for set in InstructionSet::available() {
            let cpu = CpuNetwork::new(&network, set, Precision::Fast).unwrap();
            let found = run(&mut CpuExecutor::new(cpu, 2.try_into().unwrap()).unwrap(), &rgb).words;
            let worst = found.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(worst < 0.02 * largest, "seed {seed}, {}: {worst} of {largest}", set.name());
        }
    }
}

#[cfg(feature = "gpu")]
fn on_gpu(network: &Network, device: edgecap::Device) -> Box<dyn Executor> {
    let edgecap::Device::Gpu { api, index } = device else { panic!("{device} is no GPU") };
    Box::new(edgecap::backend::GpuExecutor::new(network, api, index).unwrap())
}

#[cfg(feature = "gpu")]
#[test]
fn the_wgsl_kernels_match_the_reference() {
    let gpus = &edgecap::devices()[1..];
    if gpus.is_empty() {
        return common::skip("the WGSL kernels", "this machine has no GPU");
    }
    hold_to_reference(8, |network, _| {
        let start = |gpu: &edgecap::backend::DeviceInfo| {
            (gpu.device.to_string(), Precision::Exact, on_gpu(network, gpu.device))
        };
        gpus.iter().map(start).collect()
    });
}

/// VGG's fc6 is such a filter.
#[cfg(feature = "gpu")]
#[test]
fn a_filter_too_large_for_one_gpu_binding_is_cut_into_parts() {
    let Some(gpu) = edgecap::devices().into_iter().nth(1) else {
        return common::skip("a large filter", "this machine has no GPU");
    };
    let mut builder = Builder::new(1);
    (builder.network.input.width, builder.network.input.height) = (2, 1);
    let wide = builder.conv(0, Window::POINT, 8200, None);
    builder.conv(wide, Window::POINT, 8200, Some(wide));
    let cpu = CpuNetwork::new(&builder.network, InstructionSet::best(), Precision::Exact).unwrap();
    let rgb = [10, 200, 30, 140, 50, 60];
    let expected = run(&mut CpuExecutor::new(cpu, 1.try_into().unwrap()).unwrap(), &rgb);
    assert_close(
        &run(on_gpu(&builder.network, gpu.device).as_mut(), &rgb),
        &expected,
        "a filter of 134 MB",
    );
}

/// The reference is the oracle for the rest, so it is itself held to sums done by hand.
#[test]
fn the_reference_follows_pytorchs_conventions() {
    let mut weights = [0.0; 2 * 3 * 4];
    weights[1] = 1.0; // Output 0 takes red from the window's top right,
    weights[12 + 2 * 4 + 2] = -2.0; // and output 1 takes blue from its bottom left.
    let window = Window { kernel: 2, stride: 2, padding: 1 };
    let filter = Filter::new(window, Activation::Identity, &weights, &[0.0, 0.5]);
    let network = Network {
        input: Input {
            width: 2,
            height: 2,
            fit: Fit::Stretch,
            mean: [0.0; 3],
            deviation: [1.0 / 255.0; 3],
        },
        operators: vec![
            Operator::Conv { input: 0, filter, residual: None },
            Operator::Mean { input: 1 },
            Operator::NoisyOr { input: 2 },
        ],
        outputs: Outputs { words: 3, regions: 1, embedding: 2, kinds: Some(2) },
        region_size: [1.0; 2],
    };
    let rgb = [9, 9, 9, 9, 9, 1, 4, 9, 9, 9, 9, 9];
    let expected = Results {
        regions: vec![0.0, 0.5, 0.0, -1.5, 4.0, 0.5, 0.0, 0.5],
        embedding: vec![1.0, 0.0],
        kinds: vec![1.0, 0.0],
        words: vec![0.731_058_6, 0.5],
    };
    assert_close(&run(&mut ReferenceExecutor::new(&network).unwrap(), &rgb), &expected, "by hand");
}
