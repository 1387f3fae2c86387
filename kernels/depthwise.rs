//! Depthwise convolution, alone or fused with the 1×1 convolution that feeds it.

use std::ops::Range;

use bytemuck::Zeroable;
use edgecap_format::{Filter, LANES, Shape, Window};
use fearless_simd::{Simd, prelude::*};
use half::f16;

use super::{
    InstructionSet, dispatch,
    elementwise::finish,
    planes::{Block, Extent, Patch, Planes, claim},
    vector::{load, load_half},
};

/// How many planes [`expand_depthwise`] keeps in its scratch space at once.
pub const EXPANDED_PLANES: usize = 2;
const MAX_TILED_TAPS: usize = 5 * 5;

/// Computes `output`'s part of a depthwise convolution.
pub fn depthwise(set: InstructionSet, filter: &Filter, input: Planes, output: &mut Patch) {
    for plane in output.planes() {
        let band = Band { blocks: input.plane(plane), first_row: 0, shape: input.shape };
        convolve_plane(set, filter, band, plane, output);
    }
}

/// Computes `output`'s part of `filter` applied to a value that is as high and wide as `shape`, and
/// that `expand` writes a patch at a time.
///
/// The expanded value is a network's largest. Here only two planes of a few rows of it exist at a
/// time, and never leave the cache.
pub fn expand_depthwise(
    set: InstructionSet,
    filter: &Filter,
    shape: Shape,
    output: &mut Patch,
    scratch: &mut Vec<Block>,
    mut expand: impl FnMut(&mut Patch),
) {
    let rows = input_rows(filter.window, &output.rows(), shape.height);
    let pixels = rows.len() * shape.width;
    let scratch = claim(scratch, EXPANDED_PLANES * pixels);
    for first in output.planes().step_by(EXPANDED_PLANES) {
        let planes = first..output.planes().end.min(first + EXPANDED_PLANES);
        let extent = Extent { planes: planes.clone(), rows: rows.clone() };
        expand(&mut Patch::in_scratch(scratch, shape.width, extent));
        for (plane, blocks) in planes.zip(scratch.chunks_exact(pixels)) {
            convolve_plane(
                set,
                filter,
                Band { blocks, first_row: rows.start, shape },
                plane,
                output,
            );
        }
    }
}

/// The input rows that lie under some output rows.
#[inline(always)]
pub fn input_rows(window: Window, output_rows: &Range<usize>, height: usize) -> Range<usize> {
    let Window { kernel, stride, padding } = window;
    let end = (output_rows.end - 1) * stride + kernel - padding;
    (output_rows.start * stride).saturating_sub(padding)..end.min(height)
}

/// One plane of a value of this `shape`, from `first_row` on.
#[derive(Clone, Copy)]
struct Band<'a> {
    blocks: &'a [Block],
    first_row: usize,
    shape: Shape,
}

fn convolve_plane(
    set: InstructionSet,
    filter: &Filter,
    input: Band,
    plane: usize,
    output: &mut Patch,
) {
    let (Window { kernel, stride, .. }, width) = (filter.window, output.width());
    let halves =
        &filter.weights.as_chunks::<LANES>().0[plane * kernel * kernel..][..kernel * kernel];
    let bias = &filter.bias.as_chunks().0[plane];
    dispatch!(set.0, simd => {
        let mut taps = [Block::zeroed(); MAX_TILED_TAPS];
        for (tap, half) in taps.iter_mut().zip(halves) {
            load_half(simd, half).store_array(&mut tap.0);
        }
        for (y, results) in output.rows().zip(output.plane_mut(plane).chunks_exact_mut(width)) {
            let row = Row { window: filter.window, input, y, bias };
            match (kernel, stride) {
                (3, 1) => row.in_tiles::<_, 3, 1>(simd, &taps, results),
                (3, 2) => row.in_tiles::<_, 3, 2>(simd, &taps, results),
                (5, 1) => row.in_tiles::<_, 5, 1>(simd, &taps, results),
                (5, 2) => row.in_tiles::<_, 5, 2>(simd, &taps, results),
                _ => row.by_pixel(simd, halves, results),
            }
            finish(simd, filter.activation, results, &[]);
        }
    });
}

