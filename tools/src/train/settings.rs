//! The trainer's command line.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};
use edgecap_format::{MAX_VOCABULARY, Search};

use super::{SEARCH, dataset::MIN_PHOTOS};
use crate::convert::Backbone;

/// Trains a captioner from captions and their photos, and writes it as a pack.
///
/// After an interruption, the same command carries on where it stopped.
#[derive(Debug, Parser)]
#[command(name = "edgecap-train", version)]
pub struct Settings {
    /// Captions, as COCO's JSON, CSV, TSV or JSON Lines. Repeat it, each time with --photos, to join several sets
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
    /// Lines such as "dog, NN", to score the detector on them for each part of speech
    #[arg(long, value_name = "FILE")]
    pub parts_of_speech: Option<PathBuf>,
    /// Pictures to learn to decline, in subfolders named after the reasons, such as blurred/
    #[arg(long, value_name = "FOLDER")]
    pub kinds: Option<PathBuf>,
    /// Train the networks on only this many photos, chosen to cover the most words
    #[arg(long, value_name = "N", value_parser = between(MIN_PHOTOS, usize::MAX))]
    pub max_photos: Option<usize>,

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

    /// Keep the detector of this pack, as from edgecap-convert --vocabulary, and train all the rest
    #[arg(long, value_name = "FILE.ecap")]
    #[arg(conflicts_with_all = ["backbone", "fine_tune", "teacher", "kinds", "input_size", "detector_words"])]
    pub detector: Option<PathBuf>,
    /// The pretrained network under the detector
    #[arg(long, value_enum, default_value = "mobilenet")]
    pub backbone: Backbone,
    /// First train the backbone too, end to end, for this many passes over the photos
    #[arg(long, value_name = "EPOCHS", default_value_t = 0, value_parser = between(0, 1000))]
    pub fine_tune: usize,
    /// Learn from a better model too: the scores.pt of its run on the same captions
    #[arg(long, value_name = "FILE")]
    pub teacher: Option<PathBuf>,
    /// Leave out parts of the method, to see what they are worth
    #[arg(long, value_name = "PART,...", value_enum, value_delimiter = ',')]
    pub without: Vec<Part>,

    /// How many of the commonest words the detector learns
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = between(1, 5000))]
    pub detector_words: usize,
    /// How many the language model knows
    #[arg(long, value_name = "N", default_value_t = 1500)]
    #[arg(value_parser = between(1, MAX_VOCABULARY))]
    pub vocabulary_words: usize,
    /// The side of the network's square input [default: 320 for mobilenet, 224 for siglip, 565 for vgg16]
    #[arg(long, value_name = "PIXELS", value_parser = between(96, 1024))]
    input_size: Option<usize>,
    /// Passes over the photos, for the detector and for the DMSM. A small set gets more
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = between(1, 1000))]
    pub epochs: usize,
    /// The precision at which a word counts as detected
    #[arg(long, value_name = "PRECISION", default_value_t = 0.5, value_parser = up_to(1.0))]
    pub threshold: f32,
    /// The most features that the language model keeps. Each takes about nine bytes
    #[arg(long, value_name = "N", default_value_t = 250_000, value_parser = between(1000, 1 << 28))]
    pub max_features: usize,
    /// The width of the search. It lists three times as many sentences
    #[arg(long, value_name = "N", default_value_t = SEARCH.beam, value_parser = between(1, 1000))]
    beam: usize,
    /// How much CIDEr the re-ranker gives up to avoid naming something absent
    #[arg(long, value_name = "CIDER", default_value_t = 2.0, value_parser = up_to(100.0))]
    pub caution: f32,
    /// The confidence below which a caption is hedged
    #[arg(long, value_name = "CONFIDENCE", default_value_t = 0.8, value_parser = up_to(1.0))]
    pub sure: f32,
}

/// A part of the method that can be left out.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, ValueEnum)]
pub enum Part {
    /// All that the language model and the re-ranker have beyond the paper, but the cure for echoes
    Extensions,
    /// The DMSM's say in re-ranking
    Dmsm,
    /// The language model's use of the detector's scores. It takes the extensions with it
    Score,
    /// All use of the detector. It takes the three above with it
    Detections,
    /// Noisy-OR over regions, which leaves a classifier of the whole picture
    Regions,
}

impl Settings {
    /// Whether a part of the method is in use.
    pub fn has(&self, part: Part) -> bool {
        let needs = match part {
            Part::Extensions => self.has(Part::Score),
            Part::Score | Part::Dmsm => self.has(Part::Detections),
            Part::Detections | Part::Regions => true,
        };
        needs && !self.without.contains(&part)
    }

    /// The search that the pack gets.
    pub fn search(&self) -> Search {
        // A coverage target pushes in words that fit nowhere. The extensions weigh omissions instead.
        let coverage_target = if self.has(Part::Extensions) { 0 } else { SEARCH.coverage_target };
        Search { beam: self.beam, candidates: 3 * self.beam, coverage_target, ..SEARCH }
    }

    /// The side of the input, if the backbone can take it.
    pub fn input_size(&self) -> Result<usize> {
        let usual = match self.backbone {
            Backbone::Mobilenet => 320,
            Backbone::Siglip => 224,
            Backbone::Vgg16 => 565,
        };
        let size = self.input_size.unwrap_or(usual);
        ensure!(
            self.backbone != Backbone::Siglip || size == usual,
            "siglip takes only --input-size {usual}"
        );
        ensure!(
            self.backbone != Backbone::Vgg16 || size >= 224,
            "vgg16 needs an --input-size of 224 or more"
        );
        Ok(size)
    }
}

const DEFAULT_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

fn up_to(high: f32) -> impl Fn(&str) -> Result<f32, String> + Clone {
    move |text| {
        let value = text.parse().ok().filter(|value| (0.0..=high).contains(value));
        value.ok_or_else(|| format!("must be from 0 to {high}"))
    }
}

fn between(low: usize, high: usize) -> RangedU64ValueParser<usize> {
    (low as u64..=high as u64).into()
}
