//! From a word's probability to how far it can be trusted.

use edgecap_format::{Calibration, WordId};
use half::f16;

/// How often photos that give `word` about this probability really have it in a caption.
pub fn precision(calibration: &Calibration, word: WordId, probability: f32) -> f32 {
    on_curve(&calibration.knots, &calibration.precisions, word, probability)
}

/// The chance that `word` names something absent, where it and its synonyms have this probability
/// between them. 0 in a pack that does not say.
pub fn absence(calibration: &Calibration, word: WordId, probability: f32) -> f32 {
    let Calibration { knots, absences, .. } = calibration;
    absences.as_ref().map_or(0.0, |curves| on_curve(knots, curves, word, probability))
}

fn on_curve(knots: &[f32], curves: &[f16], word: WordId, probability: f32) -> f32 {
    let curve = &curves[usize::from(word) * knots.len()..][..knots.len()];
    let (left, along) = between_knots(knots, probability);
    let (low, high) = (curve[left].to_f32(), curve[left + 1].to_f32());
    low + along * (high - low)
}

/// The knot to the left of a probability, and how far that lies towards the next, from 0 to 1.
pub fn between_knots(knots: &[f32], probability: f32) -> (usize, f32) {
    let left = knots.partition_point(|&knot| knot < probability).clamp(1, knots.len() - 1) - 1;
    let along = (probability - knots[left]) / (knots[left + 1] - knots[left]);
    (left, along.clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn precision_is_linear_between_knots_and_flat_outside_them() {
        let calibration = Calibration {
            knots: vec![0.125, 0.25, 0.75],
            precisions: [0.0, 0.0, 0.0, 0.25, 0.5, 1.0].into_iter().map(f16::from_f32).collect(),
            absences: None,
            threshold: 0.5,
            min_detections: 0,
            max_detections: 1,
        };
        let found = [0.0, 0.125, 0.1875, 0.5, 0.75, 1.0].map(|p| precision(&calibration, 1, p));
        assert_eq!(found, [0.25, 0.25, 0.375, 0.75, 1.0, 1.0]);
    }
}
