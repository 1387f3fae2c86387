//! Multiplying rows by a matrix, tile by tile, and turning the sums back into floats.

use edgecap_format::LANES;
use fearless_simd::{Simd, prelude::*};

use super::{BYTES, Matrix, Rows, SHORTS, Width, dot};
use crate::kernels::{
    dispatch,
    planes::Patch,
    vector::{Vector, is_one_register, load, splat},
};

/// The most planes that are multiplied together.
pub const PLANES: usize = 2;

/// One of some `groups` of rows, times its own panels in a matrix of `[plane][group]`.
pub struct Product<'a> {
    pub rows: &'a Rows,
    pub group: usize,
    pub groups: usize,
    pub matrix: &'a Matrix,
    /// `[plane]`, or empty.
    pub biases: &'a [[f32; LANES]],
}

impl Product<'_> {
    /// Fills [`PLANES`] planes of `output` from `plane` on, or as many as are left.
    pub fn run(&self, plane: usize, output: &mut Patch) {
        let set = self.matrix.set;
        match self.matrix.width {
            Width::Bytes => {
                dispatch!(set.0, simd => self.run_with::<_, BYTES>(simd, plane, output))
            }
            Width::Shorts => {
                dispatch!(set.0, simd => self.run_with::<_, SHORTS>(simd, plane, output))
            }
        }
    }

    #[inline(always)]
    fn run_with<S: Simd, const WORDS: usize>(&self, simd: S, first: usize, output: &mut Patch) {
        let planes = first..output.planes().end.min(first + PLANES);
        if const { !is_one_register::<S>() } {
            for plane in planes {
                self.strip::<S, WORDS, 5, 1>(simd, plane, output);
            }
        } else if planes.len() == PLANES {
            self.strip::<S, WORDS, 10, PLANES>(simd, first, output);
        } else {
            self.strip::<S, WORDS, 10, 1>(simd, first, output);
        }
    }

    #[inline(always)]
    fn strip<S: Simd, const WORDS: usize, const ROWS: usize, const COUNT: usize>(
        &self,
        simd: S,
        plane: usize,
        output: &mut Patch,
    ) {
        let (matrix, panel) = (self.matrix, |n: usize| (plane + n) * self.groups + self.group);
        let panels: [_; COUNT] = std::array::from_fn(|n| matrix.panel(panel(n)));
        let next = if self.groups == 1 { COUNT } else { 1 };
        let upcoming: [_; COUNT] = std::array::from_fn(|n| matrix.panel(panel(n) + next));
        let tiles = output.pixels().len().div_ceil(ROWS);
        for row in (0..tiles).map(|tile| tile * ROWS) {
            // The next panels come from main memory, and should be here before they are needed.
            for panel in upcoming {
                let lines = panel.get(row / ROWS * PREFETCHED_LINES..).unwrap_or_default();
                lines.iter().take(PREFETCHED_LINES).for_each(dot::prefetch);
            }
            let (cells, scales) = self.rows.tile::<WORDS, ROWS>(matrix.cells, (self.group, row));
            for (n, sums) in dot::tile(simd, cells, panels).iter().enumerate() {
                let steps = load(simd, &matrix.steps[panel(n)].0);
                let totals = load(simd, &matrix.totals[panel(n)].0);
                let bias = self.biases.get(plane + n).map_or(splat(simd, 0.0), |b| load(simd, b));
                let results = &mut output.plane_mut(plane + n)[row..];
                for m in 0..ROWS {
                    let mut sum: Vector<S> = sums[m].to_float();
                    if WORDS == BYTES {
                        sum = totals.mul_add(-scales[m].zero, sum);
                    }
                    if let Some(result) = results.get_mut(m) {
                        sum.mul_add(steps * scales[m].step, bias).store_array(&mut result.0);
                    }
                }
            }
        }
    }
}

/// For each tile. More would wait for each other.
const PREFETCHED_LINES: usize = 16;
