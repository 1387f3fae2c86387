//! What the kernels need of a vector beyond `fearless_simd`: fp16 loads and a few functions.

use edgecap_format::{Activation, LANES};
use fearless_simd::{Simd, f32x16, i32x16, prelude::*};
use half::f16;

/// One block of channels: one register with AVX-512, two with AVX2, four with NEON.
pub type Vector<S> = f32x16<S>;

/// Added to a number below 2²², it leaves no bits for a fraction, and the integer in the low ones.
pub const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// Whether a [`Vector`] is a single register, which leaves room for much larger tiles.
#[inline(always)]
pub const fn is_one_register<S: Simd>() -> bool {
    S::f32s::LEN == LANES
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    Vector::splat(simd, value)
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32; LANES]) -> Vector<S> {
    Vector::load_array_ref(simd, values)
}

/// Widens finite fp16 weights as they are loaded, so that kernels can read them from the pack.
#[inline(always)]
pub fn load_half<S: Simd>(simd: S, halves: &[f16; LANES]) -> Vector<S> {
    #[cfg(target_arch = "x86_64")]
    {
        use bytemuck::cast;
        use std::arch::x86_64::{__m128i, _mm256_cvtph_ps, _mm512_cvtph_ps};
        if simd.level().as_avx512().is_some() {
            // SAFETY: the token proves that the processor has AVX-512F.
            return load(simd, &cast(unsafe { _mm512_cvtph_ps(cast(*halves)) }));
        }
        if simd.level().as_avx2().is_some() {
            let [low, high]: [__m128i; 2] = cast(*halves);
            // SAFETY: the AVX2 token stands for x86-64-v3, which includes F16C.
            return load(simd, &cast(unsafe { [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)] }));
        }
    }
    #[cfg(target_arch = "aarch64")]
    if simd.level().as_neon().is_some() {
        use std::arch::aarch64::{float16x4_t, vcvt_f32_f16};
        // SAFETY: both types are 32 bytes of plain bits, and the token proves NEON.
        let widened = unsafe {
            let [a, b, c, d] = std::mem::transmute::<[f16; LANES], [float16x4_t; 4]>(*halves);
            [vcvt_f32_f16(a), vcvt_f32_f16(b), vcvt_f32_f16(c), vcvt_f32_f16(d)]
        };
        return load(simd, &bytemuck::cast(widened));
    }
    // Shifting puts the fraction in place, and the factor 2^112 corrects the exponent's bias.
    let shifted = i32x16::from_fn(simd, |lane| i32::from(halves[lane].to_bits() as i16) << 13);
    (shifted & 0x8fff_e000_u32 as i32).bitcast::<Vector<S>>() * f32::from_bits((127 + 112) << 23)
}

/// The match is outside the loops, so that a tile of sums stays in registers.
#[inline(always)]
pub fn activate<S: Simd>(simd: S, activation: Activation, values: &mut [Vector<S>]) {
    match activation {
        Activation::Identity => {}
        Activation::Relu => {
            for value in values {
                *value = value.max(splat(simd, 0.0));
            }
        }
        Activation::HardSigmoid => {
            for value in values {
                *value = hard_sigmoid(*value);
            }
        }
        Activation::HardSwish => {
            for value in values {
                *value *= hard_sigmoid(*value);
            }
        }
        Activation::Gelu => {
            for value in values {
                *value = gelu(*value);
            }
        }
    }
}

#[inline(always)]
fn hard_sigmoid<S: Simd>(x: Vector<S>) -> Vector<S> {
    x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0)
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2u)`, so the factors here are twice those of the definition.
#[inline(always)]
fn gelu<S: Simd>(x: Vector<S>) -> Vector<S> {
    x * sigmoid(x * (x * x).mul_add(0.071_354_814, 1.595_769))
}

/// `e^x` for `x` up to 88, to about two units in the last place. It never returns a subnormal.
#[inline(always)]
pub fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    // ln 2 in two parts, the first short enough that its product with `twos` is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let x = x.max(-80.0);
    // Its low bits are the exponent of the power of two.
    let biased = x.mul_add(std::f32::consts::LOG2_E, ROUNDER + 127.0);
    let twos = biased - (ROUNDER + 127.0);
    let rest = twos.mul_add(-LN_2[1], twos.mul_add(-LN_2[0], x));
    let mut series = splat(x.simd, 1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    series * (biased.bitcast::<i32x16<S>>() << 23).bitcast::<Vector<S>>()
}

#[inline(always)]
pub fn sigmoid<S: Simd>(x: Vector<S>) -> Vector<S> {
    splat(x.simd, 1.0) / (exp((-x).min(80.0)) + 1.0)
}

#[inline(always)]
pub fn tanh<S: Simd>(x: Vector<S>) -> Vector<S> {
    sigmoid(x + x).mul_add(2.0, -1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::{InstructionSet, dispatch};

    #[test]
    fn every_finite_half_is_widened_exactly() {
        let halves: Vec<_> = (0..=u16::MAX).map(f16::from_bits).filter(|h| h.is_finite()).collect();
        for set in InstructionSet::available() {
            for block in halves.as_chunks().0 {
                let widened = dispatch!(set.0, simd => load_half(simd, block).to_array());
                assert_eq!(widened, block.map(f16::to_f32), "{}", set.name());
            }
        }
    }
}
