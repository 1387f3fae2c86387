//! The wrong words that NCE contrasts the right one with.

use edgecap::text::Lexicon;
use edgecap_format::WordId;
use rustc_hash::FxHashMap;

use super::corpus::Sentence;

/// An even mixture of a bigram model, a flattened unigram model and the remaining detections. The
/// closer the noise is to the model, the more each sample teaches.
pub struct Noise {
    unigrams: Urn,
    bigrams: Vec<Urn>,
}

/// Tokens to be drawn in proportion to their counts.
#[derive(Clone, Default)]
struct Urn {
    tickets: Vec<WordId>,
    counts: FxHashMap<WordId, u32>,
}

impl Urn {
    fn add(&mut self, token: WordId) {
        self.tickets.push(token);
        *self.counts.entry(token).or_default() += 1;
    }

    fn probability(&self, token: WordId) -> f32 {
        self.counts.get(&token).map_or(0.0, |&count| count as f32 / self.tickets.len() as f32)
    }
}

impl Noise {
    pub fn new(lexicon: &Lexicon, sentences: &[Sentence]) -> Self {
        let mut bigrams = vec![Urn::default(); lexicon.tokens()];
        let mut counts = vec![1_u32; lexicon.tokens()];
        for sentence in sentences {
            let mut previous = lexicon.boundary();
            for &token in sentence.words.iter().chain(&[lexicon.boundary()]) {
                bigrams[usize::from(previous)].add(token);
                counts[usize::from(token)] += 1;
                previous = token;
            }
        }
        let mut unigrams = Urn::default();
        for (token, count) in (0..).zip(counts) {
            (0..count.isqrt()).for_each(|_| unigrams.add(token));
        }
        // Ending is offered everywhere, so that the model learns where it must not.
        (0..unigrams.tickets.len() / 8).for_each(|_| unigrams.add(lexicon.boundary()));
        Self { unigrams, bigrams }
    }

    /// Draws a token. `previous` must be one that something follows in the sentences.
    pub fn sample(
        &self,
        previous: WordId,
        remaining: &[WordId],
        rng: &mut fastrand::Rng,
    ) -> WordId {
        let tickets = match rng.u8(..3) {
            0 => &self.bigrams[usize::from(previous)].tickets,
            1 if !remaining.is_empty() => remaining,
            _ => &self.unigrams.tickets,
        };
        tickets[rng.usize(..tickets.len())]
    }

    /// The chance that [`sample`](Self::sample) draws `token`.
    pub fn probability(&self, previous: WordId, remaining: &[WordId], token: WordId) -> f32 {
        let unigram = self.unigrams.probability(token);
        let detection = match remaining.len() {
            0 => unigram,
            count => f32::from(remaining.contains(&token)) / count as f32,
        };
        (self.bigrams[usize::from(previous)].probability(token) + unigram + detection) / 3.0
    }
}
