//! The command line.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, ValueEnum};
use edgecap::{Device, Model, Options};

/// Turns a photo into a sentence, on this device.
#[derive(Parser)]
#[command(name = "edgecap", version)]
pub enum Command {
    /// Say what each photo shows
    Describe(Describe),
    /// List the words that the detector finds in a photo
    Words(Words),
    /// List the devices that --device can name
    Devices,
}

#[derive(Args)]
pub struct Describe {
    /// Photos, folders of photos, or - for standard input, which is the default when it is piped
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Print one line of JSON for each photo
    #[arg(long)]
    pub json: bool,
    /// Caption even a picture that would be declined
    #[arg(long)]
    pub always: bool,
    /// Allow words such as "man" and "woman", which are guesses
    #[arg(long)]
    pub gendered: bool,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Words {
    /// A photo, or - for standard input
    pub path: PathBuf,
    /// Print one line of JSON
    #[arg(long)]
    pub json: bool,
    /// List every word that the detector knows, not only those that it detects
    #[arg(long)]
    pub all: bool,
    /// Draw where the likeliest words were seen
    #[arg(long, value_name = "OUT.png")]
    pub heatmap: Option<PathBuf>,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Engine {
    /// The built-in model, or an .ecap pack
    #[arg(long, value_name = "tiny|FILE", default_value = "tiny")]
    pub model: PathBuf,
    /// auto, cpu, or one of vulkan, metal, dx12 and gl with an optional :INDEX
    #[arg(long, default_value = "auto")]
    device: Device,
    /// Threads for the network on the CPU [default: one for each core, up to four]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// The arithmetic that the network may use. Every device meets both in f32
    #[arg(long, value_enum, default_value = "fast")]
    precision: Precision,
    /// Refuse a picture with more pixels than this
    #[arg(long, value_name = "N", default_value_t = edgecap::DEFAULT_MAX_PIXELS)]
    pub max_pixels: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    Fast,
    Exact,
}

impl Engine {
    pub fn model(&self) -> Result<Model> {
        if self.model == Path::new("tiny") {
            return Ok(Model::tiny()?);
        }
        let name = self.model.display();
        ensure!(self.model.exists(), "the model {name} is not a file, and only tiny is built in");
        Model::open(&self.model).with_context(|| format!("cannot open the model {name}"))
    }

    pub fn options(&self) -> Options {
        let threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        Options { device: self.device, threads, ..Options::default() }
    }
}
