//! The DMSM's text tower. Its image tower is part of the pack's network.

use edgecap_format::{TextTower, WordId};
use rustc_hash::FxHashMap;

use crate::{
    kernels::{InstructionSet, rows},
    text::{Lexicon, letter_trigrams},
};

/// Maps sentences into the space of the photos' DMSM vectors.
pub struct TextEncoder {
    tower: TextTower,
    set: InstructionSet,
    /// What a word adds to the convolution at each place in the window. Candidates share most of
    /// their words, so each is worked out once. The first entry is zeros, for the padding.
    responses: Vec<f32>,
    response_starts: FxHashMap<WordId, usize>,
    hidden: Vec<f32>,
    output: Vec<f32>,
}

impl TextEncoder {
    /// Makes the buffers.
    pub fn new(tower: &TextTower) -> Self {
        Self {
            tower: tower.clone(),
            set: InstructionSet::best(),
            responses: vec![0.0; TextTower::WINDOW * tower.convolution_bias.len()],
            response_starts: FxHashMap::default(),
            hidden: tower.convolution_bias.to_vec(),
            output: tower.projection_bias.to_vec(),
        }
    }

    /// Empties the cache of words, so that it does not grow from photo to photo.
    pub fn forget_words(&mut self) {
        self.responses.truncate(TextTower::WINDOW * self.hidden.len());
        self.response_starts.clear();
    }

    /// The vector of a sentence, which has at least one word.
    pub fn encode(&mut self, lexicon: &Lexicon, words: &[WordId]) -> &[f32] {
        let width = self.hidden.len();
        self.hidden.fill(f32::MIN);
        let mut window = [0, 0, self.response(lexicon, words[0])];
        for index in 1..=words.len() {
            let next = words.get(index).map_or(0, |&word| self.response(lexicon, word));
            window = [window[1], window[2], next];
            let terms =
                [0, 1, 2].map(|place| &self.responses[window[place] + place * width..][..width]);
            rows::max_of_sums(self.set, terms, &mut self.hidden);
        }
        // The bias and tanh keep order, so they can wait until after the maximum.
        rows::add_scaled(self.set, 1.0, &self.tower.convolution_bias, &mut self.hidden);
        rows::tanh(self.set, &mut self.hidden);
        self.output.copy_from_slice(&self.tower.projection_bias);
        rows::add_product(self.set, &self.hidden, &self.tower.projection, &mut self.output);
        rows::tanh(self.set, &mut self.output);
        &self.output
    }

    /// Where a word's response starts.
    fn response(&mut self, lexicon: &Lexicon, word: WordId) -> usize {
        *self.response_starts.entry(word).or_insert_with(|| {
            let (start, length) = (self.responses.len(), TextTower::WINDOW * self.hidden.len());
            self.responses.resize(start + length, 0.0);
            for trigram in letter_trigrams(lexicon.spelling(word)) {
                if let Ok(index) = self.tower.trigrams.binary_search(&trigram) {
                    let weights = &self.tower.convolution[index * length..][..length];
                    rows::add_product(self.set, &[1.0], weights, &mut self.responses[start..]);
                }
            }
            start
        })
    }
}
