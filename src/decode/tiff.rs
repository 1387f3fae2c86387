//! The TIFFs whose colours `image` refuses or gets wrong. It reads all the others.

use std::io::{Cursor, Read, Seek};

use image::{ImageFormat, metadata::Orientation};
use tiff::{
    ColorType,
    decoder::{DecodingResult, Limits},
    tags::{ExtraSamples, PhotometricInterpretation as Photometric, Tag},
};

use super::{
    Decoder, Source, ensure_memory, oriented, other, profile::Profile, transparency, undecodable,
};
use crate::{ColourMatrix, ColourRange, Error, Photo, PixelFormat, photo::Yuv};

type Tiff<R> = tiff::decoder::Decoder<R>;

pub fn decode(limits: &Decoder, source: &mut dyn Source) -> Result<Photo<'static>, Error> {
    let mut tiff = open(limits, &mut *source)?;
    let size = tiff.dimensions().map_err(undecodable)?.into();
    limits.check_size(size)?;
    let exif = tiff.get_tag_unsigned(Tag::Orientation).ok();
    let orientation = exif.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms);
    let profile = tiff.get_tag_u8_vec(Tag::IccProfile).ok().and_then(|icc| Profile::read(&icc));
    let has_palette = tiff.get_tag_unsigned(Tag::PhotometricInterpretation).ok()
        == Some(Photometric::RGBPalette.to_u16());
    let extras = tiff.get_tag_u16_vec(Tag::ExtraSamples).unwrap_or_default();
    let extra = extras.first().copied().and_then(ExtraSamples::from_u16);
    let is_interleaved = tiff.image_buffer_layout().is_ok_and(|layout| layout.planes == 1);

    let inks = profile.as_ref().and_then(Profile::of_inks);
    let colours = tiff.colortype().ok();
    let is_grey = matches!(colours, Some(ColorType::Multiband { .. }));
    let (format, pixels) = match (colours, inks) {
        (Some(ColorType::CMYK(8 | 16)), Some(inks)) if is_interleaved => {
            (PixelFormat::Rgb, inks.print(&samples(&mut tiff)?)?)
        }
        (Some(ColorType::YCbCr(8)), _) => {
            let (mut pixels, yuv) =
                (samples(&mut tiff)?, Yuv::new(ColourRange::Full, ColourMatrix::Bt601));
            for pixel in pixels.as_chunks_mut().0 {
                let [y, u, v] = *pixel;
                *pixel = yuv.to_rgb(y, u, v);
            }
            (PixelFormat::Rgb, pixels)
        }
        (Some(ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 }), _) => {
            let pairs = samples(&mut tiff)?;
            ensure_memory(2 * pairs.len() as u64)?;
            let rgba = pairs.as_chunks().0.iter().map(|&[grey, alpha]| [grey, grey, grey, alpha]);
            (PixelFormat::Rgba, flattened(rgba.collect::<Vec<_>>().into_flattened(), extra))
        }
        (Some(ColorType::RGBA(8 | 16)), _)
            if extra == Some(ExtraSamples::AssociatedAlpha) && is_interleaved =>
        {
            (PixelFormat::Rgba, flattened(samples(&mut tiff)?, extra))
        }
        _ if has_palette => (PixelFormat::Rgb, from_palette(limits, tiff, size)?),
        _ => {
            source.rewind()?;
            return other::decode(limits, ImageFormat::Tiff, source);
        }
    };
    let mut photo = Photo::from_plane(format, size, 1, pixels.into())?;
    photo.recolour = profile.and_then(|profile| profile.to_srgb(is_grey));
    Ok(oriented(photo, orientation))
}

fn open<R: Read + Seek>(limits: &Decoder, source: R) -> Result<Tiff<R>, Error> {
    let mut allowed = Limits::default();
    allowed.decoding_buffer_size = limits.max_bytes().try_into().unwrap_or(usize::MAX);
    allowed.intermediate_buffer_size = allowed.decoding_buffer_size;
    Ok(Tiff::new(source).map_err(undecodable)?.with_limits(allowed))
}

