//! The lines that `--json` prints.

use std::{borrow::Cow, io::Write, time::Duration};

use edgecap::{Rectangle, Timings};
use serde::Serialize;

#[derive(Serialize)]
pub struct Description<'a> {
    pub path: Cow<'a, str>,
    pub status: &'a str,
    pub text: &'a str,
    pub caption: Option<&'a str>,
    /// Null with no caption, or for a pack that has no model of its confidence.
    pub confidence: Option<f64>,
    pub reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternatives: Option<Vec<&'a str>>,
    pub words: Vec<Word<'a>>,
    pub model: &'a str,
    pub device: &'a str,
    pub ms: Milliseconds,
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
pub struct Milliseconds {
    decode: f64,
    detect: f64,
    generate: f64,
    rerank: f64,
    total: f64,
}

impl Milliseconds {
    pub fn new(decode: Duration, stages: Timings, total: Duration) -> Self {
        let [decode, detect, generate, rerank, total] =
            [decode, stages.detect, stages.generate, stages.rerank, total]
                .map(|duration| round(duration.as_secs_f64() * 1000.0, 2));
        Self { decode, detect, generate, rerank, total }
    }
}

pub fn write_line(out: &mut impl Write, line: &impl Serialize) -> std::io::Result<()> {
    writeln!(out, "{}", serde_json::to_string(line)?)
}

pub fn round(value: f64, places: i32) -> f64 {
    let scale = 10_f64.powi(places);
    (value * scale).round() / scale
}