/// A loop that the compiler would not unroll by itself, and whose sums would then leave the registers.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        const { assert!($count <= 23) };
        unrolled!(@ $index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22);
    };
    (@ $index:ident, $count:expr, $body:block, $($value:literal)+) => {
        $(if const { $value < $count } {
            let $index: usize = $value;
            $body
        })+
    };
}

/// One row of outputs.
struct Row<'a> {
    window: Window,
    input: Band<'a>,
    y: usize,
    bias: &'a [f32; LANES],
}

impl Row<'_> {
    /// The input row under a row of the window. The padding is whatever fails a bounds check.
    #[inline(always)]
    fn under(&self, window_row: usize) -> &[Block] {
        let Band { blocks, first_row, shape } = self.input;
        let y = (self.y * self.window.stride + window_row).wrapping_sub(self.window.padding);
        if y < shape.height { &blocks[(y - first_row) * shape.width..][..shape.width] } else { &[] }
    }

    /// Works on one register's worth of lanes at a time. Then a row of weights and a tile of sums
    /// fit even in 16 registers, and each input is loaded once for all the sums that use it.
    #[inline(always)]
    fn in_tiles<S: Simd, const KERNEL: usize, const STRIDE: usize>(
        &self,
        simd: S,
        taps: &[Block; MAX_TILED_TAPS],
        results: &mut [Block],
    ) {
        const PIXELS: usize = 10;
        for (tile, results) in results.chunks_mut(PIXELS).enumerate() {
            let left = (tile * PIXELS * STRIDE).wrapping_sub(self.window.padding);
            for part in 0..LANES / S::f32s::LEN {
                let lanes = part * S::f32s::LEN..(part + 1) * S::f32s::LEN;
                let mut sums = [S::f32s::from_slice(simd, &self.bias[lanes.clone()]); PIXELS];
                for (window_row, taps) in taps.as_chunks::<KERNEL>().0[..KERNEL].iter().enumerate()
                {
                    let (inputs, mut weights) = (self.under(window_row), [sums[0]; KERNEL]);
                    for k in 0..KERNEL {
                        weights[k] = S::f32s::from_slice(simd, &taps[k].0[lanes.clone()]);
                    }
                    unrolled!(x < (PIXELS - 1) * STRIDE + KERNEL, {
                        if let Some(input) = inputs.get(left.wrapping_add(x)) {
                            let input = S::f32s::from_slice(simd, &input.0[lanes.clone()]);
                            for (k, &weight) in weights.iter().enumerate() {
                                let at = x.wrapping_sub(k);
                                if at.is_multiple_of(STRIDE) && at / STRIDE < PIXELS {
                                    sums[at / STRIDE] = input.mul_add(weight, sums[at / STRIDE]);
                                }
                            }
                        }
                    });
                }
                for (m, sum) in sums.iter().enumerate() {
                    if let Some(result) = results.get_mut(m) {
                        sum.store_slice(&mut result.0[lanes.clone()]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn by_pixel<S: Simd>(&self, simd: S, taps: &[[f16; LANES]], results: &mut [Block]) {
        let Window { kernel, stride, padding } = self.window;
        for (x, result) in results.iter_mut().enumerate() {
            let mut sum = load(simd, self.bias);
            for (window_row, taps) in taps.chunks_exact(kernel).enumerate() {
                for (k, tap) in taps.iter().enumerate() {
                    if let Some(input) =
                        self.under(window_row).get((x * stride + k).wrapping_sub(padding))
                    {
                        sum = load(simd, &input.0).mul_add(load_half(simd, tap), sum);
                    }
                }
            }
            sum.store_array(&mut result.0);
        }
    }
}