/// Pixel after pixel, in bytes.
fn samples<R: Read + Seek>(tiff: &mut Tiff<R>) -> Result<Vec<u8>, Error> {
    let layout = tiff.image_buffer_layout().map_err(undecodable)?;
    if layout.planes > 1 {
        return Err(undecodable("it keeps each channel by itself: save it as interleaved"));
    }
    ensure_memory((layout.len as u64).saturating_mul(2))?;
    match tiff.read_image().map_err(undecodable)? {
        DecodingResult::U8(bytes) => Ok(bytes),
        DecodingResult::U16(shorts) => {
            Ok(shorts.into_iter().map(|short| (short >> 8) as u8).collect())
        }
        _ => Err(undecodable("its samples are signed, or are floats")),
    }
}

/// A fourth channel may be alpha, alpha that the colours have been multiplied by, or a saved mask.
fn flattened(mut rgba: Vec<u8>, extra: Option<ExtraSamples>) -> Vec<u8> {
    let pixels = rgba.as_chunks_mut::<4>().0;
    match extra {
        Some(ExtraSamples::Unspecified) => return rgba,
        Some(ExtraSamples::AssociatedAlpha) => {
            for [colours @ .., alpha] in &mut *pixels {
                let divided = |level| u16::from(level) * 255 / u16::from(*alpha).max(1);
                *colours = colours.map(|level| divided(level).min(255) as u8);
            }
        }
        _ => {}
    }
    transparency::flatten(pixels);
    rgba
}

fn from_palette(
    limits: &Decoder,
    mut tiff: Tiff<impl Read + Seek>,
    [width, height]: [u32; 2],
) -> Result<Vec<u8>, Error> {
    let palette = tiff.get_tag_u16_vec(Tag::ColorMap).map_err(undecodable)?;
    // Old programs wrote bytes where shorts belong, and libtiff allows for that.
    let shift = if palette.iter().all(|&level| level < 256) { 0 } else { 8 };
    let mut grey = open(limits, Cursor::new(relabelled_as_grey(limits, tiff)?))?;
    let (bits, colours) = match grey.colortype().map_err(undecodable)? {
        ColorType::Gray(bits @ (1 | 2 | 4 | 8)) if palette.len() == 3 << bits => {
            (usize::from(bits), 1 << bits)
        }
        _ => return Err(undecodable("its palette does not fit its pixels")),
    };
    let (indices, width) = (samples(&mut grey)?, width as usize);
    ensure_memory(3 * width as u64 * u64::from(height))?;
    let mut rgb = Vec::with_capacity(width * height as usize);
    for row in indices.chunks_exact((width * bits).div_ceil(8)) {
        let index = |bit: usize| usize::from(row[bit / 8] >> (8 - bits - bit % 8)) % colours;
        let colour =
            |index| [0, 1, 2].map(|channel| (palette[channel * colours + index] >> shift) as u8);
        rgb.extend((0..width).map(|x| colour(index(x * bits))));
    }
    Ok(rgb.into_flattened())
}

/// The decoder reads no palette's indices, but it reads the same bits as levels of grey.
fn relabelled_as_grey(
    limits: &Decoder,
    mut tiff: Tiff<impl Read + Seek>,
) -> Result<Vec<u8>, Error> {
    // Each is the tag, the type SHORT, a count of one and the value, in one of the two byte orders.
    const LABELS: [[u8; 10]; 2] = [[6, 1, 3, 0, 1, 0, 0, 0, 3, 0], [1, 6, 0, 3, 0, 0, 0, 1, 0, 3]];
    let directory = tiff.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
    tiff.inner().rewind()?;
    let mut file = limits.read_all(super::Format::Tiff, tiff.inner())?;
    let entries =
        file.get_mut(directory.saturating_add(2)..).unwrap_or_default().as_chunks_mut::<12>().0;
    let label =
        entries.iter_mut().find(|entry| LABELS.iter().any(|label| entry.starts_with(label)));
    // That turns the value 3 into 1, which is "black is zero".
    label.ok_or_else(|| undecodable("its palette is not declared as usual"))?[8..10]
        .iter_mut()
        .for_each(|byte| *byte &= 1);
    Ok(file)
}
