//! The language model's weights while they are being learnt, and the gradient of one prediction.

use edgecap_format::{ANY_WORD, FeatureRows, LanguageModel, WordId};
use rustc_hash::FxHashMap;

use super::corpus::Event;

/// Adagrad's starting sum, which keeps a rare feature from leaping on its first gradient.
const DAMPING: f32 = 1.0;

/// A feature: a context's key, and a word.
pub type Feature = (u64, WordId);

/// A language model in f32, with Adagrad's state.
#[derive(Clone, Default)]
pub struct Learner {
    pub(super) rows: FeatureRows,
    pub(super) parameters: Vec<Parameter>,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub weight: f32,
    pub squared_gradients: f32,
}

impl Parameter {
    pub fn descend(&mut self, gradient: f32, learning_rate: f32) {
        self.squared_gradients += gradient * gradient;
        self.weight -= learning_rate * gradient / self.squared_gradients.sqrt();
    }

    /// About how much the loss would rise without it, since squared gradients estimate curvature.
    fn saliency(self) -> f32 {
        self.weight * self.weight * (self.squared_gradients - DAMPING)
    }
}

impl Learner {
    /// Adds features that it does not have, at zero.
    pub(super) fn add(&mut self, features: impl Iterator<Item = Feature>) {
        let fresh = features.map(|f| (f, Parameter { weight: 0.0, squared_gradients: DAMPING }));
        *self = Self::of(self.entries().chain(fresh).collect());
    }

    /// Keeps the features that matter most.
    pub(super) fn prune(&mut self, max_features: usize) {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_by(|(_, a), (_, b)| b.saliency().total_cmp(&a.saliency()));
        *self = Self::of(entries.into_iter().take(max_features).collect());
    }

    /// The model as a pack holds it.
    pub fn to_model(&self, followers: &FeatureRows) -> LanguageModel {
        let weights = self.parameters.iter().map(|parameter| parameter.weight);
        let scale = weights.clone().map(f32::abs).fold(1.0, f32::max) / f32::from(i16::MAX);
        let weights = weights.map(|weight| (weight / scale).round() as i16).collect();
        LanguageModel { rows: self.rows.clone(), weights, scale, followers: followers.clone() }
    }

    fn entries(&self) -> impl Iterator<Item = (Feature, Parameter)> {
        self.rows.features().zip(self.parameters.iter().copied())
    }

    fn of(entries: FxHashMap<Feature, Parameter>) -> Self {
        let rows = FeatureRows::new(entries.keys().copied().collect());
        Self { parameters: rows.features().map(|feature| entries[&feature]).collect(), rows }
    }
}

/// The few words that a prediction is weighed on, and the features that fire for them.
#[derive(Default)]
pub(super) struct LineUp {
    pub suspects: Vec<Suspect>,
    /// Those of one feature are together.
    firings: Vec<Firing>,
}

/// A distinct word of the line-up.
pub(super) struct Suspect {
    pub word: WordId,
    /// Its score, or the loss's derivative by that score.
    pub value: f32,
}

struct Firing {
    feature: usize,
    suspect: usize,
    signal: f32,
}

impl LineUp {
    pub fn find_firings(&mut self, rows: &FeatureRows, event: &Event) {
        self.firings.clear();
        for context in event.contexts {
            let row = rows.row(context.key);
            if row.is_empty() {
                continue;
            }
            let (words, signal) =
                (&rows.words[row.clone()], event.signals.of(context.template.signal()));
            let suspects = self.suspects.iter().enumerate();
            let suspects = suspects.map(|(index, s)| (index, s.word, signal[usize::from(s.word)]));
            let suspects = suspects.filter(|&(_, _, signal)| signal != 0.0);
            self.firings.extend(suspects.clone().filter_map(|(suspect, word, signal)| {
                let feature = row.start + words.binary_search(&word).ok()?;
                Some(Firing { feature, suspect, signal })
            }));
            if words.last() == Some(&ANY_WORD) {
                let feature = row.end - 1;
                self.firings.extend(suspects.map(|(suspect, _, signal)| Firing {
                    feature,
                    suspect,
                    signal,
                }));
            }
        }
    }

    /// Adds the model's score to each suspect's value.
    pub fn add_scores(&mut self, parameters: &[Parameter]) {
        for Firing { feature, suspect, signal } in &self.firings {
            self.suspects[*suspect].value += signal * parameters[*feature].weight;
        }
    }

    /// Each firing feature with the derivative by its weight, from the suspects' derivatives.
    pub fn gradients(&self) -> impl Iterator<Item = (usize, f32)> {
        self.firings.chunk_by(|a, b| a.feature == b.feature).map(|firings| {
            let terms = firings.iter().map(|f| f.signal * self.suspects[f.suspect].value);
            (firings[0].feature, terms.sum())
        })
    }
}
