//! The lines that `--json` prints.

use std::{borrow::Cow, io::Write, time::Duration};

use edgecap::{Error, Rectangle, Status, Timings};
use edgecap_tools::report::escape_with;
use serde::Serialize;

use crate::outcome::Outcome;

#[derive(Serialize)]
pub struct Described<'a> {
    pub path: Cow<'a, str>,
    #[serde(flatten)]
    pub line: Description<'a>,
}

#[derive(Serialize)]
pub struct Watched<'a> {
    /// Seconds into the stream.
    pub time: f64,
    #[serde(flatten)]
    pub line: Description<'a>,
}

#[derive(Serialize)]
pub struct Description<'a> {
    status: &'a str,
    text: Cow<'a, str>,
    caption: Option<&'a str>,
    /// Null with no caption, or for a pack that has no model of its confidence.
    confidence: Option<f64>,
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alternatives: Option<Vec<&'a str>>,
    words: Vec<Word<'a>>,
    model: &'a str,
    device: String,
    ms: Milliseconds,
}

impl<'a> Description<'a> {
    pub fn new(outcome: &'a Outcome, model: &'a str, lists_alternatives: bool) -> Self {
        let Outcome { ref result, device, decode, total } = *outcome;
        let (status, reason) = match result.as_ref().map(|description| description.status) {
            Ok(Status::Declined(reason)) => ("declined", Some(reason.code())),
            Ok(Status::Unsure) => ("unsure", None),
            Ok(_) => ("described", None),
            Err(error) => ("error", Some(error_code(error))),
        };
        let source = result.as_ref().ok();
        let others = source.into_iter().flat_map(|source| &source.alternatives);
        Self {
            status,
            text: result
                .as_ref()
                .map_or_else(|e| format!("{e:#}").into(), |d| d.text.as_str().into()),
            caption: source.and_then(|source| source.caption.as_deref()),
            confidence: source.and_then(|source| Some(round(source.confidence?.into(), 3))),
            reason,
            alternatives: lists_alternatives.then(|| others.map(|other| &*other.text).collect()),
            words: source.iter().flat_map(|source| &source.words).map(Into::into).collect(),
            model,
            device: device.to_string(),
            ms: Milliseconds::new(decode, source.map_or_default(|s| s.timings), total),
        }
    }
}

fn error_code(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref() {
        Some(Error::Io(_)) | None => "unreadable",
        Some(Error::UnknownFormat) => "unknown_format",
        Some(Error::NoLibheif { .. }) => "needs_libheif",
        Some(Error::Decode(_) | Error::Frame(_)) => "undecodable",
        Some(Error::TooManyPixels { .. } | Error::TooManyBytes { .. } | Error::TooLong { .. }) => {
            "too_many_pixels"
        }
        Some(Error::OutOfMemory { .. }) => "out_of_memory",
        Some(Error::EmptyRegion { .. }) => "empty_region",
        Some(_) => "engine_failed",
    }
}

#[derive(Serialize)]
pub struct Words<'a> {
    pub path: Cow<'a, str>,
    pub words: Vec<Word<'a>>,
}

#[derive(Serialize)]
pub struct Word<'a> {
    word: &'a str,
    probability: f64,
    precision: f64,
    r#box: [f64; 4],
}

impl<'a> From<&'a edgecap::Word> for Word<'a> {
    fn from(word: &'a edgecap::Word) -> Self {
        let Rectangle { x, y, width, height } = word.heatmap.bounds();
        Self {
            word: &word.word,
            probability: round(word.probability.into(), 5),
            precision: round(word.precision.into(), 3),
            r#box: [x, y, width, height].map(|fraction| round(fraction.into(), 3)),
        }
    }
}

#[derive(Serialize)]
struct Milliseconds {
    decode: f64,
    detect: f64,
    generate: f64,
    rerank: f64,
    total: f64,
}

impl Milliseconds {
    fn new(decode: Duration, stages: Timings, total: Duration) -> Self {
        let [decode, detect, generate, rerank, total] =
            [decode, stages.detect, stages.generate, stages.rerank, total]
                .map(|duration| round(duration.as_secs_f64() * 1000.0, 2));
        Self { decode, detect, generate, rerank, total }
    }
}

pub fn write_line(out: &mut impl Write, line: &impl Serialize) -> std::io::Result<()> {
    // JSON allows these in a string, but some readers would end the line at them.
    let escape = |c: char| format!("\\u{:04x}", u32::from(c));
    writeln!(out, "{}", escape_with(&serde_json::to_string(line)?, escape))
}

pub fn round(value: f64, places: i32) -> f64 {
    let scale = 10_f64.powi(places);
    (value * scale).round() / scale
}
