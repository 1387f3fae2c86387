//! From Y, U and V to red, green and blue.

use super::{ColourMatrix, ColourRange};

const ONE: f32 = (1 << 16) as f32;

/// The factors, in 16-bit fixed point.
#[derive(Clone, Copy)]
pub struct Yuv {
    black: i32,
    of_y: i32,
    /// For red, green and blue.
    of_u: [i32; 3],
    of_v: [i32; 3],
}

impl Yuv {
    pub fn new(range: ColourRange, matrix: ColourMatrix) -> Self {
        // The shares of red and of blue in brightness, from the ITU's recommendations.
        let (red, blue) = match matrix {
            ColourMatrix::Bt601 => (0.299, 0.114),
            ColourMatrix::Bt709 => (0.2126, 0.0722),
            ColourMatrix::Bt2020 => (0.2627, 0.0593),
        };
        let (black, luma, chroma) = match range {
            ColourRange::Limited => (16, 255.0 / 219.0, 255.0 / 224.0),
            ColourRange::Full => (0, 1.0, 1.0),
        };
        let green = 1.0 - red - blue;
        let fixed =
            |share: f32, of: [f32; 3]| of.map(|f| (2.0 * (1.0 - share) * f * chroma * ONE) as i32);
        Self {
            black,
            of_y: (luma * ONE) as i32,
            of_u: fixed(blue, [0.0, -blue / green, 1.0]),
            of_v: fixed(red, [1.0, -red / green, 0.0]),
        }
    }

    #[inline]
    pub fn to_rgb(self, y: u8, u: u8, v: u8) -> [u8; 3] {
        let brightness = (i32::from(y) - self.black) * self.of_y + (1 << 15);
        let (u, v) = (i32::from(u) - 128, i32::from(v) - 128);
        let level = |c: usize| {
            ((brightness + u * self.of_u[c] + v * self.of_v[c]) >> 16).clamp(0, 255) as u8
        };
        // `map` is not always inlined, and then costs more than all the rest.
        [level(0), level(1), level(2)]
    }
}
