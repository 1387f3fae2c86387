//! The innermost loops, which are all that differs between instruction sets.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use bytemuck::cast;
use edgecap_format::LANES;
use fearless_simd::{Simd, i16x32, i32x16, prelude::*};

use super::BYTES;

/// One word for each column of a plane.
pub type Words = [i32; LANES];

/// What is added to a signed byte of input: x86 multiplies unsigned bytes by signed ones.
pub const BYTE_BIAS: i16 = if cfg!(target_arch = "x86_64") { 128 } else { 0 };

/// Starts to bring words into the second-level cache.
#[inline(always)]
pub fn prefetch(words: &Words) {
    // SAFETY: a prefetch has no effect that a program can see, and x86-64 includes it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T1>(words.as_ptr().cast());
    }
    // SAFETY: likewise.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) words, options(readonly, nostack));
    }
    let _ = words;
}

/// The products of `ROWS` rows with `PLANES` planes of columns.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "counted loops unroll into registers")]
pub fn tile<S: Simd, const WORDS: usize, const ROWS: usize, const PLANES: usize>(
    simd: S,
    rows: &[[[i32; WORDS]; ROWS]],
    panels: [&[Words]; PLANES],
) -> [[i32x16<S>; ROWS]; PLANES] {
    let mut sums = [[i32x16::splat(simd, 0); ROWS]; PLANES];
    #[cfg(target_arch = "x86_64")]
    if WORDS == BYTES && simd.level().as_avx512().is_none() && simd.level().as_avx2().is_some() {
        for n in 0..PLANES {
            add_bytes_without_vnni(simd, &mut sums[n], rows, panels[n]);
        }
        return sums;
    }
    let words = rows.as_flattened().as_flattened();
    assert!(panels.iter().all(|panel| panel.len() == rows.len() * WORDS));
    // One flat loop: unrolled over a cell, it has its additions reordered and its sums spilt.
    for k in 0..rows.len() * WORDS {
        let first = k / WORDS * WORDS * ROWS + k % WORDS;
        for m in 0..ROWS {
            // SAFETY: `k / WORDS` is a cell of `rows`, `m` a row of it and `k % WORDS` a word.
            let input = unsafe { *words.get_unchecked(first + m * WORDS) };
            for n in 0..PLANES {
                // SAFETY: the assertion covers `k`.
                let weights = unsafe { panels[n].get_unchecked(k) };
                sums[n][m] = match WORDS {
                    BYTES => add_bytes(sums[n][m], input, weights),
                    _ => add_shorts(sums[n][m], input, weights),
                };
            }
        }
    }
    sums
}

/// Adds to each lane the dot product of its four bytes of `weights` with those of `input`.
#[inline(always)]
fn add_bytes<S: Simd>(sums: i32x16<S>, input: i32, weights: &Words) -> i32x16<S> {
    let simd = sums.simd;
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        // SAFETY: the token stands for Ice Lake's AVX-512, which includes VNNI.
        let sums = unsafe {
            _mm512_dpbusd_epi32(cast(sums.to_array()), _mm512_set1_epi32(input), cast(*weights))
        };
        return i32x16::load_array(simd, cast(sums));
    }
    #[cfg(target_arch = "aarch64")]
    if simd.level().as_neon().is_some() {
        let (mut sums, weights): ([int32x4_t; 4], [int8x16_t; 4]) =
            (cast(sums.to_array()), cast(*weights));
        for (sum, weights) in sums.iter_mut().zip(weights) {
            // `vdotq_s32` would be a call, since the NEON token does not enable its feature.
            // SAFETY: a matrix of bytes is made only for a set that `multiplies_bytes`, and is
            // multiplied with that set. The instruction touches nothing but its registers.
            unsafe {
                std::arch::asm!(
                    ".arch_extension dotprod",
                    "sdot {sum:v}.4s, {weights:v}.16b, {input:v}.16b",
                    sum = inout(vreg) *sum,
                    weights = in(vreg) weights,
                    input = in(vreg) vdupq_n_s32(input),
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
        }
        return i32x16::load_array(simd, cast(sums));
    }
    let _ = (simd, input, weights);
    unreachable!("a matrix of bytes is made only for a set that multiplies them")
}

/// AVX2 multiplies bytes into shorts, and it costs another multiply to widen those. The weights'
/// step lets a whole cell be added up first, which makes five multiplies do the work of eight.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn add_bytes_without_vnni<S: Simd, const WORDS: usize, const ROWS: usize>(
    simd: S,
    sums: &mut [i32x16<S>; ROWS],
    rows: &[[[i32; WORDS]; ROWS]],
    panel: &[Words],
) {
    for (cells, &weights) in rows.iter().zip(panel.as_chunks::<BYTES>().0) {
        let weights: [[__m256i; 2]; BYTES] = cast(weights);
        // The weights take half of the registers. This keeps the sums from competing for them.
        for (sum, cell) in std::hint::black_box(&mut *sums).iter_mut().zip(cells) {
            // SAFETY: the caller has seen the AVX2 token.
            let products = unsafe {
                let mut shorts = [_mm256_setzero_si256(); 2];
                for (&input, weights) in cell.iter().zip(weights) {
                    for half in 0..2 {
                        let pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(input), weights[half]);
                        shorts[half] = _mm256_add_epi16(shorts[half], pairs);
                    }
                }
                let ones = _mm256_set1_epi16(1);
                [_mm256_madd_epi16(shorts[0], ones), _mm256_madd_epi16(shorts[1], ones)]
            };
            *sum += i32x16::load_array(simd, cast(products));
        }
    }
}

/// Adds to each lane the dot product of its two shorts of `weights` with those of `input`.
#[inline(always)]
fn add_shorts<S: Simd>(sums: i32x16<S>, input: i32, weights: &Words) -> i32x16<S> {
    let simd = sums.simd;
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        // SAFETY: the token stands for Ice Lake's AVX-512, which includes VNNI.
        let sums = unsafe {
            _mm512_dpwssd_epi32(cast(sums.to_array()), _mm512_set1_epi32(input), cast(*weights))
        };
        return i32x16::load_array(simd, cast(sums));
    }
    #[cfg(target_arch = "aarch64")]
    if simd.level().as_neon().is_some() {
        // NEON has no pairwise product. The unzipping is shared by all the rows of a tile.
        let (mut sums, weights): ([[int32x4_t; 2]; 2], [[int16x8_t; 2]; 2]) =
            (cast(sums.to_array()), cast(*weights));
        for ([low, high], [a, b]) in sums.iter_mut().zip(weights) {
            // SAFETY: the token proves NEON.
            unsafe {
                let input = vreinterpret_s16_s32(vdup_n_s32(input));
                let (first, second) = (vuzp1q_s16(a, b), vuzp2q_s16(a, b));
                *low = vmlal_lane_s16::<0>(*low, vget_low_s16(first), input);
                *low = vmlal_lane_s16::<1>(*low, vget_low_s16(second), input);
                *high = vmlal_high_lane_s16::<0>(*high, first, input);
                *high = vmlal_high_lane_s16::<1>(*high, second, input);
            }
        }
        return i32x16::load_array(simd, cast(sums));
    }
    let weights: i16x32<S> = i32x16::load_array_ref(simd, weights).bitcast();
    sums + weights.pairwise_dot_product(i32x16::splat(simd, input).bitcast::<i16x32<S>>())
}
