//! Matrix products in integers, of which a processor multiplies several in each 32-bit lane.
//!
//! Nothing is calibrated. Each column of weights gets its own step when the model is loaded, and
//! each row of inputs gets one as it is met. The steps leave no sum able to overflow, so every
//! instruction set arrives at the same integers.
//!
//! Both sides are cut into cells of 16 numbers along the sum, and a cell into 32-bit words.

pub mod conv;
mod dot;
mod matrix;
mod product;
mod rows;
#[cfg(test)]
mod tests;
pub mod winograd;

use edgecap_format::LANES;
use fearless_simd::{Simd, i32x16, prelude::*};

pub use self::{matrix::Matrix, rows::Rows};
use super::vector::{ROUNDER, Vector};

/// The size of the integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// A product is off by a few parts in a hundred.
    Bytes,
    /// A product is off by a few parts in ten thousand.
    Shorts,
}

impl Width {
    const fn words_in_cell(self) -> usize {
        match self {
            Self::Bytes => BYTES,
            Self::Shorts => SHORTS,
        }
    }
}

/// The words in a cell. They stand for a [`Width`] where that must be a constant.
const BYTES: usize = LANES / 4;
const SHORTS: usize = LANES / 2;

/// The length of a row or a column of shorts. By Cauchy and Schwarz, their product fits in 31 bits.
const SHORTS_NORM: f32 = 32_000.0;
/// Stands in for the step of a row of zeros.
const MIN_STEP: f32 = 1e-20;

/// `values × factor + shift`, rounded. `shift` is whole, and the results are below 2²².
#[inline(always)]
fn nearest<S: Simd>(values: Vector<S>, factor: Vector<S>, shift: f32) -> i32x16<S> {
    values.mul_add(factor, ROUNDER + shift).bitcast::<i32x16<S>>() - ROUNDER.to_bits() as i32
}
