//! Kernels on plain rows of numbers, for the language stages, which always run on the CPU.

use edgecap_format::LANES;
use fearless_simd::{Simd, prelude::*};
use half::f16;

use super::{
    InstructionSet, dispatch,
    vector::{self, exp, load, load_half, splat},
};

/// Adds `input × matrix` to `output`, whose length is a multiple of [`LANES`] and a matrix row's.
pub fn add_product(set: InstructionSet, input: &[f32], matrix: &[f16], output: &mut [f32]) {
    // Enough independent sums to hide the latency of a multiply-add.
    const VECTORS: usize = 4;
    let (matrix, output) = (matrix.as_chunks().0, output.as_chunks_mut().0);
    let width = output.len();
    let (groups, rest) = output.as_chunks_mut::<VECTORS>();
    dispatch!(set.0, simd => {
        for (index, group) in groups.iter_mut().enumerate() {
            add_columns(simd, input, matrix, width, index * VECTORS, group);
        }
        for (column, single) in (groups.len() * VECTORS..).zip(rest) {
            add_columns(simd, input, matrix, width, column, std::array::from_mut(single));
        }
    });
}

#[inline(always)]
fn add_columns<S: Simd, const VECTORS: usize>(
    simd: S,
    input: &[f32],
    matrix: &[[f16; LANES]],
    width: usize,
    first: usize,
    output: &mut [[f32; LANES]; VECTORS],
) {
    let mut sums = [splat(simd, 0.0); VECTORS];
    for (&factor, row) in input.iter().zip(matrix.chunks_exact(width)) {
        for (sum, weights) in sums.iter_mut().zip(&row[first..][..VECTORS]) {
            *sum = load_half(simd, weights).mul_add(factor, *sum);
        }
    }
    for (sum, result) in sums.iter().zip(output) {
        (*sum + load(simd, result)).store_array(result);
    }
}

/// Adds `factor × row` to `output`.
pub fn add_scaled(set: InstructionSet, factor: f32, row: &[f32], output: &mut [f32]) {
    dispatch!(set.0, _simd => for (result, value) in output.iter_mut().zip(row) {
        *result += factor * value;
    });
}

/// Raises each of `maxima` to the sum of the three rows, where that is greater.
pub fn max_of_sums(set: InstructionSet, [a, b, c]: [&[f32]; 3], maxima: &mut [f32]) {
    dispatch!(set.0, _simd => for (((maximum, a), b), c) in maxima.iter_mut().zip(a).zip(b).zip(c) {
        *maximum = maximum.max(a + b + c);
    });
}

/// Takes the hyperbolic tangent of a row whose length is a multiple of [`LANES`].
pub fn tanh(set: InstructionSet, row: &mut [f32]) {
    dispatch!(set.0, simd => for block in row.as_chunks_mut().0 {
        vector::tanh(load(simd, block)).store_array(block);
    });
}

/// `ln Σ e^x` over a row whose length is a multiple of [`LANES`].
pub fn log_sum_exp(set: InstructionSet, row: &[f32]) -> f32 {
    let blocks = row.as_chunks().0;
    dispatch!(set.0, simd => {
        let mut maxima = splat(simd, f32::MIN);
        for block in blocks {
            maxima = maxima.max(load(simd, block));
        }
        let (maximum, mut sums) = (maxima.reduce_max(), splat(simd, 0.0));
        for block in blocks {
            sums += exp(load(simd, block) - maximum);
        }
        maximum + sums.reduce_sum().ln()
    })
}

/// Replaces `indices` with those at which `row`, a multiple of [`LANES`] long, exceeds `floor`.
pub fn indices_above(set: InstructionSet, row: &[f32], floor: f32, indices: &mut Vec<usize>) {
    indices.clear();
    dispatch!(set.0, simd => for (index, block) in row.as_chunks().0.iter().enumerate() {
        let mut lanes = load(simd, block).simd_gt(floor).to_bitmask();
        while lanes != 0 {
            indices.push(index * LANES + lanes.trailing_zeros() as usize);
            lanes &= lanes - 1;
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: &[f32], expected: impl Iterator<Item = f64>) {
        let expected: Vec<_> = expected.collect();
        assert_eq!(found.len(), expected.len());
        for (&found, expected) in found.iter().zip(expected) {
            let error = (f64::from(found) - expected).abs();
            assert!(error < 2e-5 * (1.0 + expected.abs()), "{found} is not {expected}");
        }
    }

    #[test]
    fn row_kernels_match_their_definitions_on_every_instruction_set() {
        let mut rng = fastrand::Rng::with_seed(1);
        for set in InstructionSet::available() {
            for width in (1..12).map(|blocks| blocks * LANES) {
                let mut row = |n| -> Vec<f32> { (0..n).map(|_| rng.f32() * 8.0 - 4.0).collect() };
                let (a, b, c, input) = (row(width), row(width), row(width), row(7));
                let matrix: Vec<_> = row(7 * width).into_iter().map(f16::from_f32).collect();
                let after = |kernel: &dyn Fn(&mut [f32])| {
                    let mut output = a.clone();
                    kernel(&mut output);
                    output
                };
                let each = |value: &dyn Fn(usize) -> f32| {
                    (0..width).map(|i| f64::from(value(i))).collect::<Vec<_>>().into_iter()
                };

                let product = |i: usize| -> f32 {
                    (0..7).map(|k| input[k] * matrix[k * width + i].to_f32()).sum()
                };
                let found = after(&|output| add_product(set, &input, &matrix, output));
                assert_close(&found, each(&|i| a[i] + product(i)));
                let found = after(&|output| add_scaled(set, 0.3, &b, output));
                assert_close(&found, each(&|i| a[i] + 0.3 * b[i]));
                let found = after(&|output| max_of_sums(set, [&a, &b, &c], output));
                assert_close(&found, each(&|i| a[i].max(a[i] + b[i] + c[i])));
                assert_close(&after(&|output| tanh(set, output)), each(&|i| a[i].tanh()));

                let wide: Vec<_> = a.iter().map(|value| value * 40.0).collect();
                let total: f64 = wide.iter().map(|&value| f64::from(value).exp()).sum();
                assert_close(&[log_sum_exp(set, &wide)], [total.ln()].into_iter());

                let mut indices = vec![99];
                indices_above(set, &a, 1.5, &mut indices);
                assert_eq!(indices, (0..width).filter(|&i| a[i] > 1.5).collect::<Vec<_>>());
            }
        }
    }
}
