//! Pixels, and their way to the network's input size.

use std::borrow::Cow;

use edgecap_format::{Fit, Input};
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

/// Fits photos to a network's input.
pub(crate) struct Scaler {
    input: Input,
    resizer: Resizer,
    /// The photo alone, and its width and height.
    scaled: Vec<u8>,
    size: [usize; 2],
    /// Empty while the photo fills the input.
    canvas: Vec<u8>,
}

impl Scaler {
    pub fn new(input: &Input) -> Self {
        let (scaled, canvas) = Default::default();
        Self { input: *input, resizer: Resizer::new(), scaled, size: [0; 2], canvas }
    }

    /// The network's input for a photo.
    pub fn scale(&mut self, photo: &Photo) -> &[u8] {
        let whole = [self.input.width, self.input.height];
        self.size = match self.input.fit {
            Fit::Stretch => whole,
            Fit::Corner => {
                let sides = [photo.width, photo.height].map(f64::from);
                let factor = (whole[0] as f64 / sides[0]).min(whole[1] as f64 / sides[1]);
                sides.map(|side| (side * factor).round_ties_even().max(1.0) as usize)
            }
        };
        let [width, height] = self.size;
        self.scaled.resize(width * height * 3, 0);
        // The trainer's filter: Pillow's bilinear one, which averages when it shrinks.
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        let source = ImageRef::new(photo.width, photo.height, &photo.rgb, PixelType::U8x3)
            .expect("a photo's size is checked when it is made");
        let mut scaled =
            Image::from_slice_u8(width as u32, height as u32, &mut self.scaled, PixelType::U8x3)
                .expect("the buffer has that size");
        self.resizer.resize(&source, &mut scaled, &options).expect("both pictures are RGB");
        if self.size == whole {
            return &self.scaled;
        }

        self.canvas.resize(whole[0] * whole[1] * 3, 0);
        self.canvas
            .as_chunks_mut()
            .0
            .fill(self.input.mean.map(|mean| (mean * 255.0).round() as u8));
        for (row, pixels) in self.canvas.chunks_mut(whole[0] * 3).zip(self.scaled.chunks(width * 3))
        {
            row[..pixels.len()].copy_from_slice(pixels);
        }
        &self.canvas
    }

    /// The last photo as it was scaled, with no canvas.
    pub fn photo(&self) -> &[u8] {
        &self.scaled
    }

    /// The last photo's width and height, as fractions of the input's.
    pub fn extent(&self) -> [f32; 2] {
        let [width, height] = self.size.map(|side| side as f32);
        [width / self.input.width as f32, height / self.input.height as f32]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_photo_that_keeps_its_proportions_sits_top_left_on_the_mean_colour() {
        let (mean, deviation) = ([0.0, 0.2, 1.0], [1.0; 3]);
        let input = Input { width: 4, height: 4, fit: Fit::Corner, mean, deviation };
        let mut scaler = Scaler::new(&input);
        for (sides, [across, down]) in [((80, 40), [4, 2]), ((30, 40), [3, 4]), ((900, 1), [4, 1])]
        {
            let photo =
                Photo::from_rgb(sides.0, sides.1, vec![7; (sides.0 * sides.1 * 3) as usize]);
            let pixel = |i| if i % 4 < across && i / 4 < down { [7; 3] } else { [0, 51, 255] };
            assert_eq!(scaler.scale(&photo.unwrap()), Vec::from_iter((0..16).flat_map(pixel)));
            assert_eq!(scaler.extent(), [across as f32 / 4.0, down as f32 / 4.0]);
        }
    }
}
