//! edgecap's side of `benches/compare.py`, which starts it and takes turns with it.
//!
//! Its arguments are a pack, a file of RGB bytes, a thread count, a precision, and a device or an
//! instruction set. It answers each line on standard input with a line of JSON:
//!
//! - `words`: the word probabilities.
//! - `network`: the milliseconds of one run.
//! - `caption PATH`: the milliseconds from that file's bytes to its sentence.
//! - `ideal`: the milliseconds that the network's multiplies take at one core's peak.

mod peak;

use std::{error::Error, sync::Arc, time::Instant};

use edgecap::{
    Canceller, Captioner, Decoder, Device, Model, Options, Precision,
    backend::{self, CpuExecutor, CpuNetwork, Executor, InstructionSet, Results},
};

type Failure = Box<dyn Error>;

fn main() -> Result<(), Failure> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|flag| flag != "--bench").collect();
    let [pack, pixels, threads, precision, place] = &arguments[..] else {
        eprintln!("This is half of a benchmark: run `python benches/compare.py`.");
        return Ok(());
    };
    let (model, rgb, threads) = (Model::open(pack)?, std::fs::read(pixels)?, threads.parse()?);
    let precision = if precision == "exact" { Precision::Exact } else { Precision::Fast };
    let named = InstructionSet::available().into_iter().find(|set| set.name() == place);
    let device = if named.is_some() { Device::Cpu } else { place.parse()? };
    let set = named.unwrap_or_else(InstructionSet::best);
    let cpu = Arc::new(CpuNetwork::new(&model.pack().network, set, precision)?);
    let options = Options { device, precision, always: true, gendered: true, ..Options::default() };
    let start = || -> Result<Box<dyn Executor>, Failure> {
        Ok(match device {
            Device::Cpu => Box::new(CpuExecutor::new(cpu.clone(), threads)?),
            _ => backend::executor(&model, &options)?,
        })
    };
    let (mut executor, mut results) = (start()?, Results::default());
    let mut captioner = Captioner::with_executor(&model, options, start()?)?;

    for line in std::io::stdin().lines() {
        let line = line?;
        let file = line.strip_prefix("caption ").map(std::fs::read).transpose()?;
        let began = Instant::now();
        match file {
            Some(bytes) => _ = captioner.describe(&Decoder::for_model(&model).decode(&bytes)?)?,
            None => executor.run(&rgb, &mut results, &Canceller::default())?,
        }
        match line.as_str() {
            "words" => println!("{:?}", results.words),
            "ideal" => {
                let layers = CpuExecutor::new(cpu.clone(), threads)?.profile(&rgb);
                println!("{}", peak::ideal_seconds(set, &layers) * 1e3);
            }
            _ => println!("{}", began.elapsed().as_secs_f64() * 1e3),
        }
    }
    Ok(())
}
