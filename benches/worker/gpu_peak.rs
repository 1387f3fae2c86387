//! How fast a GPU can multiply: WGSL loops on registers alone.

use std::time::{Duration, Instant};

use edgecap::backend::{Adapter, Matrices};

use crate::Failure;

/// The rounds of a loop, and the threads of a workgroup, in both files.
const ROUNDS: f64 = 1024.0;
const GROUP_SIZE: f64 = 256.0;
/// Long enough to hide the wait for a submission.
const LONG_ENOUGH: Duration = Duration::from_millis(30);

/// The GFLOP/s of each kind of arithmetic that the adapter has.
pub fn rates(adapter: &Adapter) -> Result<Vec<(&'static str, f64)>, Failure> {
    let mut adapter = adapter.clone();
    adapter.abilities = adapter.offered();
    let (fused, matrices) = (include_str!("peak.wgsl"), include_str!("matrix_peak.wgsl"));
    // Each with the multiply-adds of one thread in one round.
    let mut loops = vec![("f32", format!("alias Number = f32;\n{fused}"), 128.0)];
    if adapter.abilities.halves {
        loops.push(("fp16", format!("enable f16;\nalias Number = f16;\n{fused}"), 128.0));
    }
    if let Some(Matrices { side, subgroup_size, .. }) = adapter.abilities.matrices {
        let source = matrices.replace("16x16", &format!("{side}x{side}"));
        loops.push(("matrices", source, (4 * side.pow(3) / subgroup_size) as f64));
    }
    let (device, queue) = adapter.open()?;
    let rate = |(name, source, each): (_, String, f64)| {
        Ok((name, 2e-9 * each * ROUNDS * GROUP_SIZE * groups_a_second(&device, &queue, &source)?))
    };
    loops.into_iter().map(rate).collect()
}

fn groups_a_second(device: &wgpu::Device, queue: &wgpu::Queue, wgsl: &str) -> Result<f64, Failure> {
    let source = wgpu::ShaderSource::Wgsl(wgsl.into());
    let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..Default::default() };
    // SAFETY: the only loop counts up to a constant.
    let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let sink = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4096,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: sink.as_entire_binding() }],
    });
    let time = |rows: u32| -> Result<Duration, Failure> {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(8, rows, 1);
        drop(pass);
        let start = Instant::now();
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(start.elapsed())
    };
    // The first may include compiling.
    time(1)?;
    let mut rows = 1;
    while rows < 1 << 15 && time(rows)? < LONG_ENOUGH {
        rows *= 2;
    }
    let best = (0..5).try_fold(Duration::MAX, |best, _| time(rows).map(|time| time.min(best)))?;
    Ok(f64::from(8 * rows) / best.as_secs_f64())
}
