//! The WGSL kernels, on every adapter that this machine has.

use std::{assert_matches, collections::BTreeSet};

use edgecap::{
    Canceller, Error, Precision,
    backend::{
        Adapter, Api, CpuExecutor, CpuNetwork, Executor, GpuExecutor, InstructionSet, Matrices,
        ReferenceExecutor, Results,
    },
    format::{Activation, Filter, Network, Operator, Window},
};
use naga::{back, valid};

use crate::{
    Check, assert_close, assert_within, common, hold_to_reference,
    networks::{Builder, CASES},
    run,
};

/// Sizes of GPU, from one that gets the largest tiles to one that gets the most slices.
const THREADS: [usize; 5] = [1, 1 << 8, 1 << 11, 1 << 14, 1 << 20];

fn adapters(purpose: &str) -> Vec<Adapter> {
    let adapters = Vec::from_iter(Api::ALL.into_iter().flat_map(Adapter::all));
    if adapters.is_empty() {
        common::skip(purpose, "this machine has no GPU");
    }
    adapters
}

/// The adapter with no optional feature, then with each that it has.
fn variants(adapter: &Adapter) -> Vec<Adapter> {
    let (offered, downlevel) = (adapter.offered(), adapter.abilities.downlevel());
    let mut halves = downlevel;
    halves.halves = true;
    let all =
        [Some(downlevel), offered.halves.then_some(halves), offered.matrices.and(Some(offered))];
    let with = |abilities| {
        let mut variant = adapter.clone();
        variant.abilities = abilities;
        variant
    };
    all.into_iter().flatten().map(with).collect()
}

/// A half has three digits.
fn assert_as_near_as_halves(found: &Results, expected: &Results, label: &str) {
    assert_within([0.006, 0.06], found, expected, label);
}

fn start(
    network: &Network,
    adapter: &Adapter,
    precision: Precision,
) -> (String, Check, Box<dyn Executor>) {
    let name = format!("{} with {:?}, {precision:?}", adapter.info().device, adapter.abilities);
    let check = if precision == Precision::Exact { assert_close } else { assert_as_near_as_halves };
    (name, check, Box::new(GpuExecutor::new(network, adapter, precision).unwrap()))
}

#[test]
fn in_f32_the_kernels_match_the_reference_within_downlevel_limits() {
    let adapters = adapters("the WGSL kernels");
    hold_to_reference(2, |network, rng| {
        let narrowed = |mut adapter: Adapter| {
            adapter.abilities = adapter.abilities.downlevel();
            adapter.abilities.threads = rng.choice(THREADS).unwrap();
            start(network, &adapter, Precision::Exact)
        };
        adapters.iter().cloned().map(narrowed).collect()
    });
}

#[test]
fn the_fast_kernels_match_the_reference_with_and_without_each_feature() {
    let variants = Vec::from_iter(adapters("the fast WGSL kernels").iter().flat_map(variants));
    hold_to_reference(2, |network, rng| {
        let sized = |mut adapter: Adapter| {
            adapter.abilities.threads = rng.choice(THREADS).unwrap();
            start(network, &adapter, Precision::Fast)
        };
        variants.iter().cloned().map(sized).collect()
    });
}

fn assert_matches_the_cpu(network: &Network, adapter: &Adapter, precision: Precision) {
    let bytes = network.input.width * network.input.height * 3;
    let rgb = Vec::from_iter((0..bytes).map(|index| (index * index % 251) as u8));
    let cpu = CpuNetwork::new(network, InstructionSet::best(), Precision::Exact).unwrap();
    let expected = run(&mut CpuExecutor::new(cpu, 1.try_into().unwrap()).unwrap(), &rgb);
    let (name, check, mut executor) = start(network, adapter, precision);
    check(&run(executor.as_mut(), &rgb), &expected, &name);
}

#[test]
#[ignore = "few adapters have them, and `.ci/matrices` installs one"]
fn cooperative_matrices_match_the_reference_in_every_tile() {
    let mut variants = Adapter::all(Api::Vulkan).into_iter().flat_map(|adapter| variants(&adapter));
    let adapter = variants.find(|variant| variant.abilities.matrices.is_some());
    let adapter = adapter.expect("no adapter has cooperative matrices");
    let sized = |threads| {
        let mut adapter = adapter.clone();
        adapter.abilities.threads = threads;
        adapter
    };
    hold_to_reference(1, |network, rng| {
        vec![start(network, &sized(rng.choice(THREADS).unwrap()), Precision::Fast)]
    });

    let mut builder = Builder::new(5);
    (builder.network.input.width, builder.network.input.height) = (21, 19);
    let narrow = builder.conv(0, Window::POINT, 20, None);
    builder.conv(narrow, Window { kernel: 3, stride: 1, padding: 1 }, 140, None);
    let mut tiles = BTreeSet::new();
    for adapter in (8..17).map(|power| sized(1 << power)) {
        let mut kernels =
            GpuExecutor::kernels(&builder.network, &adapter, Precision::Fast).unwrap();
        if tiles.insert(kernels.pop()) {
            assert_matches_the_cpu(&builder.network, &adapter, Precision::Fast);
        }
    }
    assert_eq!(tiles.len(), 4);
}

