//! How a value lies in a buffer.

use edgecap_format::{LANES, Shape};
use half::{f16, slice::HalfFloatSliceExt};

/// The quads in a block of channels.
pub const BLOCK_QUADS: usize = LANES / 4;

/// The type of a value's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Float,
    Half,
}

impl Number {
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Half => "f16",
        }
    }

    pub fn quad_bytes(self) -> usize {
        match self {
            Self::Float => size_of::<[f32; 4]>(),
            Self::Half => size_of::<[f16; 4]>(),
        }
    }
}

/// Pixel after pixel, each a whole number of blocks.
#[derive(Clone, Copy)]
pub struct Layout {
    pub shape: Shape,
    pub number: Number,
}

impl Layout {
    /// A value of one pixel costs little to keep in f32, and the probabilities are such a value.
    pub fn new(shape: Shape, halves: bool) -> Self {
        let number = if halves && shape.pixels() > 1 { Number::Half } else { Number::Float };
        Self { shape, number }
    }

    /// The vectors of four channels in a pixel.
    pub fn quads(self) -> usize {
        self.shape.blocks() * BLOCK_QUADS
    }

    pub fn pixel_bytes(self) -> usize {
        self.quads() * self.number.quad_bytes()
    }

    pub fn bytes(self) -> usize {
        self.shape.pixels() * self.pixel_bytes()
    }

    /// The real channels of a value that has been read back.
    pub fn unpack(self, bytes: &[u8], result: &mut Vec<f32>) {
        let channels = self.shape.channels;
        result.resize(self.shape.pixels() * channels, 0.0);
        for (pixel, result) in bytes.chunks(self.pixel_bytes()).zip(result.chunks_mut(channels)) {
            match self.number {
                Number::Float => result.copy_from_slice(&bytemuck::cast_slice(pixel)[..channels]),
                Number::Half => {
                    bytemuck::cast_slice::<_, f16>(pixel)[..channels].convert_to_f32_slice(result)
                }
            }
        }
    }
}
