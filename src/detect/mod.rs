//! Stage 1: which words a photo shows, and where.
//!
//! The pack's network gives each word a logit in each region, and joins those by noisy-OR into the
//! probability that a caption would use the word. This module takes it from there.

mod calibration;
mod regions;

pub use calibration::{absence, between_knots, precision};
use edgecap_format::{Calibration, WordId};
pub use regions::{Heatmap, Rectangle};

use crate::text::Lexicon;

/// A word that the detector scored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Word {
    /// In lowercase.
    pub word: String,
    /// The chance that a person who captions the photo uses the word.
    pub probability: f32,
    /// Of held-out photos that scored about this, the share with the word in any caption.
    pub precision: f32,
    /// Whether the sentence is steered towards using it.
    pub is_detected: bool,
    /// How strongly each region shows it.
    pub heatmap: Heatmap,
}

/// What the language stages know of a photo.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// For each detectable word.
    pub log_probabilities: Vec<f32>,
    /// The content words that are precise enough, likeliest first.
    pub detections: Vec<WordId>,
}

impl Evidence {
    /// Differences below this probability are noise, and their logarithms would swamp the rest.
    pub const MIN_PROBABILITY: f32 = 1e-5;

    /// The probabilities of a word and its synonyms, added up.
    pub fn by_any_name(&self, lexicon: &Lexicon, word: WordId) -> f32 {
        let names = lexicon.synonyms(word).iter();
        names
            .filter_map(|&name| self.log_probabilities.get(usize::from(name)))
            .map(|p| p.exp())
            .sum()
    }

    /// Replaces the evidence with that of another photo.
    pub fn observe(&mut self, probabilities: &[f32], lexicon: &Lexicon, calibration: &Calibration) {
        self.log_probabilities.clear();
        self.log_probabilities
            .extend(probabilities.iter().map(|p| p.max(Self::MIN_PROBABILITY).ln()));

        let probability = |word: WordId| probabilities[usize::from(word)];
        let likeliest_first =
            |&a: &WordId, &b: &WordId| probability(b).total_cmp(&probability(a)).then(a.cmp(&b));
        let content = (0..probabilities.len() as WordId).filter(|&word| lexicon.is_content(word));
        let is_precise = |&word: &WordId| {
            precision(calibration, word, probability(word)) >= calibration.threshold
        };
        self.detections.clear();
        self.detections.extend(content.clone().filter(is_precise));
        while self.detections.len() < calibration.min_detections {
            let others = content.clone().filter(|word| !self.detections.contains(word));
            let Some(next) = others.min_by(likeliest_first) else { break };
            self.detections.push(next);
        }
        self.detections.sort_unstable_by(likeliest_first);
        self.detections.truncate(calibration.max_detections);
    }
}