/// As VGG's fc6 and the planes of its first layers are on a small GPU.
#[test]
fn filters_and_planes_too_large_for_one_buffer_are_cut_into_parts() {
    let mut builder = Builder::new(1);
    (builder.network.input.width, builder.network.input.height) = (45, 38);
    let wide = builder.conv(0, Window::POINT, 40, None);
    let planes = builder.conv(wide, Window { kernel: 3, stride: 1, padding: 1 }, 40, None);
    let fc6 = builder.conv(planes, Window { kernel: 9, stride: 9, padding: 0 }, 500, None);
    let fc7 = builder.conv(fc6, Window::POINT, 500, Some(fc6));
    let regions = builder.conv(fc7, Window::POINT, 500, None);
    builder.push(Operator::NoisyOr { input: regions });
    builder.network.outputs.regions = regions;
    for mut adapter in adapters("large filters").iter().flat_map(variants) {
        adapter.abilities.buffer_bytes = 400_000;
        assert_matches_the_cpu(&builder.network, &adapter, Precision::Fast);

        adapter.abilities.buffer_bytes = 100_000;
        let refusal = GpuExecutor::new(&builder.network, &adapter, Precision::Fast).err().unwrap();
        assert!(refusal.to_string().contains("it allows 100000"), "{refusal}");
    }
}

/// The second layer would turn infinities into NaN, and its ReLU those into a plausible zero.
#[test]
fn values_too_large_for_fp16_still_give_the_right_result() {
    let mut builder = Builder::new(2);
    for (input, scale, inputs) in [(0, 60_000.0, 3), (1, 1e-4, 16)] {
        let weights = builder.draw(16 * inputs, 2.0 * scale);
        let filter = Filter::new(Window::POINT, Activation::Relu, &weights, &[0.0; 16]);
        builder.push(Operator::Conv { input, filter, residual: None });
    }
    for adapter in adapters("overflow").iter().flat_map(variants) {
        assert_matches_the_cpu(&builder.network, &adapter, Precision::Fast);
    }
}

#[test]
fn a_cancelled_run_leaves_the_next_one_right() {
    let mut builder = Builder::new(3);
    builder.pointwise(0);
    let Builder { network, .. } = builder;
    let rgb = vec![200; network.input.width * network.input.height * 3];
    let expected = run(&mut ReferenceExecutor::new(&network).unwrap(), &rgb);
    for adapter in adapters("cancelling") {
        let (name, check, mut executor) = start(&network, &adapter, Precision::Exact);
        let (canceller, black) = (Canceller::default(), vec![0; rgb.len()]);
        run(executor.as_mut(), &black);
        canceller.cancel();
        let outcome = executor.run(&black, &mut Results::default(), &canceller);
        assert_matches!(outcome, Err(Error::Cancelled));
        check(&run(executor.as_mut(), &rgb), &expected, &name);
    }
}

/// Only Vulkan has cooperative matrices of these kinds, so those kernels are held to SPIR-V alone.
#[test]
fn every_kernel_translates_for_metal_and_direct3d() {
    let Some(mut adapter) = adapters("translation").pop() else { return };
    let mut kernels = BTreeSet::new();
    for (seed, (_, build)) in (0..3).flat_map(|seed| CASES.map(|case| (seed, case))) {
        let mut builder = Builder::new(4 * seed);
        builder.pointwise(0);
        build(&mut builder);
        let kinds = Matrices::ALL.map(|kind| (true, Some(kind)));
        for (halves, matrices) in [(false, None), (true, None)].into_iter().chain(kinds) {
            (adapter.abilities.halves, adapter.abilities.matrices) = (halves, matrices);
            adapter.abilities.threads = THREADS[2 * seed as usize];
            kernels
                .extend(GpuExecutor::kernels(&builder.network, &adapter, Precision::Fast).unwrap());
        }
    }
    kernels.iter().for_each(|(name, source)| translate(name, source));

    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/wgsl")).unwrap();
    for file in folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()) {
        for kernel in file.split("@compute").skip(1) {
            let name = kernel.split_once("fn ").unwrap().1.split_once('(').unwrap().0;
            assert!(kernels.iter().any(|(found, _)| *found == name), "no case runs {name}");
        }
    }
}

fn translate(name: &str, source: &str) {
    let module = naga::front::wgsl::parse_str(source);
    let mut module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    module.entry_points.retain(|entry| entry.name == name);
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let options = back::spv::Options { lang_version: (1, 3), ..Default::default() };
    back::spv::write_vec(&module, &info, &options, None).unwrap();
    if name.starts_with("matrix_") {
        return;
    }
    let options = back::msl::Options { lang_version: (2, 1), ..Default::default() };
    let (_, metal) =
        back::msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(metal.entry_point_names.iter().all(Result::is_ok), "{name}");
    let options =
        back::hlsl::Options { shader_model: back::hlsl::ShaderModel::V6_2, ..Default::default() };
    let (mut text, pipeline) = (String::new(), Default::default());
    let hlsl = back::hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None);
    assert!(hlsl.unwrap().entry_point_names.iter().all(Result::is_ok), "{name}");
}
