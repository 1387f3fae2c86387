//! The language model's index: a hash table from a context to the words that have a weight in it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Error, Tensor, TensorVisitor, WordId, error::require};

/// Stands for every word, in a weight that they all share. It sorts last in its row.
pub const ANY_WORD: WordId = WordId::MAX;
const EMPTY: u64 = 0;

/// Numbers the features, which are pairs of a context and a word, so that those of one context
/// are adjacent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureRows {
    keys: Tensor<u64>,
    starts: Tensor<u32>,
    /// The word of each feature, rising within a row.
    pub words: Tensor<WordId>,
}

impl Default for FeatureRows {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl FeatureRows {
    /// Indexes distinct `(context key, word)` pairs. No key may be zero.
    pub fn new(mut features: Vec<(u64, WordId)>) -> Self {
        features.sort_unstable();
        let rows: Vec<_> = features.chunk_by(|a, b| a.0 == b.0).collect();
        let mut keys = vec![EMPTY; rows.len() * 4 / 3 + 1];
        let mut slots = vec![&features[..0]; keys.len()];
        for row in rows {
            let slot = probe(&keys, row[0].0);
            (keys[slot], slots[slot]) = (row[0].0, row);
        }
        let (mut starts, mut words) = (vec![0], Vec::with_capacity(features.len()));
        for row in slots {
            words.extend(row.iter().map(|&(_, word)| word));
            starts.push(words.len() as u32);
        }
        Self { keys: keys.into(), starts: starts.into(), words: words.into() }
    }

    /// The features of a context: none, if training never saw it.
    #[inline]
    pub fn row(&self, key: u64) -> Range<usize> {
        let slot = probe(&self.keys, key);
        self.starts[slot] as usize..self.starts[slot + 1] as usize
    }

    /// Every `(context key, word)`, in the order that numbers them.
    pub fn features(&self) -> impl Iterator<Item = (u64, WordId)> {
        self.keys.iter().zip(self.starts.windows(2)).flat_map(|(&key, row)| {
            self.words[row[0] as usize..row[1] as usize].iter().map(move |&word| (key, word))
        })
    }

    pub(crate) fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        visitor.visit(&mut self.keys)?;
        visitor.visit(&mut self.starts)?;
        visitor.visit(&mut self.words)
    }

    pub(crate) fn validate(&self, tokens: usize) -> Result<(), Error> {
        require!(self.keys.contains(&EMPTY), "the table of contexts has no empty slot");
        require!(
            self.starts.len() == self.keys.len() + 1
                && self.starts.is_sorted()
                && self.starts[self.keys.len()] as usize == self.words.len(),
            "the language model's rows do not tile its features"
        );
        // Adding one wraps `ANY_WORD` to zero, which leaves a plain maximum that vectorises.
        let highest = self.words.iter().fold(0, |highest, word| word.wrapping_add(1).max(highest));
        require!(usize::from(highest) <= tokens, "a feature names a word outside the vocabulary");
        Ok(())
    }
}

/// The slot that holds `key`, or the empty one where it would go.
#[inline]
fn probe(keys: &[u64], key: u64) -> usize {
    let hash = (key ^ (key >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let mut slot = ((hash * keys.len() as u64) >> 32) as usize;
    while keys[slot] != key && keys[slot] != EMPTY {
        slot = if slot + 1 == keys.len() { 0 } else { slot + 1 };
    }
    slot
}
