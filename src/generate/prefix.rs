//! The state that the language model conditions on.

use edgecap_format::{MAX_SENTENCE_WORDS, WordId};

use crate::{detect::Evidence, text::Lexicon};

/// The start of a sentence, and the detections that it has yet to mention.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq)]
pub struct Prefix {
    words: [WordId; MAX_SENTENCE_WORDS],
    length: u8,
    /// One bit for each of the evidence's detections.
    used: u32,
}

impl Prefix {
    /// The words so far.
    pub fn words(&self) -> &[WordId] {
        &self.words[..usize::from(self.length)]
    }

    /// The last three words, with the boundary for those before the start.
    pub fn history(&self, lexicon: &Lexicon) -> [WordId; 3] {
        let back = |steps| self.words().iter().nth_back(steps).copied();
        [2, 1, 0].map(|steps| back(steps).unwrap_or(lexicon.boundary()))
    }

    /// This prefix with one more word. Its plurals and synonyms count as mentioned too, or the
    /// model would be pushed to write "a plane in front of an airplane".
    ///
    /// # Panics
    /// If the prefix already has [`MAX_SENTENCE_WORDS`].
    pub fn followed_by(mut self, word: WordId, lexicon: &Lexicon, evidence: &Evidence) -> Self {
        self.words[usize::from(self.length)] = word;
        self.length += 1;
        for used in lexicon.used_up_by(word) {
            if let Some(index) = evidence.detections.iter().position(|&found| found == used) {
                self.used |= 1 << index;
            }
        }
        self
    }

    /// The detections that are not used up, likeliest first.
    pub fn remaining(&self, evidence: &Evidence) -> impl Iterator<Item = WordId> {
        let is_left = |&(index, _): &(usize, WordId)| self.used & (1 << index) == 0;
        evidence.detections.iter().copied().enumerate().filter(is_left).map(|(_, word)| word)
    }

    /// How many detections are used up.
    pub fn coverage(&self) -> usize {
        self.used.count_ones() as usize
    }
}
