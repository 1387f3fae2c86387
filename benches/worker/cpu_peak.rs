//! How fast one core can multiply: loops of independent instructions on registers alone.

use edgecap::backend::{InstructionSet, Layer};

/// The time that the multiplies which the layers really make would take with nothing else to do.
pub fn ideal_seconds(set: InstructionSet, layers: &[Layer]) -> f64 {
    let [floats, shorts, bytes] = rates(set);
    let seconds = |layer: &Layer| match (layer.arithmetic, layer.multiply_adds as f64) {
        ("int8", count) => count / bytes,
        ("int16", count) => count / shorts,
        ("int16 Winograd", count) => count / 4.0 / shorts,
        (_, count) => count / floats,
    };
    layers.iter().map(seconds).sum()
}

/// The multiply-adds in a second, of f32, int16 and int8.
#[cfg(target_arch = "x86_64")]
fn rates(set: InstructionSet) -> [f64; 3] {
    macro_rules! rate {
        ($multiply_adds:literal, $instruction:literal) => {{
            const ROUNDS: usize = 100_000;
            let seconds = |_| {
                let start = std::time::Instant::now();
                // SAFETY: `set` has the instruction, and every vector register is declared lost.
                unsafe {
                    std::arch::asm!(
                        "vzeroall",
                        "2:",
                        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12",
                        $instruction,
                        ".endr",
                        "dec rcx",
                        "jnz 2b",
                        "vzeroupper",
                        inout("rcx") ROUNDS => _,
                        clobber_abi("sysv64"),
                    );
                }
                start.elapsed().as_secs_f64()
            };
            (ROUNDS * 12 * $multiply_adds) as f64 / (0..200).map(seconds).fold(f64::MAX, f64::min)
        }};
    }
    match set.name() {
        "AVX-512" => [
            rate!(16, r"vfmadd231ps zmm\n, zmm0, zmm0"),
            rate!(32, r"vpdpwssd zmm\n, zmm0, zmm0"),
            rate!(64, r"vpdpbusd zmm\n, zmm0, zmm0"),
        ],
        // These leave out the additions, so no real product of integers can reach them.
        "AVX2" => [
            rate!(8, r"vfmadd231ps ymm\n, ymm0, ymm0"),
            rate!(16, r"vpmaddwd ymm\n, ymm0, ymm0"),
            rate!(32, r"vpmaddubsw ymm\n, ymm0, ymm0"),
        ],
        _ => [f64::NAN; 3],
    }
}

/// They are measured only on x86-64.
#[cfg(not(target_arch = "x86_64"))]
fn rates(_: InstructionSet) -> [f64; 3] {
    [f64::NAN; 3]
}
