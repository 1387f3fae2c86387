//! Convolution as an integer product, with a row for each output pixel's window.

use std::ops::Range;

use bytemuck::Zeroable;
use edgecap_format::{Filter, LANES, Shape, Window};
use fearless_simd::prelude::*;

use super::{
    Matrix, Rows, Width,
    matrix::Cell,
    product::{PLANES, Product},
    rows::{BATCH, Batch},
};
use crate::Error;
use crate::kernels::{
    InstructionSet, dispatch,
    elementwise::{finish, multiply_by},
    planes::{Block, Patch, Planes, claim},
    vector::load_half,
};

/// Rounds the weights of a filter that reads this many channels.
pub fn prepare(
    set: InstructionSet,
    width: Width,
    filter: &Filter,
    channels: usize,
) -> Result<Matrix, Error> {
    let cells = filter.window.kernel.pow(2) * channels.div_ceil(LANES);
    let planes = filter.channels.div_ceil(LANES);
    let (mut matrix, mut panel) =
        (Matrix::new(set, width, planes, cells)?, vec![Cell::zeroed(); cells]);
    for plane in 0..planes {
        widen(set, filter, channels, plane, &mut panel);
        matrix.push(&panel);
    }
    Ok(matrix)
}

/// One plane's weights, as `[tap][input plane]`. The rows past the last channel are left alone.
pub(super) fn widen(
    set: InstructionSet,
    filter: &Filter,
    channels: usize,
    plane: usize,
    panel: &mut [Cell],
) {
    let depth = filter.window.kernel.pow(2) * channels;
    let taps = filter.weights.as_chunks().0[plane * depth..][..depth].chunks(channels);
    let widened = panel.as_flattened_mut().chunks_mut(channels.next_multiple_of(LANES));
    dispatch!(set.0, simd => for (halves, floats) in taps.zip(widened) {
        for (half, float) in halves.iter().zip(floats) {
            load_half(simd, half).store_array(&mut float.0);
        }
    });
}

/// Rounds the windows of some output rows, which are `width` pixels long. The input of a 1×1
/// window may be multiplied by `gates` on the way.
pub fn gather(
    matrix: &Matrix,
    window: Window,
    input: Planes,
    gates: Option<Planes>,
    (output_rows, width): (Range<usize>, usize),
    rows: &mut Rows,
    scratch: &mut Vec<Block>,
) {
    let pixels = output_rows.start * width..output_rows.end * width;
    let (planes, Shape { height, width: input_width, .. }) = (input.shape.blocks(), input.shape);
    rows.reset(matrix, 1, pixels.len());
    if window == Window::POINT {
        for first in pixels.clone().step_by(BATCH) {
            let (blocks, cell_stride) = (&input.blocks[first..], input.shape.pixels());
            let batch = Batch { blocks, cell_stride, rows: BATCH.min(pixels.end - first) };
            let batch = gates.map_or(batch, |gates| gated(matrix.set, batch, gates, scratch));
            rows.set_run(matrix, first - pixels.start, batch);
        }
        return;
    }
    let taps = claim(scratch, matrix.cells);
    for (row, pixel) in pixels.enumerate() {
        for (tap, blocks) in taps.chunks_mut(planes).enumerate() {
            let [y, x] =
                [(pixel / width, tap / window.kernel), (pixel % width, tap % window.kernel)]
                    .map(|(at, tap)| (at * window.stride + tap).wrapping_sub(window.padding));
            for (plane, block) in blocks.iter_mut().enumerate() {
                let is_inside = y < height && x < input_width;
                *block = if is_inside {
                    input.plane(plane)[y * input_width + x]
                } else {
                    Block::zeroed()
                };
            }
        }
        rows.set_run(matrix, row, Batch { blocks: taps, cell_stride: 1, rows: 1 });
    }
}

fn gated<'a>(
    set: InstructionSet,
    batch: Batch,
    gates: Planes,
    scratch: &'a mut Vec<Block>,
) -> Batch<'a> {
    let (rows, blocks) = (batch.rows, claim(scratch, gates.blocks.len() * batch.rows));
    dispatch!(set.0, simd => for (cell, results) in blocks.chunks_exact_mut(rows).enumerate() {
        multiply_by(simd, &gates.blocks[cell], batch.cell(cell), results);
    });
    Batch { blocks, cell_stride: rows, rows }
}

/// Computes `output`'s part of a convolution, from the windows that were gathered for its rows.
pub fn multiply(
    matrix: &Matrix,
    filter: &Filter,
    rows: &Rows,
    residual: Option<Planes>,
    output: &mut Patch,
) {
    let biases = filter.bias.as_chunks().0;
    let product = Product { rows, group: 0, groups: 1, matrix, biases };
    for first in output.planes().step_by(PLANES) {
        product.run(first, output);
        for plane in (first..output.planes().end).take(PLANES) {
            let added = residual.map_or(&[][..], |residual| residual.rows(plane, &output.rows()));
            let results = output.plane_mut(plane);
            dispatch!(matrix.set.0, simd => finish(simd, filter.activation, results, added));
        }
    }
}
