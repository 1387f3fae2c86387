//! Captions paired with what the detector saw, as the language model learns from them.

use std::sync::Arc;

use edgecap::{
    detect::Evidence,
    generate::{Context, Prefix, Signals},
    text::Lexicon,
};
use edgecap_format::{Calibration, MAX_SENTENCE_WORDS, WordId};
use rayon::prelude::*;

use super::simulation::{Sample, Simulator};

/// A caption and its photo's evidence.
pub struct Sentence {
    /// Without the boundary.
    pub words: Vec<WordId>,
    /// Shared by the captions of a photo.
    pub evidence: Arc<Evidence>,
}

/// One token of a sentence, and all that the model may use to predict it.
pub(super) struct Event<'a> {
    pub previous: WordId,
    pub target: WordId,
    pub contexts: &'a [Context],
    pub signals: &'a Signals,
}

impl Sentence {
    /// Each token with the prefix before it, ending with the boundary unless the caption is too
    /// long for a prefix to hold.
    pub fn steps(&self, lexicon: &Lexicon) -> impl Iterator<Item = (Prefix, WordId)> {
        let tokens = self.words.iter().copied().chain([lexicon.boundary()]);
        tokens.take(MAX_SENTENCE_WORDS).scan(Prefix::default(), |prefix, token| {
            let next = prefix.followed_by(token, lexicon, &self.evidence);
            Some((std::mem::replace(prefix, next), token))
        })
    }

    pub(super) fn for_each_event(
        &self,
        lexicon: &Lexicon,
        signals: &mut Signals,
        mut visit: impl FnMut(Event),
    ) {
        let mut contexts = Vec::new();
        Context::of_photo(&self.evidence, |context| contexts.push(context));
        let of_photo = contexts.len();
        signals.set_photo(lexicon, &self.evidence);
        for (prefix, target) in self.steps(lexicon) {
            contexts.truncate(of_photo);
            Context::of_prefix(lexicon, &self.evidence, &prefix, |context| contexts.push(context));
            signals.set_prefix(lexicon, &self.evidence, &prefix);
            let previous = prefix.words().last().copied().unwrap_or(lexicon.boundary());
            visit(Event { previous, target, contexts: &contexts, signals });
        }
    }
}

/// A photo's logits from a detector that did not train on it, and its captions.
pub type HeldOut<'a> = (&'a [f32], Vec<Vec<WordId>>);

/// The probabilities that logits stand for.
pub fn probabilities(logits: &[f32]) -> Vec<f32> {
    logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect()
}

/// Pairs the captions of `photos` with real evidence, and `text_only` with simulated evidence.
pub fn build(
    lexicon: &Lexicon,
    calibration: &Calibration,
    photos: &[HeldOut],
    text_only: Vec<Vec<WordId>>,
    seed: u64,
) -> Vec<Sentence> {
    let observe = |logits: &[f32]| {
        let mut evidence = Evidence::default();
        evidence.observe(&probabilities(logits), lexicon, calibration);
        Arc::new(evidence)
    };
    let real = photos.par_iter().flat_map_iter(|(logits, captions)| {
        let evidence = observe(logits);
        captions
            .iter()
            .map(move |words| Sentence { words: words.clone(), evidence: evidence.clone() })
    });
    let mut sentences: Vec<_> = real.collect();
    if !text_only.is_empty() {
        let samples: Vec<Sample> = photos
            .iter()
            .flat_map(|(logits, captions)| captions.iter().map(move |words| (&words[..], *logits)))
            .collect();
        let simulator = Simulator::fit(&samples);
        sentences.par_extend(text_only.into_par_iter().enumerate().map(|(index, words)| {
            let mut rng = fastrand::Rng::with_seed(seed << 32 | index as u64);
            Sentence { evidence: observe(&simulator.simulate(&words, &mut rng)), words }
        }));
    }
    sentences
}
