//! CIDEr-D, the COCO benchmark's measure of agreement with people's captions.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_ORDER;

/// The deviation, in words, of the Gaussian penalty on a difference in length.
const LENGTH_SIGMA: f64 = 6.0;

/// Scores captions against the references of a set of photos.
pub struct Cider<'a, Word> {
    /// How many photos have each n-gram in a reference.
    frequencies: FxHashMap<&'a [Word], f64>,
    photos: usize,
    references: Vec<Vec<Vector<'a, Word>>>,
}

/// A sentence's n-grams, weighted by tf-idf.
struct Vector<'a, Word> {
    weights: FxHashMap<&'a [Word], f64>,
    norms: [f64; MAX_ORDER],
    length: f64,
}

impl<'a, Word: Hash + Eq> Cider<'a, Word> {
    /// Takes each photo's references.
    pub fn new(photos: &'a [Vec<Vec<Word>>]) -> Self {
        let mut frequencies = FxHashMap::default();
        for references in photos {
            for ngram in references.iter().flat_map(|r| ngrams(r)).collect::<FxHashSet<_>>() {
                *frequencies.entry(ngram).or_default() += 1.0;
            }
        }
        let mut cider = Self { frequencies, photos: photos.len(), references: Vec::new() };
        let vectors =
            |references: &'a Vec<Vec<Word>>| references.iter().map(|r| cider.vector(r)).collect();
        cider.references = photos.iter().map(vectors).collect();
        cider
    }

    /// The score of a caption for one of the photos. A system's CIDEr is the mean of these.
    pub fn score(&self, photo: usize, caption: &[Word]) -> f64 {
        let ours = self.vector(caption);
        let similarity = |theirs: &Vector<Word>| {
            let overlap = ours.weights.iter().filter_map(|(ngram, weight)| {
                let (other, order) = (theirs.weights.get(ngram)?, ngram.len() - 1);
                let norms = ours.norms[order] * theirs.norms[order];
                (norms > 0.0).then(|| weight.min(*other) * other / norms)
            });
            let penalty = (ours.length - theirs.length).powi(2) / (2.0 * LENGTH_SIGMA.powi(2));
            overlap.sum::<f64>() * (-penalty).exp()
        };
        let references = &self.references[photo];
        10.0 * references.iter().map(similarity).sum::<f64>()
            / (MAX_ORDER * references.len()) as f64
    }

    fn vector<'b>(&self, caption: &'b [Word]) -> Vector<'b, Word> {
        let mut weights = FxHashMap::<_, f64>::default();
        for ngram in ngrams(caption) {
            let frequency = self.frequencies.get(ngram).copied().unwrap_or(1.0);
            *weights.entry(ngram).or_default() += (self.photos as f64 / frequency).ln();
        }
        let mut squares = [0.0; MAX_ORDER];
        weights.iter().for_each(|(ngram, weight)| squares[ngram.len() - 1] += weight * weight);
        Vector { weights, norms: squares.map(f64::sqrt), length: caption.len() as f64 }
    }
}

fn ngrams<Word>(caption: &[Word]) -> impl Iterator<Item = &[Word]> {
    (1..=MAX_ORDER).flat_map(|order| caption.windows(order))
}
