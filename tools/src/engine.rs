//! The options that choose a model and a device, for every command that runs one.

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use edgecap::{Decoder, Device, Model, Options};

use crate::models::Store;

/// What runs, and where.
#[derive(Args)]
pub struct Engine {
    /// The model, the threads and the precision.
    #[command(flatten)]
    pub job: Job,
    /// auto, cpu, or one of vulkan, metal, dx12 and gl with an optional :INDEX
    #[arg(long, default_value = "auto")]
    device: Device,
    /// Refuse a picture with more pixels than this
    #[arg(long, value_name = "N", default_value_t = Decoder::DEFAULT_MAX_PIXELS)]
    pub max_pixels: u64,
}

/// What a device is chosen for.
#[derive(Args)]
pub struct Job {
    /// A model's name, or an .ecap pack [default: base once it is installed, and tiny until then]
    #[arg(long, value_name = "tiny|base|paper|FILE")]
    pub model: Option<PathBuf>,
    /// Threads in all [default: one for each core, and up to four for one photo]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// The arithmetic that the network may use
    #[arg(long, value_enum, default_value = "fast")]
    precision: Precision,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    /// Integers on a processor, or fp16 on a GPU, where those are faster
    Fast,
    /// f32 throughout
    Exact,
}

impl Job {
    /// Opens the model that was named, or the default one.
    pub fn model(&self) -> Result<Model> {
        let store = Store::of_user();
        store.open(self.model.as_deref().unwrap_or(store.default_model().name.as_ref()))
    }

    /// The threads and the precision, with all else at its default.
    pub fn options(&self) -> Options {
        let threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        let precision = match self.precision {
            Precision::Fast => edgecap::Precision::Fast,
            Precision::Exact => edgecap::Precision::Exact,
        };
        Options { threads, precision, ..Options::default() }
    }
}

impl Engine {
    /// Opens the model that was named, or the default one.
    pub fn model(&self) -> Result<Model> {
        self.job.model()
    }

    /// The job's options, on the device.
    pub fn options(&self) -> Options {
        Options { device: self.device, ..self.job.options() }
    }

    /// The decoder for whole photos.
    pub fn decoder(&self, model: &Model) -> Decoder {
        Decoder { max_pixels: self.max_pixels, ..Decoder::for_model(model) }
    }
}
