//! The distribution of the next word.

use edgecap_format::{ANY_WORD, LanguageModel, WordId};

use super::{Context, Prefix, Signal, Signals};
use crate::{
    detect::Evidence,
    kernels::{InstructionSet, rows},
    text::Lexicon,
};

/// Evaluates the language model exactly, over the whole vocabulary.
pub struct Predictor {
    model: LanguageModel,
    set: InstructionSet,
    signals: Signals,
    /// The part of each token's score that every prefix of the photo shares.
    photo_scores: Vec<f32>,
    scores: Vec<f32>,
    contexts: Vec<Context>,
}

/// The next token's distribution: its log probability is its score less the normaliser.
pub struct Prediction<'a> {
    pub(super) scores: &'a [f32],
    pub(super) normaliser: f32,
    pub(super) signals: &'a Signals,
}

impl Prediction<'_> {
    /// The natural logarithm of a token's probability.
    pub fn log_probability(&self, token: WordId) -> f32 {
        self.scores[usize::from(token)] - self.normaliser
    }
}

impl Predictor {
    /// Makes the buffers for a model and the vocabulary that it was trained with.
    pub fn new(model: &LanguageModel, lexicon: &Lexicon) -> Self {
        let signals = Signals::new(lexicon);
        let scores = signals.of(Signal::Always).to_vec();
        Self {
            model: model.clone(),
            set: InstructionSet::best(),
            signals,
            photo_scores: scores.clone(),
            scores,
            contexts: Vec::new(),
        }
    }

    /// Moves on to a photo.
    pub fn set_photo(&mut self, lexicon: &Lexicon, evidence: &Evidence) {
        self.signals.set_photo(lexicon, evidence);
        let (tokens, padding) = self.scores.split_at_mut(lexicon.tokens());
        tokens.fill(0.0);
        padding.fill(f32::MIN);
        Context::of_photo(evidence, |context| self.contexts.push(context));
        self.add_contexts();
        self.photo_scores.copy_from_slice(&self.scores);
    }

    /// What follows `prefix`, for the evidence of the last [`set_photo`](Self::set_photo).
    pub fn predict(
        &mut self,
        lexicon: &Lexicon,
        evidence: &Evidence,
        prefix: &Prefix,
    ) -> Prediction<'_> {
        self.signals.set_prefix(lexicon, evidence, prefix);
        self.scores.copy_from_slice(&self.photo_scores);
        Context::of_prefix(lexicon, evidence, prefix, |context| self.contexts.push(context));
        self.add_contexts();
        let normaliser = rows::log_sum_exp(self.set, &self.scores);
        Prediction { scores: &self.scores, normaliser, signals: &self.signals }
    }

    fn add_contexts(&mut self) {
        let Self { model, signals, scores, .. } = self;
        let (all_words, all_weights) = (&*model.rows.words, &*model.weights);
        let weigh = |weight: i16| f32::from(weight) * model.scale;
        for context in self.contexts.drain(..) {
            let row = model.rows.row(context.key);
            let (mut words, weights) = (&all_words[row.clone()], &all_weights[row]);
            let mut shared = 0.0;
            if let [own @ .., ANY_WORD] = words {
                (words, shared) = (own, weigh(weights[own.len()]));
            }
            let signal = context.template.signal();
            let values = signals.of(signal);
            if let Some(support) = signals.support(signal) {
                for word in support {
                    let own = words.binary_search(word).map_or(0.0, |index| weigh(weights[index]));
                    scores[usize::from(*word)] += (own + shared) * values[usize::from(*word)];
                }
                continue;
            }
            for (&word, &weight) in words.iter().zip(weights) {
                let (score, value) =
                    (scores.get_mut(usize::from(word)), values.get(usize::from(word)));
                if let (Some(score), Some(value)) = (score, value) {
                    *score += weigh(weight) * value;
                }
            }
            if shared != 0.0 {
                rows::add_scaled(self.set, shared, values, scores);
            }
        }
    }
}
