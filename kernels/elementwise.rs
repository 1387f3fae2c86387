//! Operators in which each result depends on one pixel.

use edgecap_format::{Activation, Input, LANES};
use fearless_simd::{Simd, prelude::*};

use super::{
    InstructionSet, dispatch,
    planes::{Block, Patch, Planes},
    vector::{self, activate, load},
};

/// The factor and the term that take a byte of one channel to value 0.
pub fn scale_and_shift(input: &Input, channel: usize) -> (f32, f32) {
    let deviation = input.deviation[channel];
    (1.0 / (255.0 * deviation), -input.mean[channel] / deviation)
}

/// Turns RGB bytes into value 0. `rgb` must start at a pixel.
pub fn normalise(set: InstructionSet, input: &Input, rgb: &[u8], output: &mut [f32]) {
    // The shortest run of whole vectors that is also a run of whole pixels.
    const RUN: usize = 3 * LANES;
    let scale: [f32; RUN] = std::array::from_fn(|i| scale_and_shift(input, i % 3).0);
    let shift: [f32; RUN] = std::array::from_fn(|i| scale_and_shift(input, i % 3).1);
    let ((runs, rest), (results, last)) = (rgb.as_chunks::<RUN>(), output.as_chunks_mut::<RUN>());
    dispatch!(set.0, _simd => for (run, results) in runs.iter().zip(results) {
        for i in 0..RUN {
            results[i] = f32::from(run[i]) * scale[i] + shift[i];
        }
    });
    for (i, (&byte, result)) in rest.iter().zip(last).enumerate() {
        *result = f32::from(byte) * scale[i] + shift[i];
    }
}

/// Applies a filter's activation in place, and then adds its residual, which may be empty.
#[inline(always)]
pub fn finish<S: Simd>(simd: S, activation: Activation, results: &mut [Block], residual: &[Block]) {
    // With a loop for each, no pixel waits for a branch.
    macro_rules! in_place {
        ($($name:ident),+) => {
            match activation {
                Activation::Identity => {}
                $(Activation::$name => for result in &mut *results {
                    let mut value = [load(simd, &result.0)];
                    activate(simd, Activation::$name, &mut value);
                    value[0].store_array(&mut result.0);
                })+
            }
        };
    }
    in_place!(Relu, HardSigmoid, HardSwish, Gelu);
    for (result, added) in results.iter_mut().zip(residual) {
        (load(simd, &result.0) + load(simd, &added.0)).store_array(&mut result.0);
    }
}

/// Multiplies each channel by its gate.
pub fn gate(set: InstructionSet, input: Planes, gates: Planes, output: &mut Patch) {
    dispatch!(set.0, simd => for plane in output.planes() {
        let pixels = input.rows(plane, &output.rows());
        multiply_by(simd, &gates.plane(plane)[0], pixels, output.plane_mut(plane));
    });
}

#[inline(always)]
pub fn multiply_by<S: Simd>(simd: S, factors: &Block, pixels: &[Block], results: &mut [Block]) {
    let factors = load(simd, &factors.0);
    for (pixel, result) in pixels.iter().zip(results) {
        (load(simd, &pixel.0) * factors).store_array(&mut result.0);
    }
}

/// Adds its shift to each channel.
pub fn shift(set: InstructionSet, input: Planes, shifts: Planes, output: &mut Patch) {
    add(set, input, |plane, _| &shifts.plane(plane)[0].0, output);
}

/// Adds an embedding that is laid out as `[pixel][channel]`.
pub fn positions(set: InstructionSet, input: Planes, embedding: &[f32], output: &mut Patch) {
    let (embedding, blocks) = (embedding.as_chunks().0, input.shape.blocks());
    add(set, input, |plane, pixel| &embedding[pixel * blocks + plane], output);
}

fn add<'a>(
    set: InstructionSet,
    input: Planes,
    term: impl Fn(usize, usize) -> &'a [f32; LANES],
    output: &mut Patch,
) {
    dispatch!(set.0, simd => for plane in output.planes() {
        for (pixel, result) in output.pixels().zip(output.plane_mut(plane)) {
            let sum = load(simd, &input.plane(plane)[pixel].0) + load(simd, term(plane, pixel));
            sum.store_array(&mut result.0);
        }
    });
}

/// The hyperbolic tangent of each element.
pub fn tanh(set: InstructionSet, input: Planes, output: &mut Patch) {
    dispatch!(set.0, simd => for plane in output.planes() {
        let pixels = input.rows(plane, &output.rows());
        for (pixel, result) in pixels.iter().zip(output.plane_mut(plane)) {
            vector::tanh(load(simd, &pixel.0)).store_array(&mut result.0);
        }
    });
}
