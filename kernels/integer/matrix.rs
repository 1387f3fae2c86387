//! The right side of a product: weights, rounded once.

use bytemuck::{Zeroable, cast, cast_slice};
use edgecap_format::LANES;
use fearless_simd::{Simd, i32x16, prelude::*};

use super::{MIN_STEP, SHORTS_NORM, Width, dot::Words, nearest};
use crate::Error;
use crate::kernels::{
    InstructionSet, dispatch,
    planes::Block,
    vector::{Vector, load, splat},
};

/// What eight bytes of one sign may add up to before rounding, which can add 4. Times 255, the most
/// that an input can be, that still fits in a short.
const BYTES_TOTAL: f32 = 124.0;

/// Panels of 16 columns each.
pub struct Matrix {
    pub(super) set: InstructionSet,
    pub(super) width: Width,
    pub(super) cells: usize,
    /// `[panel][cell][word]`, as the bits of blocks.
    words: Vec<Block>,
    /// `[panel]`: what a level stands for in each column.
    pub(super) steps: Vec<Block>,
    /// `[panel]`: the sum of each column's levels.
    pub(super) totals: Vec<Block>,
}

/// Sixteen rows of a panel.
pub type Cell = [Block; LANES];

impl Matrix {
    /// Room for `panels`, which are then pushed in order.
    pub(super) fn new(
        set: InstructionSet,
        width: Width,
        panels: usize,
        cells: usize,
    ) -> Result<Self, Error> {
        assert!(width == Width::Shorts || set.multiplies_bytes());
        let (mut words, count) = (Vec::new(), panels * cells * width.words_in_cell());
        let bytes = count as u64 * size_of::<Block>() as u64;
        words.try_reserve_exact(count).map_err(|_| Error::OutOfMemory { bytes })?;
        Ok(Self { set, width, cells, words, steps: Vec::new(), totals: Vec::new() })
    }

    pub(super) fn push(&mut self, panel: &[Cell]) {
        assert_eq!(panel.len(), self.cells);
        let start = self.words.len();
        self.words.resize(start + self.cells * self.width.words_in_cell(), Block::zeroed());
        let words = &mut self.words[start..];
        let (step, total) = dispatch!(self.set.0, simd => match self.width {
            Width::Bytes => round::<_, 4>(panel, step_of_bytes(simd, panel), words),
            Width::Shorts => round::<_, 2>(panel, step_of_shorts(simd, panel), words),
        });
        self.steps.push(step);
        self.totals.push(total);
    }

    /// Empty past the last one.
    #[inline(always)]
    pub(super) fn panel(&self, index: usize) -> &[Words] {
        let length = self.cells * self.width.words_in_cell();
        cast_slice(self.words.get(index * length..(index + 1) * length).unwrap_or_default())
    }
}

/// AVX2 adds up the products of a cell in two shorts: one takes the first two bytes of each word,
/// and one the others.
#[inline(always)]
fn step_of_bytes<S: Simd>(simd: S, panel: &[Cell]) -> Vector<S> {
    let mut largest = splat(simd, 0.0);
    for cell in panel {
        for half in 0..2 {
            let (mut sum, mut magnitude) = (splat(simd, 0.0), splat(simd, 0.0));
            for index in 0..LANES / 2 {
                let weight = load(simd, &cell[index / 2 * 4 + 2 * half + index % 2].0);
                (sum, magnitude) = (sum + weight, magnitude + weight.abs());
            }
            // Twice the larger of the positive weights' sum and the negative ones'.
            largest = largest.max(magnitude + sum.abs());
        }
    }
    largest / (2.0 * BYTES_TOTAL)
}

#[inline(always)]
fn step_of_shorts<S: Simd>(simd: S, panel: &[Cell]) -> Vector<S> {
    let mut squares = splat(simd, 0.0);
    for row in panel.as_flattened() {
        squares = load(simd, &row.0).mul_add(load(simd, &row.0), squares);
    }
    squares.sqrt() / SHORTS_NORM
}

/// Packs `LEVELS` rows into each of `words`. Returns the columns' steps and totals.
#[inline(always)]
fn round<S: Simd, const LEVELS: usize>(
    panel: &[Cell],
    step: Vector<S>,
    words: &mut [Block],
) -> (Block, Block) {
    let (simd, step, bits) = (step.simd, step.max(MIN_STEP), 32 / LEVELS as u32);
    let (factor, mut total) = (splat(simd, 1.0) / step, i32x16::splat(simd, 0));
    for (rows, word) in panel.as_flattened().as_chunks::<LEVELS>().0.iter().zip(words) {
        let mut packed = i32x16::splat(simd, 0);
        for (place, row) in (0..).zip(rows) {
            let levels = nearest(load(simd, &row.0), factor, 0.0);
            packed |= (levels & ((1 << bits) - 1)) << (place * bits);
            total += levels;
        }
        *word = cast(packed.to_array());
    }
    (Block(step.to_array()), Block(total.to_float::<Vector<S>>().to_array()))
}
