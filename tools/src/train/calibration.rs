//! Fitting each word's precision, and its chance of being absent, as functions of its probability.
//!
//! Precision usually runs over all photos that score at least a given probability. For a word
//! that is easy to detect, the sure hits then vouch for scores near zero, and skateboarders get
//! "giraffe". So precision here is over the photos that score about that probability.

use edgecap::{detect::between_knots, text::Lexicon};
use edgecap_format::Calibration;
use half::f16;

use super::{
    audit::Auditor,
    corpus::{HeldOut, probabilities},
};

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

type Tallies = [Tally; KNOTS.len()];

impl Tally {
    fn add(&mut self, photos: f64, share_of_hits: f64) {
        self.photos += photos;
        self.hits += photos * share_of_hits;
    }
}

/// Fits to photos that the detector did not train on. `threshold` is the precision of a detection.
pub fn fit(
    lexicon: &Lexicon,
    auditor: &Auditor,
    photos: &[HeldOut],
    threshold: f32,
) -> Calibration {
    let mut used = vec![Tallies::default(); lexicon.detectable()];
    let mut backed = vec![Tallies::default(); lexicon.words.len()];
    let enough = usual_caption_count(photos);
    for (logits, captions) in photos.iter().filter(|(_, captions)| captions.len() >= enough) {
        let mut is_used = vec![false; lexicon.tokens()];
        captions.iter().flatten().for_each(|&word| is_used[usize::from(word)] = true);
        let probabilities = probabilities(logits);
        for (word, &probability) in probabilities.iter().enumerate() {
            count(&mut used[word], probability, is_used[word]);
        }
        for (word, tallies) in (0..).zip(&mut backed) {
            let mut names = lexicon.synonyms(word).iter().map(|&name| usize::from(name));
            let by_any_name = names.clone().filter_map(|name| probabilities.get(name)).sum();
            count(tallies, by_any_name, names.any(|name| is_used[name]));
        }
    }
    // The power is above one, since the higher a word scores, the likelier it is that people
    // only overlooked it.
    let absences = (0..).zip(curves(backed)).flat_map(|(word, curve)| {
        curve.map(|backed| f64::from(auditor.suspicion(word)) * (1.0 - backed).powf(1.5))
    });
    Calibration {
        knots: KNOTS.into(),
        precisions: curves(used).flatten().map(f16::from_f64).collect(),
        absences: Some(absences.map(f16::from_f64).collect()),
        threshold,
        // Any more, and the coverage target would push words that are not there into a plain scene.
        min_detections: 1,
        max_detections: 12,
    }
}

fn count(tallies: &mut Tallies, probability: f32, is_hit: bool) {
    let (left, along) = between_knots(&KNOTS, probability);
    tallies[left].add((1.0 - along).into(), is_hit.into());
    tallies[left + 1].add(along.into(), is_hit.into());
}

/// Each word's share of hits at each knot.
fn curves(words: Vec<Tallies>) -> impl Iterator<Item = [f64; KNOTS.len()]> {
    let pooled: [f64; KNOTS.len()] = std::array::from_fn(|knot| {
        // Where no photo scores, the probability itself is the best guess.
        let hits =
            words.iter().map(|tallies| tallies[knot].hits).sum::<f64>() + f64::from(KNOTS[knot]);
        hits / (words.iter().map(|tallies| tallies[knot].photos).sum::<f64>() + 1.0)
    });
    words.into_iter().map(move |mut tallies| {
        tallies.iter_mut().zip(pooled).for_each(|(tally, share)| tally.add(POOLED_PHOTOS, share));
        rising(&tallies)
    })
}

/// The most captions, up to five, that a fifth of the photos have. The other photos would mislead:
/// a word that is missing from a photo's one caption may well be in the photo.
pub(super) fn usual_caption_count(photos: &[HeldOut]) -> usize {
    let with_at_least = |n| photos.iter().filter(|(_, captions)| captions.len() >= n).count();
    (1..=5).rfind(|&n| 5 * with_at_least(n) >= photos.len()).unwrap_or(0)
}

/// Isotonic regression, by its max-min formula.
fn rising(tallies: &Tallies) -> [f64; KNOTS.len()] {
    let mean = |span: &[Tally]| {
        span.iter().map(|tally| tally.hits).sum::<f64>()
            / span.iter().map(|tally| tally.photos).sum::<f64>()
    };
    std::array::from_fn(|knot| {
        let lowest_from = |start| {
            (knot..tallies.len()).map(|end| mean(&tallies[start..=end])).fold(1.0, f64::min)
        };
        (0..=knot).map(lowest_from).fold(0.0, f64::max)
    })
}
