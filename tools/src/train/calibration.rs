//! Fitting each word's precision as a function of its probability.
//!
//! Precision usually runs over all photos that score at least a given probability. For a word
//! that is easy to detect, the sure hits then vouch for scores near zero, and skateboarders get
//! "giraffe". So precision here is over the photos that score about that probability.

use edgecap::detect::between_knots;
use edgecap_format::Calibration;
use half::f16;

use super::corpus::{HeldOut, probabilities};

/// A word's curve is pulled towards that of all words as hard as this many photos at each knot
/// would pull it, so that a rare word is not judged on two lucky hits.
const POOLED_PHOTOS: f64 = 10.0;
const KNOTS: [f32; 14] =
    [0.0, 0.003, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0];

/// Photos near a knot, and how many of them have the word in a caption.
#[derive(Clone, Copy, Default)]
struct Tally {
    photos: f64,
    hits: f64,
}

impl Tally {
    fn add(&mut self, photos: f64, share_of_hits: f64) {
        self.photos += photos;
        self.hits += photos * share_of_hits;
    }
}

/// Fits to photos that the detector did not train on. `threshold` is the precision of a detection.
pub fn fit(photos: &[HeldOut], threshold: f32) -> Calibration {
    let words = photos.first().map_or(0, |(logits, _)| logits.len());
    let mut tallies = vec![[Tally::default(); KNOTS.len()]; words];
    // Where no photo scores, the probability itself is the best guess.
    let mut pooled = KNOTS.map(|knot| Tally { photos: 1.0, hits: knot.into() });
    let enough = usual_caption_count(photos);
    for (logits, captions) in photos.iter().filter(|(_, captions)| captions.len() >= enough) {
        let mut is_used = vec![false; words];
        for word in captions.iter().flatten().map(|&word| usize::from(word)).filter(|&w| w < words)
        {
            is_used[word] = true;
        }
        for (word, probability) in probabilities(logits).into_iter().enumerate() {
            let (left, along) = between_knots(&KNOTS, probability);
            for (knot, share) in [(left, 1.0 - along), (left + 1, along)] {
                tallies[word][knot].add(share.into(), is_used[word].into());
                pooled[knot].add(share.into(), is_used[word].into());
            }
        }
    }
    for (tally, pooled) in tallies.iter_mut().flat_map(|curve| curve.iter_mut().zip(&pooled)) {
        tally.add(POOLED_PHOTOS, pooled.hits / pooled.photos);
    }
    Calibration {
        knots: KNOTS.into(),
        precisions: tallies.iter().flat_map(|curve| rising(curve)).map(f16::from_f64).collect(),
        threshold,
        // Any more, and the coverage target would push words that are not there into a plain scene.
        min_detections: 1,
        max_detections: 12,
    }
}

/// The most captions, up to five, that a fifth of the photos have. The other photos would mislead:
/// a word that is missing from a photo's one caption may well be in the photo.
pub(super) fn usual_caption_count(photos: &[HeldOut]) -> usize {
    let with_at_least = |n| photos.iter().filter(|(_, captions)| captions.len() >= n).count();
    (1..=5).rfind(|&n| 5 * with_at_least(n) >= photos.len()).unwrap_or(0)
}

/// Isotonic regression, by its max-min formula.
fn rising(tallies: &[Tally]) -> impl Iterator<Item = f64> {
    let mean = |span: &[Tally]| {
        span.iter().map(|tally| tally.hits).sum::<f64>()
            / span.iter().map(|tally| tally.photos).sum::<f64>()
    };
    (0..tallies.len()).map(move |knot| {
        let lowest_from = |start| {
            (knot..tallies.len()).map(|end| mean(&tallies[start..=end])).fold(1.0, f64::min)
        };
        (0..=knot).map(lowest_from).fold(0.0, f64::max)
    })
}
