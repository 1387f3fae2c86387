//! `edgecap bench`.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use edgecap::{
    Captioner, Device, Model, Options, Timings,
    backend::{CpuExecutor, InstructionSet},
    format::Shape,
};

use crate::{arguments::Bench, inputs};

const MIN_RUNS: usize = 3;
const MIN_TIME: Duration = Duration::from_secs(2);

pub fn run(Bench { photo, layers, engine }: &Bench) -> Result<()> {
    let mut bytes = edgecap::SAMPLE_JPEG.to_vec();
    if let Some(path) = photo {
        bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    }
    let start = Instant::now();
    let model = engine.model()?;
    let options = Options { always: true, ..engine.options() };
    let mut captioner = Captioner::new(&model, options)?;
    let (loading, decoder, device) = (start.elapsed(), engine.decoder(&model), captioner.device());

    let photo = inputs::with_hint(decoder.decode(&bytes))?;
    let (stages, runs) = medians(|| {
        let start = Instant::now();
        let photo = decoder.decode(&bytes)?;
        let decode = start.elapsed();
        let Timings { detect, generate, rerank, .. } = captioner.describe(&photo)?.timings;
        Ok(vec![decode, detect, generate, rerank, start.elapsed()])
    })?;
    drop(captioner);

    let mut out = io::stdout().lock();
    write!(out, "{} on {device}", model.name())?;
    if device == Device::Cpu {
        write!(
            out,
            " ({}, threads: {})",
            InstructionSet::best().name(),
            options.threads_or_default()
        )?;
    }
    writeln!(out, ", a {}×{} photo, median of {runs} runs", photo.width(), photo.height())?;
    let names = ["decode", "detect", "generate", "rerank", "total", "loading, once"];
    for (name, time) in names.into_iter().zip(stages.into_iter().chain([loading])) {
        writeln!(out, "{name:<14}{:>10.2} ms", time.as_secs_f64() * 1e3)?;
    }
    if *layers {
        let input = model.pack().network.input;
        write_layers(
            &mut out,
            &model,
            options,
            &photo.to_rgb(input.width as u32, input.height as u32),
        )?;
    }
    Ok(())
}

fn write_layers(out: &mut impl Write, model: &Model, options: Options, rgb: &[u8]) -> Result<()> {
    let threads = options.threads_or_default();
    let mut executor = CpuExecutor::new(model.on_cpu(options.precision)?, threads)?;
    let (times, _) =
        medians(|| Ok(executor.profile(rgb).iter().map(|layer| layer.time).collect()))?;
    let total: Duration = times.iter().sum();
    writeln!(
        out,
        "\n{:<30}{:<16}{:<14}      ms  share  GFLOP/s",
        "layer, on the CPU", "arithmetic", "result"
    )?;
    for (layer, time) in executor.profile(rgb).iter().zip(times) {
        let Shape { height, width, channels } = layer.shape;
        let seconds = time.as_secs_f64() / threads.get() as f64;
        writeln!(
            out,
            "{:<30}{:<16}{:<14}{:>8.3}{:>6.1}%{:>9.0}",
            layer.name,
            layer.arithmetic,
            format!("{width}×{height}×{channels}"),
            seconds * 1e3,
            100.0 * time.div_duration_f64(total),
            2e-9 * layer.multiply_adds as f64 / seconds.max(1e-9),
        )?;
    }
    Ok(())
}

/// The median of each of the times that `run` gives, and how many runs that is of.
fn medians(mut run: impl FnMut() -> Result<Vec<Duration>>) -> Result<(Vec<Duration>, usize)> {
    // The first run only warms the caches.
    let (count, start, mut runs) = (run()?.len(), Instant::now(), Vec::new());
    while runs.len() < MIN_RUNS || start.elapsed() < MIN_TIME {
        runs.push(run()?);
    }
    let median = |index| {
        let mut times = Vec::from_iter(runs.iter().map(|run: &Vec<_>| run[index]));
        *times.select_nth_unstable(runs.len() / 2).1
    };
    Ok((Vec::from_fn(count, median), runs.len()))
}
