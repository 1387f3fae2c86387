//! Fitting the chance that a sentence names nothing that is absent.

use edgecap::rerank::{FEATURES, Features, Weights};
use edgecap_format::Confidence;
use nalgebra::{DMatrix, DVector};

/// The other features add nothing to these on COCO.
const INPUTS: [&str; 2] = ["log_absence", "anchor"];
/// Pulls towards one half, so that a handful of validation photos cannot make a model sure.
const RIDGE: f64 = 2.0;
const NEWTON_STEPS: usize = 25;

/// A logistic regression from one or more sentences' features to the chance that each is true.
pub fn fit(sentences: &[(Features, f32)], sure: f32) -> Confidence {
    let places = INPUTS.map(|name| FEATURES.iter().position(|&feature| feature == name));
    let places = places.map(|place| place.expect("each input is a feature"));
    let truths = DVector::from_iterator(sentences.len(), sentences.iter().map(|s| s.1.into()));
    let raw = DMatrix::from_fn(sentences.len(), INPUTS.len(), |row, column| {
        f64::from(sentences[row].0[places[column]])
    });
    let (means, spreads) = (raw.row_mean(), raw.row_variance().map(|v| v.sqrt().max(1e-3)));
    let inputs = raw.map_with_location(|_, column, x| (x - means[column]) / spreads[column]);
    let inputs = inputs.insert_column(INPUTS.len(), 1.0);

    let ridge = DMatrix::identity(INPUTS.len() + 1, INPUTS.len() + 1) * RIDGE;
    let mut fitted = DVector::zeros(INPUTS.len() + 1);
    for _ in 0..NEWTON_STEPS {
        let chances = (&inputs * &fitted).map(|logit: f64| 1.0 / (1.0 + (-logit).exp()));
        let gradient = inputs.tr_mul(&(&chances - &truths)) + &ridge * &fitted;
        let scaled = inputs.map_with_location(|row, _, x| x * chances[row] * (1.0 - chances[row]));
        let curvature = (inputs.tr_mul(&scaled) + &ridge).cholesky();
        fitted -= curvature.expect("the ridge makes it positive definite").solve(&gradient);
    }

    let (mut weights, mut bias) = (Weights([0.0; FEATURES.len()]), fitted[INPUTS.len()]);
    for (input, place) in places.into_iter().enumerate() {
        weights.0[place] = (fitted[input] / spreads[input]) as f32;
        bias -= fitted[input] / spreads[input] * means[input];
    }
    Confidence { weights: weights.to_named(), bias: bias as f32, sure }
}
