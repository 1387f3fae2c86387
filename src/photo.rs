//! Pixels, and their way to the network's input size.

use std::borrow::Cow;

use edgecap_format::Input;
use fast_image_resize::{
    FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer,
    images::{Image, ImageRef},
};

use crate::Error;

/// An upright picture, as rows of red, green and blue bytes.
#[derive(Clone)]
pub struct Photo<'a> {
    width: u32,
    height: u32,
    rgb: Cow<'a, [u8]>,
}

impl<'a> Photo<'a> {
    /// Borrows or takes sRGB pixels, top row first, with no padding between rows.
    pub fn from_rgb(width: u32, height: u32, rgb: impl Into<Cow<'a, [u8]>>) -> Result<Self, Error> {
        let rgb = rgb.into();
        let length = rgb.len();
        if length == 0 || length as u128 != u128::from(width) * u128::from(height) * 3 {
            return Err(Error::PixelCount { width, height, length });
        }
        Ok(Self { width, height, rgb })
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The pixels.
    pub fn rgb(&self) -> &[u8] {
        &self.rgb
    }
}

/// Stretches photos to a network's input size.
pub(crate) struct Scaler {
    resizer: Resizer,
    scaled: Image<'static>,
}

impl Scaler {
    pub fn new(input: &Input) -> Self {
        let scaled = Image::new(input.width as u32, input.height as u32, PixelType::U8x3);
        Self { resizer: Resizer::new(), scaled }
    }

    pub fn scale(&mut self, photo: &Photo) -> &[u8] {
        // The trainer's filter: Pillow's bilinear one, which averages when it shrinks.
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        let source = ImageRef::new(photo.width, photo.height, &photo.rgb, PixelType::U8x3)
            .expect("a photo's size is checked when it is made");
        self.resizer.resize(&source, &mut self.scaled, &options).expect("both pictures are RGB");
        self.scaled.buffer()
    }
}
