//! Raw pixels, as cameras and screens deliver them.

use std::fmt;

use crate::Error;

/// How a [`Frame`]'s bytes are arranged. Every sample is one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red.
    Bgr,
    /// Red, green, blue, and a byte that is ignored, since screens leave anything in it.
    Rgba,
    /// Blue, green, red, and such a byte.
    Bgra,
    /// Brightness alone.
    Grey,
    /// Y, U, Y, V for each pair of pixels.
    Yuyv,
    /// A plane of Y, and one of U and V in turn at half the width and height.
    Nv12,
    /// The same, with V before U.
    Nv21,
    /// Planes of Y, U and V, the last two at half the width and height.
    I420,
    /// The same, at half the width and the whole height.
    I422,
    /// The same, at the whole size.
    I444,
}

/// The levels that Y, U and V span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColourRange {
    /// Black is 16 and white 235, as in most video. [`Frame::new`] gives a grey frame the full one.
    #[default]
    Limited,
    /// From 0 to 255, as in JPEG.
    Full,
}

/// How Y, U and V were made from red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColourMatrix {
    /// That of JPEG, most webcams, and standard-definition video.
    #[default]
    Bt601,
    /// That of high-definition video.
    Bt709,
    /// That of ultra-high-definition video.
    Bt2020,
}

/// Borrowed pixels, top row first. [`Photo::from_frame`](super::Photo::from_frame) checks them.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    /// How the bytes are arranged.
    pub format: PixelFormat,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// As many as the format has. The others are not read.
    pub planes: [&'a [u8]; 3],
    /// The bytes from the start of one row to that of the next, in each plane.
    pub strides: [usize; 3],
    /// For a YUV or a grey format.
    pub range: ColourRange,
    /// For a YUV format.
    pub matrix: ColourMatrix,
}

/// The samples of one plane.
#[derive(Clone, Copy)]
pub(super) struct Sampling {
    pub bytes: usize,
    /// The pixels that a sample covers, across and down.
    pub covers: [u32; 2],
}

impl Sampling {
    /// The samples across and down.
    pub fn count(self, pixels: [u32; 2]) -> [u32; 2] {
        [0, 1].map(|axis| pixels[axis].div_ceil(self.covers[axis]))
    }
}

impl PixelFormat {
    pub(super) fn planes(self) -> Vec<Sampling> {
        let plane = |bytes, across, down| Sampling { bytes, covers: [across, down] };
        let planar =
            |across, down| vec![plane(1, 1, 1), plane(1, across, down), plane(1, across, down)];
        match self {
            Self::Rgb | Self::Bgr => vec![plane(3, 1, 1)],
            Self::Rgba | Self::Bgra => vec![plane(4, 1, 1)],
            Self::Grey => vec![plane(1, 1, 1)],
            Self::Yuyv => vec![plane(4, 2, 1)],
            Self::Nv12 | Self::Nv21 => vec![plane(1, 1, 1), plane(2, 2, 2)],
            Self::I420 => planar(2, 2),
            Self::I422 => planar(2, 1),
            Self::I444 => planar(1, 1),
        }
    }
}

/// It leaves out the pixels, which must not reach a log.
impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { format, width, height, strides, .. } = self;
        write!(f, "Frame({width}×{height}, {format:?}, strides {strides:?})")
    }
}

impl<'a> Frame<'a> {
    /// A frame whose planes follow each other in `bytes`, with no padding between rows.
    pub fn new(format: PixelFormat, width: u32, height: u32, mut bytes: &'a [u8]) -> Self {
        let (mut planes, mut strides) = ([&bytes[..0]; 3], [0; 3]);
        for (index, sampling) in format.planes().into_iter().enumerate() {
            let [across, down] = sampling.count([width, height]).map(|count| count as usize);
            strides[index] = across.saturating_mul(sampling.bytes);
            let length = strides[index].saturating_mul(down).min(bytes.len());
            (planes[index], bytes) = bytes.split_at(length);
        }
        let range =
            if format == PixelFormat::Grey { ColourRange::Full } else { Default::default() };
        Self { format, width, height, planes, strides, range, matrix: Default::default() }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        super::check_sides(self.width, self.height)?;
        for (plane, sampling) in self.format.planes().into_iter().enumerate() {
            let [across, down] = sampling.count([self.width, self.height]).map(|n| n as usize);
            let (row, stride) = (across * sampling.bytes, self.strides[plane]);
            let (length, needed) =
                (self.planes[plane].len(), stride.saturating_mul(down - 1).saturating_add(row));
            if stride < row {
                let why =
                    format!("plane {plane} has a stride of {stride}, and rows of {row} bytes");
                return Err(Error::Frame(why));
            }
            if length < needed {
                return Err(Error::Frame(format!("plane {plane} has {length} bytes of {needed}")));
            }
        }
        Ok(())
    }
}
