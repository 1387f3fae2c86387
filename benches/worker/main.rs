//! edgecap's side of `benches/compare.py` and `benches/gpu.py`, which start it and take turns with
//! it.
//!
//! With `random TINY NAME PACK`, it writes a pack of that model's shapes. Otherwise its arguments are
//! a pack, a file of RGB bytes, a thread count, a precision, and a place. That is `cpu`, an
//! instruction set, or a GPU, whose abilities `/downlevel`, `/halves` or `/all` may choose. It then
//! answers each line on standard input with a line of JSON:
//!
//! - `words`: the word probabilities.
//! - `network`: the milliseconds of one run.
//! - `caption PATH`: the milliseconds from that file's bytes to its sentence.
//! - `ideal`, on the CPU: the milliseconds that the network's multiplies take at one core's peak.
//! - `adapter`, `peaks` and `layers`, on a GPU: its name and abilities, its GFLOP/s, and the
//!   microseconds of each dispatch.

mod cpu_peak;
mod gpu_peak;
mod random;

use std::{error::Error, io, num::NonZeroUsize, sync::Arc, time::Instant};

use edgecap::{
    Canceller, Captioner, Decoder, Device, Model, Options, Precision,
    backend::{
        Abilities, Adapter, CpuExecutor, CpuNetwork, Executor, GpuExecutor, InstructionSet, Results,
    },
    format::Document,
};
use serde_json::{Value, json};

type Failure = Box<dyn Error>;

fn main() -> Result<(), Failure> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|flag| flag != "--bench").collect();
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["random", tiny, name, path] => {
            let pack = random::pack(name, Model::open(tiny)?.pack()).ok_or("no such model")?;
            Ok(std::fs::write(path, pack.to_bytes()?)?)
        }
        [pack, pixels, threads, precision, place] => {
            let precision = if *precision == "exact" { Precision::Exact } else { Precision::Fast };
            let (model, rgb) = (Model::open(pack)?, std::fs::read(pixels)?);
            match place.split('/').next().map(str::parse) {
                Some(Ok(device @ Device::Gpu { .. })) => {
                    on_gpu(&model, &rgb, precision, with_abilities(Adapter::find(device)?, place))
                }
                _ => on_cpu(&model, &rgb, precision, place, threads.parse()?),
            }
        }
        _ => {
            eprintln!("This is half of a benchmark: run `python benches/compare.py`.");
            Ok(())
        }
    }
}

fn on_cpu(
    model: &Model,
    rgb: &[u8],
    precision: Precision,
    place: &str,
    threads: NonZeroUsize,
) -> Result<(), Failure> {
    let named = InstructionSet::available().into_iter().find(|set| set.name() == place);
    let set = named.unwrap_or_else(InstructionSet::best);
    let network = Arc::new(CpuNetwork::new(&model.pack().network, set, precision)?);
    let start = || CpuExecutor::new(network.clone(), threads);
    serve(model, rgb, start, |executor, _| {
        Ok(json!(cpu_peak::ideal_seconds(set, &executor.profile(rgb)) * 1e3))
    })
}

fn with_abilities(mut adapter: Adapter, place: &str) -> Adapter {
    match place.split_once('/') {
        Some((_, "downlevel")) => adapter.abilities = adapter.abilities.downlevel(),
        Some((_, "halves")) => {
            (adapter.abilities.halves, adapter.abilities.matrices) = (true, None)
        }
        Some(_) => adapter.abilities = adapter.offered(),
        None => {}
    }
    adapter
}

fn on_gpu(
    model: &Model,
    rgb: &[u8],
    precision: Precision,
    adapter: Adapter,
) -> Result<(), Failure> {
    let start = || GpuExecutor::new(&model.pack().network, &adapter, precision);
    serve(model, rgb, start, |executor, request| {
        Ok(match request {
            "adapter" => {
                let Abilities { halves, matrices, .. } = adapter.offered();
                json!({"name": adapter.info().name, "halves": halves, "matrices": matrices.is_some()})
            }
            "peaks" => json!(gpu_peak::rates(&adapter)?),
            _ => {
                let layers = executor.profile()?.into_iter();
                layers.map(|(name, time)| json!([name, time.as_secs_f64() * 1e6])).collect()
            }
        })
    })
}

/// Answers the requests that any executor can, and gives the rest to `other`.
fn serve<E: Executor + 'static>(
    model: &Model,
    rgb: &[u8],
    start: impl Fn() -> Result<E, edgecap::Error>,
    other: impl Fn(&mut E, &str) -> Result<Value, Failure>,
) -> Result<(), Failure> {
    let (mut executor, mut results, mut captioner) = (start()?, Results::default(), None);
    let options = Options { always: true, gendered: true, ..Options::default() };
    let milliseconds = |began: Instant| json!(began.elapsed().as_secs_f64() * 1e3);
    for line in io::stdin().lines() {
        let line = line?;
        let answer = if let Some(path) = line.strip_prefix("caption ") {
            let captioner = match &mut captioner {
                Some(captioner) => captioner,
                none => none.insert(Captioner::with_executor(model, options, Box::new(start()?))?),
            };
            let (bytes, began) = (std::fs::read(path)?, Instant::now());
            captioner.describe(&Decoder::for_model(model).decode(&bytes)?)?;
            milliseconds(began)
        } else if line == "words" || line == "network" {
            let began = Instant::now();
            executor.run(rgb, &mut results, &Canceller::default())?;
            if line == "words" { json!(results.words) } else { milliseconds(began) }
        } else {
            other(&mut executor, &line)?
        };
        println!("{answer}");
    }
    Ok(())
}
