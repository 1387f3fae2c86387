//! How well the detector ranks photos for each word, by the protocol of the paper's detector.
//!
//! Each caption of a photo is left out in turn, and the word counts as true if another caption has
//! it. A person can be scored in the same way, with the caption that was left out.

use std::path::Path;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// A photo, for one word.
#[derive(Clone, Copy)]
pub struct Judgement {
    /// The detector's.
    pub score: f32,
    /// How many captions use the word.
    pub uses: usize,
    /// How many the photo has.
    pub captions: usize,
}

impl Judgement {
    /// The share of the turns in which the word counts as true.
    fn truth(self) -> f64 {
        match self.uses {
            1 if self.captions > 1 => 1.0 - 1.0 / self.captions as f64,
            uses => uses.min(1) as f64,
        }
    }
}

/// For one word, or the mean over several.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct WordScores {
    /// How many words these are the means of.
    pub words: usize,
    /// The area under the envelope of precision against recall.
    pub average_precision: f64,
    /// Precision where recall first reaches that of one person's caption.
    pub precision_at_human_recall: f64,
}

impl WordScores {
    /// `None` for a word that no caption uses.
    pub fn measure(mut photos: Vec<Judgement>) -> Option<Self> {
        // A photo counts as true once for each caption that uses the word, as in the reference.
        let hit = |photo: &Judgement| match photo.captions {
            1 => photo.uses as f64,
            captions => (photo.uses * (captions - 1)) as f64 / captions as f64,
        };
        let all_hits: f64 = photos.iter().map(hit).sum();
        if all_hits == 0.0 {
            return None;
        }
        let agreed = |p: &Judgement| (p.uses * p.uses.saturating_sub(1)) as f64 / p.captions as f64;
        let human_recall = photos.iter().map(agreed).sum::<f64>() / all_hits;

        photos.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (mut hits, mut misses, mut curve) = (0.0, 0.0, Vec::new());
        for ties in photos.chunk_by(|a, b| a.score == b.score) {
            let gain: f64 = ties.iter().map(hit).sum();
            hits += gain;
            misses += ties.iter().map(|photo| 1.0 - photo.truth()).sum::<f64>();
            curve.push((gain / all_hits, hits / all_hits, hits / (hits + misses)));
        }
        let (mut envelope, mut area, mut at_human_recall) = (0.0, 0.0, 0.0);
        for &(step, recall, precision) in curve.iter().rev() {
            envelope = f64::max(envelope, precision);
            area += step * envelope;
            if recall >= human_recall - 1e-9 {
                at_human_recall = precision;
            }
        }
        Some(Self { words: 1, average_precision: area, precision_at_human_recall: at_human_recall })
    }

    /// The means over a class of words, which is not empty.
    pub fn mean(words: &[Self]) -> Self {
        let mean =
            |score: fn(&Self) -> f64| words.iter().map(score).sum::<f64>() / words.len() as f64;
        Self {
            words: words.len(),
            average_precision: mean(|word| word.average_precision),
            precision_at_human_recall: mean(|word| word.precision_at_human_recall),
        }
    }
}

/// Each word's class, such as `NN`.
pub type PartsOfSpeech = FxHashMap<String, String>;

/// Reads lines of a word and its part of speech, as `dog, NN`. Further fields are passed over.
pub fn read_parts_of_speech(path: Option<&Path>) -> Result<PartsOfSpeech> {
    let Some(path) = path else { return Ok(PartsOfSpeech::default()) };
    let name = || path.display().to_string();
    let text = crate::files::read_text(path)?;
    let lines = (1..).zip(text.lines());
    let entry = |(number, line): (usize, &str)| {
        let mut fields = line.split([',', ';', '\t', ' ', '"']).filter(|field| !field.is_empty());
        let word = fields.next()?.to_lowercase();
        let tag = fields.next().with_context(|| format!("line {number} has no part of speech"));
        Some(tag.map(|tag| (word, tag.into())))
    };
    lines.filter_map(entry).collect::<Result<_>>().with_context(name)
}
