//! 3×3 convolution by Winograd's F(4×4, 3×3), with a quarter of the multiplies.
//!
//! A tile of 4×4 outputs lies over 6×6 inputs. Both those and the filter are transformed to 36
//! points, at each of which the convolution is a plain matrix product. The transforms magnify
//! rounding, so that product is of shorts. The points are 0, ±1, ±2 and infinity, as in Lavin and
//! Gray, "Fast Algorithms for Convolutional Neural Networks".

use std::ops::Range;

use bytemuck::Zeroable;
use edgecap_format::{Filter, LANES, Window};
use fearless_simd::{Simd, prelude::*};

use super::{
    Matrix, Rows, Width,
    conv::widen,
    matrix::Cell,
    product::{PLANES, Product},
    rows::Batch,
};
use crate::Error;
use crate::kernels::{
    InstructionSet, dispatch,
    planes::{Block, Extent, Patch, Planes, claim},
    vector::{Vector, activate, load, splat},
};

/// The only window that it computes.
pub const WINDOW: Window = Window { kernel: 3, stride: 1, padding: 1 };
/// The side of a tile of outputs.
pub const TILE: usize = 4;
const SPAN: usize = TILE + 2;
const POINTS: usize = SPAN * SPAN;

/// How many tiles are worth transforming together. Each batch reads all the weights, so a wide
/// layer needs a large one, where a narrow layer's can stay in the cache.
pub fn batch_tiles(channels: usize) -> usize {
    (channels / 50 * 10).clamp(20, 100)
}

