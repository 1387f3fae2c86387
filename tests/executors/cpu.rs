//! The SIMD kernels.

use edgecap::{
    Precision,
    backend::{CpuExecutor, CpuNetwork, Executor, InstructionSet, ReferenceExecutor},
    format::Window,
};

use crate::{Check, assert_close, assert_near, hold_to_reference, networks::Builder, run};

#[test]
fn every_instruction_set_matches_the_reference() {
    let sets = InstructionSet::available();
    println!("{:?}", sets.iter().map(|set| set.name()).collect::<Vec<_>>());
    hold_to_reference(32, |network, rng| {
        let start = |(set, precision): (InstructionSet, _)| -> (_, Check, Box<dyn Executor>) {
            let (cpu, threads) =
                (CpuNetwork::new(network, set, precision).unwrap(), rng.usize(1..=4));
            let executor = CpuExecutor::new(cpu, threads.try_into().unwrap()).unwrap();
            (
                format!("{} on {threads} threads, {precision:?}", set.name()),
                if precision == Precision::Exact { assert_close } else { assert_near },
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
