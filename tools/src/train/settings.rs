//! The trainer's command line.

use std::path::PathBuf;

use clap::{Parser, builder::RangedU64ValueParser};
use edgecap_format::MAX_VOCABULARY;

/// Trains a captioner from COCO-format captions and their photos, and writes it as a pack.
///
/// After an interruption, the same command carries on where it stopped.
#[derive(Debug, Parser)]
#[command(name = "edgecap-train", version)]
pub struct Settings {
    /// Captions in COCO's JSON format. Repeat it, each time with --photos, to join several sets
    #[arg(long, value_name = "FILE", required = true)]
    pub captions: Vec<PathBuf>,
    /// The folder of their photos. Captions whose photo is not there still train the language model
    #[arg(long, value_name = "FOLDER", required = true)]
    pub photos: Vec<PathBuf>,
    /// Captions to tune the re-ranker on [default: hold out a tenth of the photos, up to 1,000]
    #[arg(long, value_name = "FILE", requires = "validation_photos")]
    pub validation_captions: Option<PathBuf>,
    /// The folder of their photos
    #[arg(long, value_name = "FOLDER", requires = "validation_captions")]
    pub validation_photos: Option<PathBuf>,

    /// Where to write the pack. The model is named after this file
    #[arg(short, long, value_name = "OUT.ecap", default_value = "model.ecap")]
    pub output: PathBuf,
    /// The folder for checkpoint.pt and unfinished work [default: the output, ending in .work]
    #[arg(long, value_name = "FOLDER")]
    pub work: Option<PathBuf>,
    /// A Python with PyTorch and timm
    #[arg(long, value_name = "PROGRAM", env = "EDGECAP_PYTHON", default_value = DEFAULT_PYTHON)]
    pub python: PathBuf,
    /// Decides every random choice
    #[arg(long, default_value_t = 0)]
    pub seed: u32,

    /// How many of the commonest words the detector learns
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = between(1, 5000))]
    pub detector_words: usize,
    /// How many the language model knows
    #[arg(long, value_name = "N", default_value_t = 1500)]
    #[arg(value_parser = between(1, MAX_VOCABULARY))]
    pub vocabulary_words: usize,
    /// The side of the square that photos are stretched to
    #[arg(long, value_name = "PIXELS", default_value_t = 320, value_parser = between(96, 1024))]
    pub input_size: usize,
    /// Passes over the photos, for the detector and for the DMSM. A small set gets more
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = between(1, 1000))]
    pub epochs: usize,
    /// The precision at which a word counts as detected
    #[arg(long, value_name = "PRECISION", default_value_t = 0.5, value_parser = fraction)]
    pub threshold: f32,
    /// The most features that the language model keeps. Each takes about eight bytes
    #[arg(long, value_name = "N", default_value_t = 450_000, value_parser = between(1000, 1 << 28))]
    pub max_features: usize,
}

const DEFAULT_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

fn fraction(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or("must be from 0 to 1")
}

fn between(low: usize, high: usize) -> RangedU64ValueParser<usize> {
    (low as u64..=high as u64).into()
}
