//! `edgecap-convert`: from a PyTorch checkpoint to a pack.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use edgecap_tools::{
    convert::{self, Checkpoint, Detector},
    files, report,
};

/// Turns a PyTorch or safetensors checkpoint into an .ecap pack. Needs no Python, and runs no code
/// from the file.
#[derive(Parser)]
#[command(name = "edgecap-convert", version)]
struct Arguments {
    /// The checkpoint.pt that edgecap-train wrote, or with --vocabulary another detector's
    checkpoint: PathBuf,
    /// Where to write the pack [default: beside the checkpoint, ending in .ecap]
    #[arg(short, long, value_name = "OUT.ecap")]
    output: Option<PathBuf>,
    /// Which network to take from a checkpoint that holds several: how its tensors' names start
    #[arg(long, value_name = "NAME")]
    weights: Option<String>,
    /// Write all but the backbone, in the form that `edgecap models get` joins to a published one
    #[arg(long, conflicts_with = "vocabulary")]
    heads: bool,
    #[command(flatten)]
    detector: Detector,
}

fn main() -> ExitCode {
    report::exit_code("edgecap-convert", run(Arguments::parse()))
}

fn run(Arguments { checkpoint: path, output, weights, heads, detector }: Arguments) -> Result<()> {
    let output = output.unwrap_or(path.with_extension(if heads { "safetensors" } else { "ecap" }));
    for input in [&path].into_iter().chain(&detector.vocabulary) {
        files::ensure_distinct(input, &output)?;
    }
    let words = detector.vocabulary.as_deref().map(convert::read_words).transpose()?;
    let read = || {
        let (checkpoint, chosen) = (Checkpoint::open(&path)?, weights.as_deref());
        if let Some(words) = words {
            let checkpoint = checkpoint.rooted(Detector::MARK, chosen, "")?;
            let name = output.file_stem().unwrap_or_default().to_string_lossy();
            return Ok((detector.convert(&checkpoint, words, name.into())?, None));
        }
        let checkpoint = convert::rooted(checkpoint, chosen)?;
        let pack = convert::convert(&checkpoint)?;
        anyhow::Ok((pack, heads.then(|| convert::heads(&checkpoint)).transpose()?))
    };
    match read().with_context(|| path.display().to_string())? {
        (_, Some(heads)) => files::write_atomically(&output, &heads)?,
        (pack, None) => convert::write_pack(&pack, &output)?,
    }
    eprintln!("Wrote {}", output.display());
    Ok(())
}
