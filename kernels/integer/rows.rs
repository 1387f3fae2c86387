//! The left side of a product: inputs, rounded as they are met.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use fearless_simd::{Simd, i8x16, i16x16, prelude::*};

use super::{BYTES, MIN_STEP, Matrix, SHORTS, SHORTS_NORM, Width, dot::BYTE_BIAS, nearest};
use crate::kernels::{
    dispatch,
    planes::{Block, claim},
    vector::{Vector, is_one_register, load, splat},
};

/// The most rows that are rounded together.
pub const BATCH: usize = 36;

/// A thread's rows, laid out for one [`Matrix`]. They come in groups that are multiplied apart.
#[derive(Default)]
pub struct Rows {
    /// `[group][tile][cell][row][word]`, as the bits of blocks.
    words: Vec<Block>,
    /// `[group][row]`
    scales: Vec<Scale>,
    /// The rows of a group, as far as the end of its last tile.
    padded: usize,
}

/// A level stands for `(level - zero) × step`.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    pub step: f32,
    pub zero: f32,
}

/// Floats that are to become rows.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// `[cell][row]`
    pub blocks: &'a [Block],
    pub cell_stride: usize,
    /// At most [`BATCH`].
    pub rows: usize,
}

/// The rows in a tile, whose sums fill the registers.
#[inline(always)]
const fn tile_rows<S: Simd>(_: S) -> usize {
    if is_one_register::<S>() { 10 } else { 5 }
}

impl Rows {
    /// Makes room for `groups` of `count` rows. They hold stale numbers until they are set.
    pub(super) fn reset(&mut self, matrix: &Matrix, groups: usize, count: usize) {
        self.padded = count.next_multiple_of(dispatch!(matrix.set.0, simd => tile_rows(simd)));
        let words = groups * self.padded * matrix.cells * matrix.width.words_in_cell();
        claim(&mut self.words, (words * size_of::<i32>()).div_ceil(size_of::<Block>()));
        self.scales.resize(groups * self.padded, Scale::default());
    }

    /// Rounds a batch into the rows from `first` on, in the first group.
    pub(super) fn set_run(&mut self, matrix: &Matrix, first: usize, batch: Batch) {
        self.set(matrix, first, 1, batch);
    }

    /// Rounds a batch into one row of each group.
    pub(super) fn set_in_each_group(&mut self, matrix: &Matrix, row: usize, batch: Batch) {
        self.set(matrix, row, self.padded, batch);
    }

    /// Each pass covers all the rows before the next starts, so that they hide each other's waits.
    fn set(&mut self, matrix: &Matrix, first: usize, stride: usize, batch: Batch) {
        let Self { words, scales, .. } = self;
        dispatch!(matrix.set.0, simd => {
            let measured = match matrix.width {
                Width::Bytes => batch.scales_of_bytes(simd, matrix.cells),
                Width::Shorts => batch.scales_of_shorts(simd, matrix.cells),
            };
            for (row, &Scale { step, zero }) in measured[..batch.rows].iter().enumerate() {
                let (index, tile) = (first + row * stride, tile_rows(simd));
                scales[index] = Scale { step, zero: zero + f32::from(BYTE_BIAS) };
                let start = index / tile * tile * matrix.cells + index % tile;
                let factor = splat(simd, step.recip());
                match matrix.width {
                    Width::Bytes => {
                        let cells: &mut [[i32; BYTES]] = &mut cast_slice_mut(words)[start..];
                        for cell in 0..matrix.cells {
                            let (low, high) = batch.round(cell, row, factor, zero).split();
                            let bytes: i8x16<_> = low.saturating_narrow(high) ^ BYTE_BIAS as i8;
                            cells[cell * tile] = cast(bytes.to_array());
                        }
                    }
                    Width::Shorts => {
                        let cells: &mut [[i32; SHORTS]] = &mut cast_slice_mut(words)[start..];
                        for cell in 0..matrix.cells {
                            cells[cell * tile] = cast(batch.round(cell, row, factor, 0.0).to_array());
                        }
                    }
                }
            }
        });
    }

    /// The cells and the scales of the tile that starts at a row of a group.
    #[inline(always)]
    pub(super) fn tile<const WORDS: usize, const ROWS: usize>(
        &self,
        cells: usize,
        (group, row): (usize, usize),
    ) -> (&[[[i32; WORDS]; ROWS]], &[Scale]) {
        let (index, words): (_, &[i32]) = (group * self.padded + row, cast_slice(&self.words));
        let tile = &words[index * cells * WORDS..][..ROWS * cells * WORDS];
        (tile.as_chunks().0.as_chunks().0, &self.scales[index..][..ROWS])
    }
}

impl Batch<'_> {
    #[inline(always)]
    pub fn cell(&self, cell: usize) -> &[Block] {
        &self.blocks[cell * self.cell_stride..][..self.rows]
    }

    /// The levels span a row's range, and one of them is exactly zero, as most inputs may be.
    #[inline(always)]
    fn scales_of_bytes<S: Simd>(&self, simd: S, cells: usize) -> [Scale; BATCH] {
        let mut ranges = [[splat(simd, 0.0); 2]; BATCH];
        for cell in 0..cells {
            for ([lowest, highest], block) in ranges.iter_mut().zip(self.cell(cell)) {
                let value = load(simd, &block.0);
                (*lowest, *highest) = (lowest.min(value), highest.max(value));
            }
        }
        let mut scales = [Scale::default(); BATCH];
        for (scale, [lowest, highest]) in scales.iter_mut().zip(&ranges[..self.rows]) {
            let lowest = lowest.reduce_min();
            let step = (highest.reduce_max() - lowest) * (1.0 / 255.0) + MIN_STEP;
            *scale = Scale { step, zero: (-lowest / step).round_ties_even() - 128.0 };
        }
        scales
    }

    #[inline(always)]
    fn scales_of_shorts<S: Simd>(&self, simd: S, cells: usize) -> [Scale; BATCH] {
        let mut squares = [splat(simd, 0.0); BATCH];
        for cell in 0..cells {
            for (sum, block) in squares.iter_mut().zip(self.cell(cell)) {
                *sum = load(simd, &block.0).mul_add(load(simd, &block.0), *sum);
            }
        }
        let mut scales = [Scale::default(); BATCH];
        for (scale, sum) in scales.iter_mut().zip(&squares[..self.rows]) {
            scale.step = sum.reduce_sum().sqrt() * SHORTS_NORM.recip() + MIN_STEP;
        }
        scales
    }

    #[inline(always)]
    fn round<S: Simd>(&self, cell: usize, row: usize, factor: Vector<S>, zero: f32) -> i16x16<S> {
        let values = load(factor.simd, &self.blocks[cell * self.cell_stride + row].0);
        let (low, high) = nearest(values, factor, zero).split();
        low.saturating_narrow(high)
    }
}
