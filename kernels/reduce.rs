//! Operators that reduce each plane to one pixel.

use fearless_simd::prelude::*;

use super::{
    InstructionSet, dispatch,
    planes::{Patch, Planes},
    vector::{load, sigmoid, splat},
};

/// Each channel's mean.
pub fn mean(set: InstructionSet, input: Planes, output: &mut Patch) {
    dispatch!(set.0, simd => for plane in output.planes() {
        let mut sum = splat(simd, 0.0);
        for pixel in input.plane(plane) {
            sum += load(simd, &pixel.0);
        }
        (sum / input.shape.pixels() as f32).store_array(&mut output.plane_mut(plane)[0].0);
    });
}

/// The chance that any region shows the word, from each region's logit.
pub fn noisy_or(set: InstructionSet, input: Planes, output: &mut Patch) {
    dispatch!(set.0, simd => for plane in output.planes() {
        // Summing "here, and not before" keeps the digits that 1 - ∏(1 - p) loses for small p.
        let mut seen = splat(simd, 0.0);
        for logits in input.plane(plane) {
            seen = sigmoid(load(simd, &logits.0)).mul_add(splat(simd, 1.0) - seen, seen);
        }
        seen.store_array(&mut output.plane_mut(plane)[0].0);
    });
}
