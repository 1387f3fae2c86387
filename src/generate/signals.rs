//! The factors that depend on the word being predicted.

use edgecap_format::{LANES, WordId};

use super::Prefix;
use crate::{detect::Evidence, text::Lexicon};

/// What a feature's weight is multiplied by, for a candidate word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// 1.
    Always,
    /// How much likelier the detector finds the word here than in the average photo, as a
    /// logarithm over four. 0 for a word that it does not score.
    Lift,
    /// 1 for a detection that is not used up, or else 0.
    Remaining,
    /// The logarithm of the detector's probability for such a word, or else 0.
    Score,
    /// 1 for a word that is used up, or else 0.
    Said,
}

/// Every [`Signal`] of every token, for one photo and one prefix.
pub struct Signals {
    /// `[signal][token]`, each padded to whole vectors.
    values: [Vec<f32>; 5],
    remaining: Vec<WordId>,
    said: Vec<WordId>,
}

impl Signals {
    /// Room for a vocabulary's tokens.
    pub fn new(lexicon: &Lexicon) -> Self {
        let mut values =
            std::array::from_fn(|_| vec![0.0; lexicon.tokens().next_multiple_of(LANES)]);
        values[Signal::Always as usize].fill(1.0);
        Self { values, remaining: Vec::new(), said: Vec::new() }
    }

    /// Sets the signals that depend on the photo alone.
    pub fn set_photo(&mut self, lexicon: &Lexicon, evidence: &Evidence) {
        let logs = evidence.log_probabilities.iter().zip(lexicon.log_priors.iter());
        for (lift, (here, on_average)) in self.values[Signal::Lift as usize].iter_mut().zip(logs) {
            // A quarter brings it near the size of the others, so one learning rate suits all.
            *lift = (here - on_average) / 4.0;
        }
    }

    /// Sets the other signals.
    pub fn set_prefix(&mut self, lexicon: &Lexicon, evidence: &Evidence, prefix: &Prefix) {
        let [_, _, remaining, score, said] = &mut self.values;
        for word in self.remaining.drain(..).chain(self.said.drain(..)).map(usize::from) {
            (remaining[word], score[word], said[word]) = (0.0, 0.0, 0.0);
        }
        self.remaining.extend(prefix.remaining(evidence));
        for word in self.remaining.iter().copied().map(usize::from) {
            (remaining[word], score[word]) = (1.0, evidence.log_probabilities[word]);
        }
        for word in prefix.words().iter().flat_map(|&word| lexicon.used_up_by(word)) {
            if std::mem::replace(&mut said[usize::from(word)], 1.0) == 0.0 {
                self.said.push(word);
            }
        }
    }

    /// One signal, by token.
    pub fn of(&self, signal: Signal) -> &[f32] {
        &self.values[signal as usize]
    }

    /// For a signal that is zero nearly everywhere, the tokens where it may not be.
    pub fn support(&self, signal: Signal) -> Option<&[WordId]> {
        match signal {
            Signal::Always | Signal::Lift => None,
            Signal::Remaining | Signal::Score => Some(&self.remaining),
            Signal::Said => Some(&self.said),
        }
    }
}
