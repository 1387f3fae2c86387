//! Layer norm.

use edgecap_format::Norm;
use fearless_simd::prelude::*;

use super::{
    InstructionSet, dispatch,
    planes::{Patch, Planes},
    vector::{load, splat},
};

/// Normalises each pixel over all of its channels, and writes those that `output` holds.
pub fn layer_norm(set: InstructionSet, norm: &Norm, input: Planes, output: &mut Patch) {
    let (gains, biases) = (norm.gain.as_chunks().0, norm.bias.as_chunks().0);
    let channels = input.shape.channels as f32;
    dispatch!(set.0, simd => for (index, pixel) in output.pixels().enumerate() {
        let blocks = input.blocks[pixel..].iter().step_by(input.shape.pixels());
        let mut sum = splat(simd, 0.0);
        for block in blocks.clone() {
            sum += load(simd, &block.0);
        }
        // A second pass keeps the digits that a sum of squares loses beside a large mean.
        let (mean, mut squares) = (sum.reduce_sum() / channels, splat(simd, 0.0));
        for block in blocks {
            let centred = load(simd, &block.0) - mean;
            squares = centred.mul_add(centred, squares);
        }
        let scale = (squares.reduce_sum() / channels + norm.epsilon).sqrt().recip();
        for plane in output.planes() {
            let normal = (load(simd, &input.plane(plane)[pixel].0) - mean) * scale;
            let result = normal.mul_add(load(simd, &gains[plane]), load(simd, &biases[plane]));
            result.store_array(&mut output.plane_mut(plane)[index].0);
        }
    });
}
