//! How well the detector backs a sentence.

use edgecap_format::{Calibration, WordId};

use crate::{
    detect::{self, Evidence},
    generate::Prefix,
    text::Lexicon,
};

/// No sentence is quite safe or quite hopeless, so no logarithm need run off to infinity.
const FLOOR: f32 = 0.01;

/// The [`FEATURES`](super::FEATURES) from `detector_overlap` on.
pub fn measure(
    lexicon: &Lexicon,
    calibration: &Calibration,
    evidence: &Evidence,
    sentence: &Prefix,
) -> [f32; 9] {
    let log_probability = |word: WordId| {
        let scored = evidence.log_probabilities.get(usize::from(word)).copied();
        scored.unwrap_or(-lexicon.rarity(word))
    };
    let probability = |word| log_probability(word).exp();
    let content = sentence.words().iter().copied().filter(|&word| lexicon.is_content(word));
    let sum = |term: &dyn Fn(WordId) -> f32| content.clone().map(term).sum::<f32>();

    let norm = sum(&|word| lexicon.rarity(word).powi(2)).sqrt().max(f32::EPSILON);
    let overlap = sum(&|word| lexicon.rarity(word).powi(2) * probability(word)) / norm;
    let weakest = content.clone().map(log_probability).fold(0.0, f32::min);
    // A photo that really showed a word would give it about its agreement.
    let doubt = sum(&|word| {
        lexicon.agreement(word) * (lexicon.agreement(word) - probability(word)).max(0.0)
    });
    let absence =
        sum(&|word| detect::absence(calibration, word, evidence.by_any_name(lexicon, word)));
    let omission = sentence.remaining(evidence).map(|w| probability(w) * lexicon.rarity(w)).sum();
    // Of a subject that it does not know, the model says something safe but idle: "a white wall".
    let is_thing = |&word: &WordId| detect::absence(calibration, word, 0.0) > 0.0;
    let things = content.clone().filter(is_thing).map(|word| evidence.by_any_name(lexicon, word));
    let anchor = things.fold(FLOOR, f32::max).min(1.0).ln();
    let log_absence = (absence + FLOOR).ln();
    [
        overlap,
        sum(&log_probability),
        weakest,
        doubt,
        absence,
        log_absence,
        anchor,
        sum(&|_| 1.0),
        omission,
    ]
}

#[cfg(test)]
mod tests {
    use edgecap_format::Vocabulary;

    use super::*;

    #[test]
    fn the_features_match_a_worked_example() {
        let lexicon = Lexicon::new(&Vocabulary {
            words: ["a", "dog", "puppy", "ball"].map(String::from).into(),
            function_words: vec![0],
            aliases: vec![(1, 2), (2, 1)],
            log_priors: vec![-0.1, -2.0, -3.0, -4.0].into(),
            agreements: vec![0.9, 0.8, 0.2, 0.5].into(),
        });
        let log_probabilities = [0.9, 0.4, 0.1, 0.3].map(f32::ln).into();
        let evidence = Evidence { log_probabilities, detections: vec![1, 3] };
        let say = |prefix: Prefix, word| prefix.followed_by(word, &lexicon, &evidence);
        let calibration = Calibration {
            knots: vec![0.0, 1.0],
            precisions: Vec::new().into(),
            absences: Some([0.5, 0.0].repeat(4).into_iter().map(half::f16::from_f32).collect()),
            threshold: 0.5,
            min_detections: 0,
            max_detections: 2,
        };
        let found = measure(
            &lexicon,
            &calibration,
            &evidence,
            &[0, 1].into_iter().fold(Prefix::default(), say),
        );
        let expected = [0.8, -0.916, -0.916, 0.32, 0.25, -1.347, -0.693, 1.0, 1.2];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
    }
}
