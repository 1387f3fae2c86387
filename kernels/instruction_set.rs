//! Choosing the vector instructions that a kernel runs with.

use fearless_simd::Level;

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(pub(super) Level);

impl InstructionSet {
    /// The widest one.
    pub fn best() -> Self {
        Self(Level::new())
    }

    /// All of them, widest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let mut levels = vec![best];
        #[cfg(target_arch = "x86_64")]
        {
            levels.extend(best.as_avx2().map(Level::Avx2));
            levels.extend(best.as_sse2().map(Level::Sse2));
        }
        levels.dedup_by_key(|level| Self(*level).name());
        levels.into_iter().map(Self).collect()
    }

    /// Its usual name, such as "AVX2".
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse4_2(_) | Level::Sse2(_) => "SSE2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) if self.multiplies_bytes() => "NEON with dot product",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "NEON",
            _ => "portable",
        }
    }

    /// Whether it has a dot product of bytes, or something that serves as one.
    pub(crate) fn multiplies_bytes(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) | Level::Avx2(_) => true,
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => std::arch::is_aarch64_feature_detected!("dotprod"),
            _ => false,
        }
    }

    /// Whether it multiplies shorts faster than floats. NEON does not.
    pub(crate) fn multiplies_shorts_faster(self) -> bool {
        cfg!(target_arch = "x86_64")
    }
}

/// As `fearless_simd`'s, but with no copy of each kernel for SSE4.2, which would be no faster than
/// SSE2's and a third of the code.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $body:expr) => {
        match $level {
            fearless_simd::Level::Avx512(token) => dispatch!(@with token, $simd => $body),
            fearless_simd::Level::Avx2(token) => dispatch!(@with token, $simd => $body),
            other => {
                let token = other.as_sse2().expect("x86-64 includes SSE2");
                dispatch!(@with token, $simd => $body)
            }
        }
    };
    (@with $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
}
#[cfg(target_arch = "x86_64")]
pub(super) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(super) use fearless_simd::dispatch;
