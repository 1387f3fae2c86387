//! Made-up detector outputs, so that captions with no photo can train the language model.
//!
//! A ridge regression predicts a photo's logits from the words of one caption. A simulation is that
//! prediction plus the error that it makes on a real photo, which supplies the detector's mistakes.

use edgecap_format::WordId;
use nalgebra::{DMatrix, DVector, DVectorView};

const RIDGE: f32 = 10.0;

/// A caption, and the logits that the detector gave its photo.
pub type Sample<'a> = (&'a [WordId], &'a [f32]);

pub struct Simulator<'a> {
    samples: &'a [Sample<'a>],
    /// Column `w` is what using word `w` adds to the logits. The last column is the intercept.
    effects: DMatrix<f32>,
    /// For each column, the samples that use it.
    users: Vec<Vec<usize>>,
}

impl<'a> Simulator<'a> {
    /// There must be a sample.
    pub fn fit(samples: &'a [Sample<'a>]) -> Self {
        let words = samples[0].1.len();
        let mut gram = DMatrix::<f64>::identity(words + 1, words + 1) * f64::from(RIDGE);
        let mut moments = DMatrix::<f32>::zeros(words, words + 1);
        let mut users = vec![Vec::new(); words + 1];
        for (index, &(caption, logits)) in samples.iter().enumerate() {
            let columns = columns(caption, words);
            for &column in &columns {
                columns.iter().for_each(|&other| gram[(other, column)] += 1.0);
                moments.column_mut(column).axpy(1.0, &DVectorView::from(logits), 1.0);
                users[column].push(index);
            }
        }
        let factors = gram.cholesky().expect("the ridge makes the matrix positive definite");
        let effects = factors.solve(&moments.transpose().cast()).transpose().cast();
        Self { samples, effects, users }
    }

    /// Logits that the detector might give a photo with this caption.
    pub fn simulate(&self, caption: &[WordId], rng: &mut fastrand::Rng) -> Vec<f32> {
        let words = self.effects.nrows();
        // The error comes from a photo of a like subject, or kitchens would get giraffes' errors.
        let users = columns(caption, words).into_iter().map(|column| &self.users[column]);
        let peers = users.filter(|users| !users.is_empty()).min_by_key(|users| users.len());
        let peers = peers.expect("every sample uses the intercept");
        let (peer_caption, peer_logits) = self.samples[peers[rng.usize(..peers.len())]];

        let mut logits = DVector::from_column_slice(peer_logits);
        for (sign, caption) in [(1.0, caption), (-1.0, peer_caption)] {
            for column in columns(caption, words) {
                logits.axpy(sign, &self.effects.column(column), 1.0);
            }
        }
        logits.data.into()
    }
}

/// The distinct detectable words of a caption, and the intercept.
fn columns(caption: &[WordId], words: usize) -> Vec<usize> {
    let mut columns: Vec<_> = caption.iter().map(|&word| usize::from(word).min(words)).collect();
    columns.push(words);
    columns.sort_unstable();
    columns.dedup();
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linear_detector_is_reproduced_for_a_caption_that_was_never_seen() {
        let logits = [[3.0, -5.0], [-5.0, 1.0], [-5.0, -5.0]];
        let captions: [&[WordId]; 3] = [&[0], &[1, 1], &[7]];
        let samples: Vec<Sample> =
            (0..9000).map(|i| (captions[i % 3], &logits[i % 3][..])).collect();
        let both = Simulator::fit(&samples).simulate(&[0, 1], &mut fastrand::Rng::with_seed(0));
        assert!((both[0] - 3.0).abs() < 0.1 && (both[1] - 1.0).abs() < 0.1, "{both:?}");
    }
}
