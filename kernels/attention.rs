//! Attention, for sixteen queries at a time.
//!
//! Each lane holds a query. So keys and values are read where they lie, and the softmax runs down
//! the vectors with no shuffle and no mask.

use std::ops::Range;

use edgecap_format::LANES;
use fearless_simd::{Simd, prelude::*};

use super::{
    InstructionSet, dispatch,
    planes::{Block, Patch, Planes, claim},
    vector::{Vector, exp, is_one_register, load, splat},
};

/// The inputs of the operator.
pub struct Attention<'a> {
    pub queries: Planes<'a>,
    pub keys: Planes<'a>,
    pub values: Planes<'a>,
    pub heads: usize,
}

impl Attention<'_> {
    /// Computes `output`'s part of the result.
    pub fn run(&self, set: InstructionSet, output: &mut Patch, scratch: &mut Vec<Block>) {
        dispatch!(set.0, simd => self.run_with(simd, output, scratch));
    }

    #[inline(always)]
    fn run_with<S: Simd>(&self, simd: S, output: &mut Patch, scratch: &mut Vec<Block>) {
        if const { is_one_register::<S>() } {
            self.run_in_tiles::<S, 8>(simd, output, scratch);
        } else {
            self.run_in_tiles::<S, 4>(simd, output, scratch);
        }
    }

    /// `TILE` is the number of sums that are kept in registers.
    #[inline(always)]
    fn run_in_tiles<S: Simd, const TILE: usize>(
        &self,
        simd: S,
        output: &mut Patch,
        scratch: &mut Vec<Block>,
    ) {
        let head_planes = self.queries.shape.blocks() / self.heads;
        let (width, keys) = (head_planes * LANES, self.keys.shape.pixels());
        let (transposed, shares) = claim(scratch, width + keys).split_at_mut(width);
        let (planes, pixels) = (output.planes(), output.pixels());
        for head in planes.start / head_planes..planes.end.div_ceil(head_planes) {
            let head = head * head_planes..(head + 1) * head_planes;
            for first in pixels.clone().step_by(LANES) {
                let queries = first..pixels.end.min(first + LANES);
                self.transpose_queries(&head, &queries, transposed);
                self.score::<S, TILE>(simd, &head, transposed, shares);
                let total = exponentiate(simd, shares);
                for plane in head.start.max(planes.start)..head.end.min(planes.end) {
                    let results = &mut output.plane_mut(plane)[first - pixels.start..];
                    self.mix::<S, TILE>(plane, shares, total, &mut results[..queries.len()]);
                }
            }
        }
    }

    /// Gives each channel of a head a block, with one lane for each query. Spare lanes are zero.
    #[inline(always)]
    fn transpose_queries(&self, head: &Range<usize>, pixels: &Range<usize>, result: &mut [Block]) {
        let scale = (result.len() as f32).sqrt().recip();
        for (plane, channels) in head.clone().zip(result.as_chunks_mut::<LANES>().0) {
            channels.fill(Block([0.0; LANES]));
            for (lane, query) in self.queries.plane(plane)[pixels.clone()].iter().enumerate() {
                for (channel, value) in channels.iter_mut().zip(query.0) {
                    channel.0[lane] = value * scale;
                }
            }
        }
    }

    #[inline(always)]
    fn score<S: Simd, const TILE: usize>(
        &self,
        simd: S,
        head: &Range<usize>,
        queries: &[Block],
        scores: &mut [Block],
    ) {
        let last = scores.len() - 1;
        for (tile, scores) in scores.chunks_mut(TILE).enumerate() {
            let mut sums = [splat(simd, 0.0); TILE];
            for (plane, channels) in head.clone().zip(queries.as_chunks::<LANES>().0) {
                // A short tile repeats the last key, and drops those sums.
                let keys: [_; TILE] =
                    std::array::from_fn(|n| &self.keys.plane(plane)[last.min(tile * TILE + n)].0);
                for channel in 0..LANES {
                    let queries = load(simd, &channels[channel].0);
                    for n in 0..TILE {
                        sums[n] = queries.mul_add(keys[n][channel], sums[n]);
                    }
                }
            }
            for (sum, score) in sums.iter().zip(scores) {
                sum.store_array(&mut score.0);
            }
        }
    }

    /// Writes each query's weighted mean of one plane of the values.
    #[inline(always)]
    fn mix<S: Simd, const TILE: usize>(
        &self,
        plane: usize,
        shares: &[Block],
        total: Vector<S>,
        results: &mut [Block],
    ) {
        for tile in 0..LANES / TILE {
            let mut sums = [splat(total.simd, 0.0); TILE];
            for (share, value) in shares.iter().zip(self.values.plane(plane)) {
                let (share, value) = (load(total.simd, &share.0), value.0.as_chunks::<TILE>().0);
                for n in 0..TILE {
                    sums[n] = share.mul_add(value[tile][n], sums[n]);
                }
            }
            for (channel, sum) in (tile * TILE..).zip(sums) {
                for (result, mean) in results.iter_mut().zip((sum / total).to_array()) {
                    result.0[channel] = mean;
                }
            }
        }
    }
}

/// Turns scores into the numerators of their softmax, and returns its denominator.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, scores: &mut [Block]) -> Vector<S> {
    let (mut highest, mut total) = (splat(simd, f32::MIN), splat(simd, 0.0));
    for score in scores.iter() {
        highest = highest.max(load(simd, &score.0));
    }
    for score in scores {
        // The floor keeps a share's product with a value from being subnormal, which is slow.
        let share = exp((load(simd, &score.0) - highest).max(-40.0));
        share.store_array(&mut score.0);
        total += share;
    }
    total
}
