//! Convolution as a register-tiled matrix product that reads its operands where they lie.

use std::ops::Range;

use edgecap_format::{Activation, Filter, LANES, Shape, Window};
use fearless_simd::{Simd, prelude::*};
use half::f16;

use super::{
    InstructionSet, dispatch,
    elementwise::finish,
    planes::{Block, Patch, Planes, claim},
    vector::{is_one_register, load, load_half, splat},
};

/// A convolution's input: planes whose pixels hold `lanes` channels each.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    values: &'a [f32],
    shape: Shape,
    lanes: usize,
}

impl<'a> Source<'a> {
    /// The picture keeps its three channels side by side: in blocks it would be five times larger.
    pub fn picture(values: &'a [f32], shape: Shape) -> Self {
        Self { values, shape, lanes: shape.channels }
    }

    fn planes(self) -> usize {
        self.shape.channels.div_ceil(self.lanes)
    }
}

impl<'a> From<Planes<'a>> for Source<'a> {
    fn from(planes: Planes<'a>) -> Self {
        Self { values: bytemuck::cast_slice(planes.blocks), shape: planes.shape, lanes: LANES }
    }
}

/// Computes `output`'s part of a convolution.
pub fn conv(
    set: InstructionSet,
    filter: &Filter,
    input: Source,
    residual: Option<Planes>,
    output: &mut Patch,
    scratch: &mut Vec<Block>,
) {
    if filter.window == Window::POINT && input.lanes == LANES {
        return pointwise(set, filter, input, residual, output);
    }
    let product = Product::new(filter, input, residual);
    let Window { kernel, stride, .. } = filter.window;
    // Each output row is computed from a padded copy of its input rows, which stays in the cache.
    for (index, row) in output.rows().enumerate() {
        let (band, row_stride) = padded_rows(input, filter.window, row, scratch);
        let (channels, lanes) = (input.shape.channels, input.lanes);
        let pixels = index * output.width()..(index + 1) * output.width();
        if channels == lanes {
            // With one full plane, a row of the window is one run of memory.
            let runs = (0..kernel).map(|y| (y * row_stride, kernel * lanes));
            let operand = Operand { values: band, pixel_stride: stride * lanes, runs };
            dispatch!(set.0, simd => product.run(simd, &operand, pixels, output));
        } else {
            let runs = (0..kernel * kernel).flat_map(|tap| {
                let offset = tap / kernel * row_stride + tap % kernel * lanes;
                channel_runs(channels, kernel * row_stride).map(move |(at, n)| (at + offset, n))
            });
            let operand = Operand { values: band, pixel_stride: stride * lanes, runs };
            dispatch!(set.0, simd => product.run(simd, &operand, pixels, output));
        }
    }
}

/// Computes `output`'s part of a 1×1 convolution of planes.
pub fn pointwise(
    set: InstructionSet,
    filter: &Filter,
    input: Source,
    residual: Option<Planes>,
    output: &mut Patch,
) {
    let product = Product::new(filter, input, residual);
    let values = &input.values[output.pixels().start * LANES..];
    let pixels = 0..output.pixels().len();
    dispatch!(set.0, simd => {
        let runs = channel_runs(input.shape.channels, input.shape.pixels() * LANES);
        product.run(simd, &Operand { values, pixel_stride: LANES, runs }, pixels, output);
    });
}

/// Where one pixel's channels lie, as an offset and a length for each plane.
#[inline(always)]
fn channel_runs(channels: usize, plane_stride: usize) -> impl Iterator<Item = Run> + Clone {
    (0..channels.div_ceil(LANES))
        .map(move |plane| (plane * plane_stride, LANES.min(channels - plane * LANES)))
}

/// Copies the input rows under one output row, with their padding. Returns them and a row's length.
fn padded_rows<'a>(
    input: Source,
    window: Window,
    output_row: usize,
    scratch: &'a mut Vec<Block>,
) -> (&'a [f32], usize) {
    let (margin, length) = (window.padding * input.lanes, input.shape.width * input.lanes);
    let row_stride = length + 2 * margin;
    let size = input.planes() * window.kernel * row_stride;
    let band = &mut bytemuck::cast_slice_mut(claim(scratch, size.div_ceil(LANES)))[..size];
    for (index, padded) in band.chunks_exact_mut(row_stride).enumerate() {
        let row = (output_row * window.stride + index % window.kernel).wrapping_sub(window.padding);
        if row < input.shape.height {
            let start = (index / window.kernel * input.shape.height + row) * length;
            padded[..margin].fill(0.0);
            padded[margin..][..length].copy_from_slice(&input.values[start..][..length]);
            padded[margin + length..].fill(0.0);
        } else {
            padded.fill(0.0);
        }
    }
    (band, row_stride)
}

/// An offset and a length.
type Run = (usize, usize);

/// The left side of the product. Output pixel `p` reads the `runs`, in the weights' order, from
/// `values[p * pixel_stride..]`.
struct Operand<'a, Runs> {
    values: &'a [f32],
    pixel_stride: usize,
    runs: Runs,
}

