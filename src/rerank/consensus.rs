//! How much each candidate agrees with the list as a whole.
//!
//! What many likely sentences say is more often true than what one of them adds.

use edgecap_format::WordId;
use rustc_hash::FxHashMap;

use crate::text::Lexicon;

const MAX_ORDER: usize = 4;

/// The mean cosine between a sentence's n-grams and each sentence's, as in CIDEr. Summing the
/// sentences first makes the cost linear in their number.
#[derive(Default)]
pub struct Consensus {
    totals: FxHashMap<u64, f32>,
    /// A sentence's index, one of its n-grams, and that n-gram's share of its unit vector.
    terms: Vec<(usize, u64, f32)>,
    agreements: Vec<f32>,
}

impl Consensus {
    pub fn measure<'a>(
        &mut self,
        lexicon: &Lexicon,
        sentences: impl ExactSizeIterator<Item = &'a [WordId]>,
    ) -> &[f32] {
        self.totals.clear();
        self.terms.clear();
        self.agreements.clear();
        self.agreements.resize(sentences.len(), 0.0);
        for (index, words) in sentences.enumerate() {
            for order in 1..=MAX_ORDER {
                let start = self.terms.len();
                self.terms.extend(words.windows(order).map(|ngram| {
                    let key = ngram.iter().fold(0, |key, &word| key << 16 | (u64::from(word) + 1));
                    (index, key, ngram.iter().map(|&word| lexicon.rarity(word)).sum())
                }));
                let squares: f32 = self.terms[start..].iter().map(|term| term.2 * term.2).sum();
                for (_, key, weight) in &mut self.terms[start..] {
                    *weight /= squares.sqrt().max(f32::EPSILON);
                    *self.totals.entry(*key).or_default() += *weight;
                }
            }
        }
        let scale = 1.0 / (self.agreements.len() * MAX_ORDER) as f32;
        for (index, key, weight) in &self.terms {
            self.agreements[*index] += scale * weight * self.totals[key];
        }
        &self.agreements
    }
}
