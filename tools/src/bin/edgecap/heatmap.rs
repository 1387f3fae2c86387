//! The picture that `words --heatmap` draws: the photo once for each word, lit where it was seen.

use std::io::Cursor;

use anyhow::{Context, Result};
use edgecap::{Photo, Word};
use embedded_graphics::{
    mono_font::{MonoTextStyle, iso_8859_1::FONT_10X20},
    pixelcolor::Rgb888,
    prelude::*,
    text::{Baseline, Text},
};
use image::{GenericImage, GrayImage, ImageBuffer, ImageFormat, Luma, Rgb, RgbImage, imageops};

const PANEL_SIDE: u32 = 320;
const COLUMNS: u32 = 3;
const MAX_PANELS: usize = 9;
const LABEL_HEIGHT: u32 = 28;
const GAP: u32 = 4;

pub fn draw_png(photo: &Photo, words: &[&Word]) -> Result<Vec<u8>> {
    let scale = PANEL_SIDE as f32 / photo.width().max(photo.height()) as f32;
    let [width, height] =
        [photo.width(), photo.height()].map(|side| ((side as f32 * scale) as u32).max(1));
    let pixels = RgbImage::from_raw(width, height, photo.to_rgb(width, height));
    let thumbnail = imageops::grayscale(&pixels.context("the photo cannot be drawn")?);

    let panels = words.len().clamp(1, MAX_PANELS) as u32;
    // Wide enough for a label, however narrow the photo.
    let cell = [width.max(PANEL_SIDE * 2 / 3) + GAP, height + LABEL_HEIGHT + GAP];
    let mut sheet =
        Sheet(RgbImage::new(panels.min(COLUMNS) * cell[0], panels.div_ceil(COLUMNS) * cell[1]));
    for (index, word) in (0..panels).zip(words) {
        let (left, top) = (index % COLUMNS * cell[0], index / COLUMNS * cell[1]);
        sheet.0.copy_from(&lit(&thumbnail, word), left, top + LABEL_HEIGHT)?;
        let label = format!("{} {:.2}", word.word, word.probability);
        let corner = Point::new((left + GAP) as i32, (top + GAP) as i32);
        let style = MonoTextStyle::new(&FONT_10X20, Rgb888::WHITE);
        Text::with_baseline(&label, corner, style, Baseline::Top).draw(&mut sheet)?;
    }
    let mut png = Cursor::new(Vec::new());
    sheet.0.write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}

/// The photo in grey, under a ramp from black through red to yellow. The ramp also rises in
/// brightness, so it reads without colour vision.
fn lit(thumbnail: &GrayImage, word: &Word) -> RgbImage {
    let (width, height) = thumbnail.dimensions();
    let shares = ImageBuffer::from_fn(width, height, |x, y| {
        Luma([word.heatmap.at((x as f32 + 0.5) / width as f32, (y as f32 + 0.5) / height as f32)])
    });
    let peak = shares.iter().copied().fold(f32::EPSILON, f32::max);
    RgbImage::from_fn(width, height, |x, y| {
        // Regions overlap so much that, unsquared, most of the picture would glow.
        let heat = (shares[(x, y)][0] / peak).powi(2);
        let ramp = [2.0 * heat, 2.0 * heat - 1.0, 0.0];
        Rgb(ramp.map(|level| thumbnail[(x, y)][0] / 2 + (127.0 * level.clamp(0.0, 1.0)) as u8))
    })
}

/// An image that text can be drawn on.
struct Sheet(RgbImage);

impl OriginDimensions for Sheet {
    fn size(&self) -> Size {
        self.0.dimensions().into()
    }
}

impl DrawTarget for Sheet {
    type Color = Rgb888;
    type Error = !;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), !> {
        for Pixel(at, colour) in pixels {
            if let Some(pixel) = self.0.get_pixel_mut_checked(at.x as u32, at.y as u32) {
                *pixel = Rgb([colour.r(), colour.g(), colour.b()]);
            }
        }
        Ok(())
    }
}
