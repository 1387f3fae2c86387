//! Stage 3: choosing among the sentences, by a weighted sum of features that MERT tuned.

mod confidence;
mod consensus;
mod dmsm;
mod support;

use std::collections::BTreeMap;

pub use confidence::Assessor;
pub use dmsm::TextEncoder;
use edgecap_format::{Calibration, TextTower};

use self::consensus::Consensus;
use crate::{Error, detect::Evidence, generate::Candidate, text::Lexicon};

/// The names of the sentence features, as packs store them. The paper's come first.
pub const FEATURES: [&str; 26] = [
    "log_likelihood",
    "length",
    "log_likelihood_per_word",
    "log_rank",
    "mentions_0",
    "mentions_1",
    "mentions_2",
    "mentions_3",
    "mentions_4",
    "mentions_5",
    "mentions_6",
    "mentions_7",
    "mentions_8",
    "mentions_9",
    "mentions_10",
    "dmsm",
    "consensus",
    "detector_overlap",
    "word_log_probability_sum",
    "word_log_probability_min",
    "doubt",
    "absence",
    "log_absence",
    "anchor",
    "content_words",
    "omission",
];
/// How many of the [`FEATURES`] are the paper's.
pub const PAPER_FEATURES: usize = 16;
const MAX_MENTIONS: usize = 10;

/// One sentence's values of the [`FEATURES`].
pub type Features = [f32; FEATURES.len()];

/// A weight for each of the [`FEATURES`].
#[derive(Clone, Copy, Debug)]
pub struct Weights(pub Features);

impl Weights {
    /// From a pack's form.
    pub fn from_named(named: &BTreeMap<String, f32>) -> Result<Self, Error> {
        if let Some(name) = named.keys().find(|name| !FEATURES.contains(&name.as_str())) {
            let why = format!("the re-ranker has no feature {name:?}");
            return Err(edgecap_format::Error::Invalid(why).into());
        }
        Ok(Self(FEATURES.map(|name| named.get(name).copied().unwrap_or(0.0))))
    }

    /// To a pack's form.
    pub fn to_named(&self) -> BTreeMap<String, f32> {
        FEATURES.into_iter().map(String::from).zip(self.0).collect()
    }

    /// A sentence's score.
    pub fn score(&self, features: &Features) -> f32 {
        dot(&self.0, features)
    }

    /// The index of the best sentence: the first, if several tie.
    pub fn best(&self, sentences: &[Features]) -> Option<usize> {
        let scores = sentences.iter().map(|features| self.score(features)).enumerate();
        scores.min_by(|(_, a), (_, b)| b.total_cmp(a)).map(|(index, _)| index)
    }

    /// The indices of all the sentences, from the [`best`](Self::best) down.
    pub fn ranking(&self, sentences: &[Features]) -> Vec<usize> {
        let scores = Vec::from_iter(sentences.iter().map(|features| self.score(features)));
        let mut order = Vec::from_iter(0..scores.len());
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        order
    }
}

/// Measures candidates, with buffers that are kept from photo to photo.
pub struct Reranker {
    calibration: Calibration,
    encoder: TextEncoder,
    consensus: Consensus,
    features: Vec<Features>,
}

impl Reranker {
    /// Makes the buffers.
    pub fn new(tower: &TextTower, calibration: &Calibration) -> Self {
        Self {
            calibration: calibration.clone(),
            encoder: TextEncoder::new(tower),
            consensus: Consensus::default(),
            features: Vec::new(),
        }
    }

    /// The features of each candidate in an M-best list. `embedding` is the photo's DMSM vector.
    pub fn measure(
        &mut self,
        lexicon: &Lexicon,
        evidence: &Evidence,
        embedding: &[f32],
        candidates: &[Candidate],
    ) -> &[Features] {
        let sentences = candidates.iter().map(|candidate| candidate.sentence.words());
        let agreements = self.consensus.measure(lexicon, sentences);
        self.encoder.forget_words();
        self.features.clear();
        for (rank, (candidate, &agreement)) in (1_u16..).zip(candidates.iter().zip(agreements)) {
            let Candidate { sentence, log_likelihood } = candidate;
            let (words, length) = (sentence.words(), sentence.words().len() as f32);
            let likelihood =
                [*log_likelihood, length, log_likelihood / length, f32::from(rank).ln()];
            let mut mentions = [0.0; MAX_MENTIONS + 1];
            mentions[sentence.coverage().min(MAX_MENTIONS)] = 1.0;
            let similarities = [cosine(embedding, self.encoder.encode(lexicon, words)), agreement];
            let support = support::measure(lexicon, &self.calibration, evidence, sentence);

            let mut values =
                [&likelihood[..], &mentions, &similarities, &support].into_iter().flatten();
            self.features.push(std::array::from_fn(|_| *values.next().expect("one for each name")));
        }
        &self.features
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f32::EPSILON)
}
