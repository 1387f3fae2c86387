//! Holds every operator, on every executor, to the reference.

#[cfg(feature = "gpu")]
#[path = "../common/mod.rs"]
mod common;
mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod networks;

use edgecap::{
    Canceller,
    backend::{Executor, ReferenceExecutor, Results},
    format::{Activation, Filter, Fit, Input, Network, Operator, Outputs, Window},
};
use fastrand::Rng;

use self::networks::{Builder, CASES};

/// Compares what was found with what was expected.
type Check = fn(&Results, &Results, &str);

/// Runs each case with `seeds` networks on each executor that `executors` gives.
fn hold_to_reference(
    seeds: u64,
    executors: impl Fn(&Network, &mut Rng) -> Vec<(String, Check, Box<dyn Executor>)>,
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
                for (name, check, executor) in &mut executors {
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
    assert_within([0.06, 0.5], found, expected, label);
}

/// The bounds are on the mean error and on the worst, as shares of the results' usual size.
fn assert_within(bounds: [f32; 2], found: &Results, expected: &Results, label: &str) {
    let size = |values: &mut dyn Iterator<Item = f32>| {
        let (sum, count) = values.fold((0.0, 0.0), |(sum, count), x| (sum + x * x, count + 1.0));
        (sum / f32::max(count, 1.0)).sqrt()
    };
    for (found, expected) in found.each().into_iter().zip(expected.each()) {
        assert_eq!(found.len(), expected.len(), "{label}");
        let errors = found.iter().zip(expected).map(|(found, expected)| (found - expected).abs());
        let usual = size(&mut expected.iter().copied()).max(1.0);
        let (mean, worst) = (size(&mut errors.clone()) / usual, errors.fold(0.0, f32::max) / usual);
        assert!(
            mean < bounds[0] && worst < bounds[1],
            "{label}: off by {mean}, and at worst {worst}"
        );
    }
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
