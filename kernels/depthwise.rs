//! Depthwise convolution, alone or fused with the 1×1 convolution that feeds it.

use std::ops::Range;

use edgecap_format::{Filter, LANES, Shape, Window};
use fearless_simd::{Simd, dispatch, prelude::*};

use super::{
    InstructionSet,
    conv::pointwise,
    planes::{Block, Extent, Patch, Planes, claim},
    vector::{Vector, activate, is_one_register, load, load_half, splat},
};

/// How many planes [`expand_depthwise`] keeps in its scratch space at once.
pub const EXPANDED_PLANES: usize = 2;

/// Computes `output`'s part of a depthwise convolution.
pub fn depthwise(set: InstructionSet, filter: &Filter, input: Planes, output: &mut Patch) {
    for plane in output.planes() {
        let band = Band { blocks: input.plane(plane), first_row: 0, shape: input.shape };
        convolve_plane(set, filter, band, plane, output);
    }
}

/// Computes `output`'s part of `filter` applied to the 1×1 convolution `expansion` of `input`.
///
/// The expanded value is a network's largest. Here only two planes of a few rows of it exist at a
/// time, and never leave the cache.
pub fn expand_depthwise(
    set: InstructionSet,
    expansion: &Filter,
    filter: &Filter,
    input: Planes,
    output: &mut Patch,
    scratch: &mut Vec<Block>,
) {
    let Shape { height, width, .. } = input.shape;
    let rows = input_rows(filter.window, &output.rows(), height);
    let pixels = rows.len() * width;
    let scratch = claim(scratch, EXPANDED_PLANES * pixels);
    for first in output.planes().step_by(EXPANDED_PLANES) {
        let planes = first..output.planes().end.min(first + EXPANDED_PLANES);
        let extent = Extent { planes: planes.clone(), rows: rows.clone() };
        pointwise(
            set,
            expansion,
            input.into(),
            None,
            &mut Patch::in_scratch(scratch, width, extent),
        );
        for (plane, blocks) in planes.zip(scratch.chunks_exact(pixels)) {
            let band = Band { blocks, first_row: rows.start, shape: input.shape };
            convolve_plane(set, filter, band, plane, output);
        }
    }
}

/// The input rows that lie under some output rows.
#[inline(always)]
fn input_rows(window: Window, output_rows: &Range<usize>, height: usize) -> Range<usize> {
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
    dispatch!(set.0, simd => convolve_plane_with(simd, filter, input, plane, output));
}

/// Constant windows let the compiler unroll a tile and share its loads between neighbours.
#[inline(always)]
fn convolve_plane_with<S: Simd>(
    simd: S,
    filter: &Filter,
    input: Band,
    plane: usize,
    output: &mut Patch,
) {
    let tiler = Tiler { filter, input, plane };
    match (filter.window.kernel, filter.window.stride, is_one_register::<S>()) {
        (3, 1, true) => tiler.run::<S, 10, 12>(simd, 3, 1, output),
        (3, 2, true) => tiler.run::<S, 5, 11>(simd, 3, 2, output),
        (5, 1, true) => tiler.run::<S, 10, 14>(simd, 5, 1, output),
        (5, 2, true) => tiler.run::<S, 5, 13>(simd, 5, 2, output),
        (3, 1, false) => tiler.run::<S, 5, 7>(simd, 3, 1, output),
        (3, 2, false) => tiler.run::<S, 5, 11>(simd, 3, 2, output),
        (5, 1, false) => tiler.run::<S, 5, 9>(simd, 5, 1, output),
        (5, 2, false) => tiler.run::<S, 5, 13>(simd, 5, 2, output),
        (kernel, stride, _) => tiler.run::<S, 1, 0>(simd, kernel, stride, output),
    }
}

struct Tiler<'a> {
    filter: &'a Filter,
    input: Band<'a>,
    plane: usize,
}

impl Tiler<'_> {
    /// Works in tiles of `PIXELS` outputs, which lie over `SPAN` inputs. A `SPAN` of zero stands
    /// for a window that is not known when compiling.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]
    fn run<S: Simd, const PIXELS: usize, const SPAN: usize>(
        &self,
        simd: S,
        kernel: usize,
        stride: usize,
        output: &mut Patch,
    ) {
        let Self { filter, input, plane } = *self;
        let (padding, width) = (filter.window.padding, input.shape.width);
        let taps = &filter.weights.as_chunks::<LANES>().0[plane * kernel * kernel..];
        let bias = load(simd, &filter.bias.as_chunks().0[plane]);
        let (rows, output_width) = (output.rows(), output.width());
        for (y, results) in rows.zip(output.plane_mut(plane).chunks_exact_mut(output_width)) {
            let window_rows = input_rows(filter.window, &(y..y + 1), input.shape.height);
            for (tile, results) in results.chunks_mut(PIXELS).enumerate() {
                let left = (tile * PIXELS * stride).wrapping_sub(padding);
                let mut sums = [bias; PIXELS];
                for row in window_rows.clone() {
                    let taps = &taps[(row + padding - y * stride) * kernel..][..kernel];
                    let row = &input.blocks[(row - input.first_row) * width..][..width];
                    let mut inputs = [splat(simd, 0.0); SPAN];
                    for x in 0..SPAN {
                        inputs[x] = load_padded(simd, row, left.wrapping_add(x));
                    }
                    for k in 0..kernel {
                        let weight = load_half(simd, &taps[k]);
                        for m in 0..PIXELS {
                            let value = match SPAN {
                                0 => load_padded(simd, row, left.wrapping_add(k)),
                                _ => inputs[m * stride + k],
                            };
                            sums[m] = value.mul_add(weight, sums[m]);
                        }
                    }
                }
                activate(simd, filter.activation, &mut sums);
                for m in 0..PIXELS {
                    if let Some(result) = results.get_mut(m) {
                        sums[m].store_array(&mut result.0);
                    }
                }
            }
        }
    }
}

/// The padding is whatever fails the bounds check, on either side.
#[inline(always)]
fn load_padded<S: Simd>(simd: S, row: &[Block], x: usize) -> Vector<S> {
    match row.get(x) {
        Some(block) => load(simd, &block.0),
        None => splat(simd, 0.0),
    }
}