/// The right side of the product, and what happens to its results.
struct Product<'a> {
    weights: &'a [[f16; LANES]],
    bias: &'a [[f32; LANES]],
    /// Rows of weights for each output plane.
    depth: usize,
    activation: Activation,
    residual: Option<Planes<'a>>,
}

impl<'a> Product<'a> {
    fn new(filter: &'a Filter, input: Source, residual: Option<Planes<'a>>) -> Self {
        Self {
            weights: filter.weights.as_chunks().0,
            bias: filter.bias.as_chunks().0,
            depth: filter.window.kernel.pow(2) * input.shape.channels,
            activation: filter.activation,
            residual,
        }
    }

    /// Fills `pixels` of each plane of `output`, with tiles that just fit in the registers.
    #[inline(always)]
    fn run<S: Simd>(
        &self,
        simd: S,
        operand: &Operand<impl Iterator<Item = Run> + Clone>,
        pixels: Range<usize>,
        output: &mut Patch,
    ) {
        let mut planes = output.planes();
        while !planes.is_empty() {
            let (plane, pixels) = (planes.start, pixels.clone());
            planes.start += if const { !is_one_register::<S>() } {
                self.strip::<S, 5, 3, 1>(simd, operand, plane, pixels, output)
            } else if planes.len() >= 2 {
                self.strip::<S, 10, 6, 2>(simd, operand, plane, pixels, output)
            } else {
                self.strip::<S, 10, 6, 1>(simd, operand, plane, pixels, output)
            };
        }
    }

    /// Fills `pixels` of `PLANES` planes, in tiles of `PIXELS` and then `TAIL`. Returns `PLANES`.
    #[inline(always)]
    fn strip<S: Simd, const PIXELS: usize, const TAIL: usize, const PLANES: usize>(
        &self,
        simd: S,
        operand: &Operand<impl Iterator<Item = Run> + Clone>,
        plane: usize,
        pixels: Range<usize>,
        output: &mut Patch,
    ) -> usize {
        let mut pixel = pixels.start;
        while pixel < pixels.end {
            let (from, left) = (pixel - pixels.start, pixels.end - pixel);
            // Two short tiles beat a full one and single pixels.
            pixel += if left >= PIXELS && left != 2 * TAIL {
                self.tile::<S, PIXELS, PLANES>(simd, operand, from, plane, pixel, output)
            } else if left >= TAIL {
                self.tile::<S, TAIL, PLANES>(simd, operand, from, plane, pixel, output)
            } else {
                self.tile::<S, 1, PLANES>(simd, operand, from, plane, pixel, output)
            };
        }
        // Done in a tile, this would have the compiler write the sums out after every product.
        for plane in plane..plane + PLANES {
            let added = self.residual.map(|residual| residual.rows(plane, &output.rows()));
            let added = added.map_or(&[][..], |added| &added[pixels.clone()]);
            finish(simd, self.activation, &mut output.plane_mut(plane)[pixels.clone()], added);
        }
        PLANES
    }

    /// Fills one tile from the operand's pixels at `from`, and returns `PIXELS`.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]
    fn tile<S: Simd, const PIXELS: usize, const PLANES: usize>(
        &self,
        simd: S,
        operand: &Operand<impl Iterator<Item = Run> + Clone>,
        from: usize,
        plane: usize,
        pixel: usize,
        output: &mut Patch,
    ) -> usize {
        let stride = operand.pixel_stride;
        let mut sums = [[splat(simd, 0.0); PIXELS]; PLANES];
        let mut panels = [self.weights; PLANES];
        for n in 0..PLANES {
            sums[n] = [load(simd, &self.bias[plane + n]); PIXELS];
            panels[n] = &self.weights[(plane + n) * self.depth..][..self.depth];
        }
        let mut depth = 0;
        for (offset, length) in operand.runs.clone() {
            let inputs = &operand.values[from * stride + offset..];
            assert!((PIXELS - 1) * stride + length <= inputs.len() && depth + length <= self.depth);
            for k in 0..length {
                let mut weights = [splat(simd, 0.0); PLANES];
                for n in 0..PLANES {
                    // SAFETY: a panel has `self.depth` rows, which the assertion covers.
                    weights[n] = load_half(simd, unsafe { panels[n].get_unchecked(depth + k) });
                }
                for m in 0..PIXELS {
                    // SAFETY: the assertion covers the largest `m` and `k`.
                    let input = splat(simd, unsafe { *inputs.get_unchecked(m * stride + k) });
                    for n in 0..PLANES {
                        sums[n][m] = input.mul_add(weights[n], sums[n][m]);
                    }
                }
            }
            depth += length;
        }
        for n in 0..PLANES {
            let results = &mut output.plane_mut(plane + n)[pixel..][..PIXELS];
            for m in 0..PIXELS {
                sums[n][m].store_array(&mut results[m].0);
            }
        }
        PIXELS
    }
}
