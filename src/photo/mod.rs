//! Pixels, and their way to the network's input size.
//!
//! A photo keeps its pixels as they came. Colour conversion and turning wait until it has been
//! scaled down, when there are a hundredth as many.

mod fitting;
mod frame;
mod scaler;
mod view;
mod yuv;

use std::{borrow::Cow, fmt, sync::Arc};

pub(crate) use self::fitting::Fitter;
use self::view::View;
#[cfg(feature = "decode")]
pub(crate) use self::yuv::Yuv;
pub use self::{
    frame::{ColourMatrix, ColourRange, Frame, PixelFormat},
    view::{Region, Rotation},
};
use crate::Error;

/// The longest side that a picture may have.
pub const MAX_SIDE: u32 = 100_000;

/// Takes rows of RGB from a file's colour profile to sRGB, in place.
pub(crate) type Recolour = Arc<dyn Fn(&mut [u8]) + Send + Sync>;

/// A picture: from a file, or borrowed from a camera or a screen.
#[derive(Clone)]
pub struct Photo<'a> {
    format: PixelFormat,
    /// Of the whole picture at its full resolution, as it is stored.
    size: [u32; 2],
    /// The pixels of that which a stored pixel covers, each way.
    reduction: u32,
    planes: [Cow<'a, [u8]>; 3],
    strides: [usize; 3],
    range: ColourRange,
    matrix: ColourMatrix,
    pub(crate) recolour: Option<Recolour>,
    pub(crate) view: View,
}

/// It leaves out the pixels, which must not reach a log.
impl fmt::Debug for Photo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Photo({}×{}, {:?})", self.width(), self.height(), self.format)
    }
}

impl<'a> Photo<'a> {
    /// Borrows or takes sRGB pixels, top row first, with no padding between rows.
    pub fn from_rgb(width: u32, height: u32, rgb: impl Into<Cow<'a, [u8]>>) -> Result<Self, Error> {
        let (rgb, expected) = (rgb.into(), u128::from(width) * u128::from(height) * 3);
        if rgb.len() as u128 != expected {
            return Err(Error::Frame(format!("it has {} bytes, not {expected}", rgb.len())));
        }
        Self::from_plane(PixelFormat::Rgb, [width, height], 1, rgb)
    }

    /// Borrows a frame's pixels, and copies none. A plane that is too short is an error.
    pub fn from_frame(frame: Frame<'a>) -> Result<Self, Error> {
        frame.check()?;
        let Frame { format, width, height, planes, strides, range, matrix } = frame;
        let (size, planes) = ([width, height], planes.map(Cow::Borrowed));
        let view = View::whole(size);
        Ok(Self {
            format,
            size,
            reduction: 1,
            planes,
            strides,
            range,
            matrix,
            recolour: None,
            view,
        })
    }

    /// From a format of one plane, with no padding, that holds a picture of `size` at a `reduction`.
    pub(crate) fn from_plane(
        format: PixelFormat,
        size: [u32; 2],
        reduction: u32,
        bytes: Cow<'a, [u8]>,
    ) -> Result<Self, Error> {
        let [width, height] = size.map(|side| side.div_ceil(reduction));
        let Photo { strides, range, matrix, .. } =
            Photo::from_frame(Frame::new(format, width, height, &bytes))?;
        let (planes, view) = ([bytes, Cow::default(), Cow::default()], View::whole(size));
        Ok(Self { format, size, reduction, planes, strides, range, matrix, recolour: None, view })
    }

    /// The picture turned, as for a camera that is mounted on its side.
    #[must_use]
    pub fn rotated(mut self, rotation: Rotation) -> Self {
        self.view.rotate(rotation);
        self
    }

    /// The part of the picture that a region covers, which must be some. Words' boxes are then
    /// fractions of that part.
    pub fn cropped(mut self, region: Region) -> Result<Self, Error> {
        self.view.crop(region)?;
        Ok(self)
    }

    /// In pixels, upright.
    pub fn width(&self) -> u32 {
        self.view.swap(self.view.size)[0]
    }

    /// In pixels, upright.
    pub fn height(&self) -> u32 {
        self.view.swap(self.view.size)[1]
    }

    /// The picture as a network would see it at this size: upright rows of sRGB.
    pub fn to_rgb(&self, width: u32, height: u32) -> Vec<u8> {
        let mut rgb = Vec::new();
        if width > 0 && height > 0 {
            scaler::Scaler::default().scale(self, [width, height], &mut rgb);
        }
        rgb
    }
}

pub(crate) fn check_sides(width: u32, height: u32) -> Result<(), Error> {
    match (width.min(height), width.max(height)) {
        (0, _) => Err(Error::Frame(format!("it is {width}×{height}"))),
        (_, ..=MAX_SIDE) => Ok(()),
        _ => Err(Error::TooLong { width, height }),
    }
}
