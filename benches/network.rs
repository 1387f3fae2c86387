//! edgecap's side of `benches/compare.py`, which starts it and takes turns with it.
//!
//! It takes a pack, a file of RGB bytes and a thread count. It prints the word probabilities, and
//! then answers each number on standard input with the milliseconds of that many runs.

use std::{error::Error, time::Instant};

use edgecap::{
    Model,
    backend::{CpuExecutor, Executor, InstructionSet, Results},
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|flag| flag != "--bench").collect();
    let [pack, pixels, threads] = &arguments[..] else {
        eprintln!("This is half of a benchmark: run `python benches/compare.py`.");
        return Ok(());
    };
    let (model, rgb, set) = (Model::open(pack)?, std::fs::read(pixels)?, InstructionSet::best());
    let mut executor = CpuExecutor::new(&model.pack().network, set, threads.parse()?)?;
    let mut results = Results::default();
    executor.run(&rgb, &mut results)?;
    println!("{:?}", results.words);

    for line in std::io::stdin().lines() {
        let mut milliseconds = Vec::new();
        for _ in 0..line?.parse()? {
            let start = Instant::now();
            executor.run(&rgb, &mut results)?;
            milliseconds.push(start.elapsed().as_secs_f64() * 1000.0);
        }
        println!("{milliseconds:?}");
    }
    Ok(())
}
