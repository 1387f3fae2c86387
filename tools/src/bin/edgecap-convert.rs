//! `edgecap-convert`: from a PyTorch checkpoint to a pack.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use edgecap_tools::{convert, files, report};

/// Turns edgecap-train's checkpoint into an .ecap pack. Needs no Python, and runs no code from the
/// file.
#[derive(Parser)]
#[command(name = "edgecap-convert", version)]
struct Arguments {
    /// The checkpoint.pt that edgecap-train wrote
    checkpoint: PathBuf,
    /// Where to write the pack [default: beside the checkpoint, ending in .ecap]
    #[arg(short, long, value_name = "OUT.ecap")]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    report::exit_code("edgecap-convert", run(Arguments::parse()))
}

fn run(Arguments { checkpoint, output }: Arguments) -> Result<()> {
    let output = output.unwrap_or_else(|| checkpoint.with_extension("ecap"));
    files::ensure_distinct(&checkpoint, &output)?;
    let pack = convert::convert(&checkpoint).with_context(|| checkpoint.display().to_string())?;
    convert::write_pack(&pack, &output)?;
    eprintln!("Wrote {}", output.display());
    Ok(())
}
