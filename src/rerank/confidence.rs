//! The chance that a sentence names nothing that is absent.

use edgecap_format::Confidence;

use super::{Features, Weights};
use crate::Error;

/// A logistic regression on a sentence's features.
#[derive(Clone, Copy, Debug)]
pub struct Assessor {
    weights: Weights,
    bias: f32,
    sure: f32,
}

impl Assessor {
    /// From a pack's form.
    pub fn new(Confidence { weights, bias, sure }: &Confidence) -> Result<Self, Error> {
        Ok(Self { weights: Weights::from_named(weights)?, bias: *bias, sure: *sure })
    }

    /// For a sentence about a picture that is known to be a photo.
    pub fn confidence(&self, features: &Features) -> f32 {
        1.0 / (1.0 + (-self.bias - self.weights.score(features)).exp())
    }

    /// Whether a sentence with this confidence needs no hedge.
    pub fn is_sure(&self, confidence: f32) -> bool {
        confidence >= self.sure
    }
}