/// Transforms and rounds a filter that reads this many channels. Its panels are `[plane][point]`.
pub fn prepare(set: InstructionSet, filter: &Filter, channels: usize) -> Result<Matrix, Error> {
    const SPREAD: [[f32; 3]; SPAN] = [
        [1.0 / 4.0, 0.0, 0.0],
        [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
        [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
        [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
        [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
        [0.0, 0.0, 1.0],
    ];
    let (cells, planes) = (channels.div_ceil(LANES), filter.channels.div_ceil(LANES));
    let mut matrix = Matrix::new(set, Width::Shorts, POINTS * planes, cells)?;
    let (mut taps, mut panel) = (vec![Cell::zeroed(); 9 * cells], vec![Cell::zeroed(); cells]);
    for plane in 0..planes {
        widen(set, filter, channels, plane, &mut taps);
        let taps = taps.as_flattened();
        for point in 0..POINTS {
            let (down, across) = (SPREAD[point / SPAN], SPREAD[point % SPAN]);
            let factors: [f32; 9] = std::array::from_fn(|tap| down[tap / 3] * across[tap % 3]);
            let rows = panel.as_flattened_mut().iter_mut().enumerate();
            dispatch!(set.0, simd => for (row, result) in rows {
                let mut sum = splat(simd, 0.0);
                for (tap, &factor) in factors.iter().enumerate() {
                    sum = load(simd, &taps[tap * cells * LANES + row].0).mul_add(factor, sum);
                }
                sum.store_array(&mut result.0);
            });
            matrix.push(&panel);
        }
    }
    Ok(matrix)
}

/// A convolution, and the 2×2 max pool that may follow it.
pub struct Winograd<'a> {
    pub matrix: &'a Matrix,
    pub filter: &'a Filter,
    pub input: Planes<'a>,
    pub is_pooled: bool,
}

impl Winograd<'_> {
    /// Computes `output`'s part of the result. Its rows start at the edge of a tile.
    pub fn run(&self, output: &mut Patch, rows: &mut Rows, scratch: &mut Vec<Block>) {
        let (side, across) = (self.result_side(), self.tiles_across());
        let tiles = output.rows().start / side * across..output.rows().end.div_ceil(side) * across;
        let batches = tiles.len().div_ceil(batch_tiles(self.input.shape.channels));
        let size = tiles.len().div_ceil(batches).next_multiple_of(10);
        for first in tiles.clone().step_by(size) {
            self.run_batch(first..tiles.end.min(first + size), output, rows, scratch);
        }
    }

    fn run_batch(
        &self,
        tiles: Range<usize>,
        output: &mut Patch,
        rows: &mut Rows,
        scratch: &mut Vec<Block>,
    ) {
        let matrix = self.matrix;
        rows.reset(matrix, POINTS, tiles.len());
        let points = claim(scratch, POINTS * matrix.cells);
        for (row, tile) in tiles.clone().enumerate() {
            dispatch!(matrix.set.0, simd => self.spread(simd, tile, points));
            let batch = Batch { blocks: points, cell_stride: POINTS, rows: POINTS };
            rows.set_in_each_group(matrix, row, batch);
        }

        // An odd stride keeps a tile's points from all falling into one set of the cache.
        let stride = PLANES * tiles.len() + 1;
        let products = claim(scratch, POINTS * stride);
        for first in output.planes().step_by(PLANES) {
            let planes = first..output.planes().end.min(first + PLANES);
            for (group, products) in products.chunks_mut(stride).enumerate() {
                let extent = Extent { planes: planes.clone(), rows: 0..1 };
                Product { rows, group, groups: POINTS, matrix, biases: &[] }
                    .run(first, &mut Patch::in_scratch(products, tiles.len(), extent));
            }
            dispatch!(matrix.set.0, simd => for plane in planes {
                for (row, tile) in tiles.clone().enumerate() {
                    let products = &products[(plane - first) * tiles.len() + row..];
                    self.collect(simd, (products, stride), plane, tile, output);
                }
            });
        }
    }

    /// Transforms the inputs under a tile into `[plane][point]`.
    #[inline(always)]
    fn spread<S: Simd>(&self, simd: S, tile: usize, points: &mut [Block]) {
        let (shape, [top, left]) =
            (self.input.shape, self.corner(tile).map(|at| at.wrapping_sub(1)));
        for (plane, points) in points.as_chunks_mut::<POINTS>().0.iter_mut().enumerate() {
            let mut lines = [[splat(simd, 0.0); SPAN]; SPAN];
            for (y, line) in lines.iter_mut().enumerate() {
                let y = top.wrapping_add(y);
                if y < shape.height {
                    let row = self.input.rows(plane, &(y..y + 1));
                    let mut inputs = [splat(simd, 0.0); SPAN];
                    for (x, input) in inputs.iter_mut().enumerate() {
                        if let Some(block) = row.get(left.wrapping_add(x)) {
                            *input = load(simd, &block.0);
                        }
                    }
                    *line = spread_line(inputs);
                }
            }
            for x in 0..SPAN {
                let [a, b, c, d, e, f] = &lines;
                let column = spread_line([a[x], b[x], c[x], d[x], e[x], f[x]]);
                for (y, point) in column.iter().enumerate() {
                    point.store_array(&mut points[y * SPAN + x].0);
                }
            }
        }
    }

    /// Transforms one plane's products, which are `stride` apart, into a tile of the result.
    #[inline(always)]
    fn collect<S: Simd>(
        &self,
        simd: S,
        (products, stride): (&[Block], usize),
        plane: usize,
        tile: usize,
        output: &mut Patch,
    ) {
        let mut columns = [[splat(simd, 0.0); TILE]; SPAN];
        for (x, column) in columns.iter_mut().enumerate() {
            let mut points = [splat(simd, 0.0); SPAN];
            for (y, point) in points.iter_mut().enumerate() {
                *point = load(simd, &products[(y * SPAN + x) * stride].0);
            }
            *column = collect_line(points);
        }
        let (shape, [top, left]) = (self.input.shape, self.corner(tile));
        let bias = load(simd, &self.filter.bias.as_chunks().0[plane]);
        let (first_row, width, shift) = (output.rows().start, output.width(), self.is_pooled as u8);
        let results = output.plane_mut(plane);
        for y in 0..TILE.min(shape.height - top) {
            let [a, b, c, d, e, f] = &columns;
            let [p, q, r, s] = collect_line([a[y], b[y], c[y], d[y], e[y], f[y]]);
            let mut line = [p + bias, q + bias, r + bias, s + bias];
            activate(simd, self.filter.activation, &mut line);
            let results = &mut results[(((top + y) >> shift) - first_row) * width..][..width];
            for (x, mut value) in line.into_iter().enumerate() {
                if left + x < shape.width {
                    let result = &mut results[(left + x) >> shift].0;
                    if self.is_pooled && (x | y) % 2 == 1 {
                        value = value.max(load(simd, result));
                    }
                    value.store_array(result);
                }
            }
        }
    }

    #[inline(always)]
    fn corner(&self, tile: usize) -> [usize; 2] {
        [tile / self.tiles_across() * TILE, tile % self.tiles_across() * TILE]
    }

    #[inline(always)]
    fn tiles_across(&self) -> usize {
        self.input.shape.width.div_ceil(TILE)
    }

    fn result_side(&self) -> usize {
        if self.is_pooled { TILE / 2 } else { TILE }
    }
}

#[inline(always)]
fn spread_line<S: Simd>([a, b, c, d, e, f]: [Vector<S>; SPAN]) -> [Vector<S>; SPAN] {
    let (even, odd) = (c.mul_add(-4.0, e), b.mul_add(-4.0, d));
    let (far_even, far_odd) = (e - c, d - b);
    [
        (a - c).mul_add(4.0, far_even),
        even + odd,
        even - odd,
        far_odd.mul_add(2.0, far_even),
        far_odd.mul_add(-2.0, far_even),
        far_odd.mul_add(-4.0, f - d),
    ]
}

#[inline(always)]
fn collect_line<S: Simd>([a, b, c, d, e, f]: [Vector<S>; SPAN]) -> [Vector<S>; TILE] {
    let (even, odd, far_even, far_odd) = (b + c, b - c, d + e, d - e);
    [
        a + even + far_even,
        far_odd.mul_add(2.0, odd),
        far_even.mul_add(4.0, even),
        far_odd.mul_add(8.0, odd) + f,
    ]
}
