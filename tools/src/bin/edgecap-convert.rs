//! `edgecap-convert`: from a PyTorch checkpoint to a pack.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use edgecap_tools::{
    convert::{self, Checkpoint},
    files, report,
};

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
    /// Write all but the backbone, in the form that `edgecap models get` joins to a published one
    #[arg(long)]
    heads: bool,
}

fn main() -> ExitCode {
    report::exit_code("edgecap-convert", run(Arguments::parse()))
}

fn run(Arguments { checkpoint: path, output, heads }: Arguments) -> Result<()> {
    let output = output.unwrap_or(path.with_extension(if heads { "safetensors" } else { "ecap" }));
    files::ensure_distinct(&path, &output)?;
    let name = || path.display().to_string();
    let checkpoint = Checkpoint::open(&path).with_context(name)?;
    let pack = convert::convert(&checkpoint).with_context(name)?;
    if heads {
        files::write_atomically(&output, &convert::heads(&checkpoint).with_context(name)?)?;
    } else {
        convert::write_pack(&pack, &output)?;
    }
    eprintln!("Wrote {}", output.display());
    Ok(())
}
