//! TIFF. `image` reads plain grey, RGB and CMYK, and the rest is read here.

mod mending;

use std::io::{Cursor, ErrorKind, Read, Seek};

use image::{ImageFormat, metadata::Orientation};
use tiff::{
    ColorType, TiffError,
    decoder::{DecodingResult, Limits},
    tags::{
        CompressionMethod as Compression, ExtraSamples, PhotometricInterpretation as Photometric,
        Tag,
    },
};

use super::{
    Decoder, Source, ensure_memory, oriented, other, profile::Profile, transparency, truncated,
    undecodable,
};
use crate::{ColourMatrix, ColourRange, Error, Photo, PixelFormat, photo::Yuv};

type Tiff<R> = tiff::decoder::Decoder<R>;
type Palette = Vec<[u8; 3]>;

pub fn decode(limits: &Decoder, source: &mut dyn Source) -> Result<Photo<'static>, Error> {
    let mut tiff = open(limits, &mut *source)?;
    limits.check_size(tiff.dimensions().map_err(damaged)?.into())?;
    check_compression(&mut tiff)?;
    let palette = palette(&mut tiff)?;
    if palette.is_some() || mending::is_reversed(&mut tiff) {
        let file = mending::mended(limits, tiff, palette.is_some())?;
        return decode_colours(limits, &mut Cursor::new(file), palette);
    }
    source.rewind()?;
    decode_colours(limits, source, None)
}

fn check_compression(tiff: &mut Tiff<impl Read + Seek>) -> Result<(), Error> {
    use Compression::*;
    let number = tiff.get_tag_unsigned(Tag::Compression).unwrap_or(None.to_u16());
    let name = match Compression::from_u16_exhaustive(number) {
        None | Fax4 | LZW | ModernJPEG | Deflate | OldDeflate | PackBits => return Ok(()),
        Huffman | Fax3 => "Group 3 fax".into(),
        JPEG => "old-style JPEG".into(),
        ZSTD => "Zstandard".into(),
        _ => format!("method {number}"),
    };
    Err(undecodable(format!("it is compressed by {name}: save it with LZW or Deflate")))
}

fn palette(tiff: &mut Tiff<impl Read + Seek>) -> Result<Option<Palette>, Error> {
    let photometric = tiff.get_tag_unsigned(Tag::PhotometricInterpretation).ok();
    if photometric != Some(Photometric::RGBPalette.to_u16()) {
        return Ok(None);
    }
    let levels = tiff.get_tag_u16_vec(Tag::ColorMap).map_err(damaged)?;
    // Old programs wrote bytes where shorts belong, and libtiff allows for that.
    let shift = if levels.iter().all(|&level| level < 256) { 0 } else { 8 };
    let count = levels.len() / 3;
    let colour = |index| [0, 1, 2].map(|channel| (levels[channel * count + index] >> shift) as u8);
    Ok(Some(Vec::from_fn(count, colour)))
}

/// With a palette, the levels of grey are its indices.
fn decode_colours(
    limits: &Decoder,
    source: &mut dyn Source,
    palette: Option<Palette>,
) -> Result<Photo<'static>, Error> {
    use ColorType::*;
    let mut tiff = open(limits, &mut *source)?;
    let size: [u32; 2] = tiff.dimensions().map_err(damaged)?.into();
    let exif = tiff.get_tag_unsigned(Tag::Orientation).ok();
    let orientation = exif.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms);
    let profile = tiff.get_tag_u8_vec(Tag::IccProfile).ok().and_then(|icc| Profile::read(&icc));
    let extras = tiff.get_tag_u16_vec(Tag::ExtraSamples).unwrap_or_default();
    let extra = extras.first().copied().and_then(ExtraSamples::from_u16);
    let is_interleaved = tiff.image_buffer_layout().is_ok_and(|layout| layout.planes == 1);
    let is_multiplied = extra == Some(ExtraSamples::AssociatedAlpha);

    let colours = tiff.colortype().map_err(damaged)?;
    let is_grey = matches!(colours, Gray(_) | Multiband { .. }) && palette.is_none();
    let (format, pixels) = match (colours, &palette, profile.as_ref().and_then(Profile::of_inks)) {
        (Gray(bits @ (1 | 2 | 4 | 8)), Some(_), _) | (Gray(bits @ (2 | 4)), None, _) => {
            let palette = palette.unwrap_or_else(|| greys(bits));
            (PixelFormat::Rgb, looked_up(&samples(&mut tiff)?, bits.into(), size, &palette)?)
        }
        (Multiband { bit_depth: 8 | 16, num_samples: 2 }, ..) => {
            let (pairs, palette) = (samples(&mut tiff)?, palette.unwrap_or_else(|| greys(8)));
            ensure_memory(2 * pairs.len() as u64)?;
            let rgba = pairs.as_chunks().0.iter().flat_map(|&[index, alpha]| {
                let [red, green, blue] = colour_of(&palette, index.into());
                [red, green, blue, alpha]
            });
            (PixelFormat::Rgba, flattened(rgba.collect(), extra))
        }
        (CMYK(_), ..) if !is_interleaved => return Err(planar()),
        (CMYK(8 | 16), _, Some(inks)) => (PixelFormat::Rgb, inks.print(&samples(&mut tiff)?)?),
        (YCbCr(8), ..) => (PixelFormat::Rgb, from_yuv(samples(&mut tiff)?)),
        (RGBA(8 | 16), ..) if is_multiplied && is_interleaved => {
            (PixelFormat::Rgba, flattened(samples(&mut tiff)?, extra))
        }
        (Gray(1 | 8 | 16) | RGB(8 | 16 | 32) | RGBA(8 | 16 | 32) | CMYK(8 | 16), None, _) => {
            source.rewind()?;
            return other::decode(limits, ImageFormat::Tiff, source);
        }
        _ => {
            let why = format!("its colours and their bits are {colours:?}: save it as 8-bit RGB");
            return Err(undecodable(why));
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
    Ok(Tiff::new(source).map_err(damaged)?.with_limits(allowed))
}

/// Pixel after pixel, in bytes.
fn samples<R: Read + Seek>(tiff: &mut Tiff<R>) -> Result<Vec<u8>, Error> {
    let layout = tiff.image_buffer_layout().map_err(damaged)?;
    if layout.planes > 1 {
        return Err(planar());
    }
    ensure_memory((layout.len as u64).saturating_mul(2))?;
    match tiff.read_image().map_err(damaged)? {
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

fn from_yuv(mut pixels: Vec<u8>) -> Vec<u8> {
    let yuv = Yuv::new(ColourRange::Full, ColourMatrix::Bt601);
    for pixel in pixels.as_chunks_mut().0 {
        let [y, u, v] = *pixel;
        *pixel = yuv.to_rgb(y, u, v);
    }
    pixels
}

/// Each row of indices starts at a whole byte.
fn looked_up(
    indices: &[u8],
    bits: usize,
    size: [u32; 2],
    palette: &Palette,
) -> Result<Vec<u8>, Error> {
    ensure_memory(3 * u64::from(size[0]) * u64::from(size[1]))?;
    let [width, height] = size.map(|side| side as usize);
    let mut rgb = Vec::with_capacity(width * height);
    for row in indices.chunks_exact((width * bits).div_ceil(8)) {
        let index = |bit: usize| usize::from(row[bit / 8] >> (8 - bits - bit % 8)) % (1 << bits);
        rgb.extend((0..width).map(|x| colour_of(palette, index(x * bits))));
    }
    Ok(rgb.into_flattened())
}

fn greys(bits: u8) -> Palette {
    let white = (1_u32 << bits) - 1;
    (0..=white).map(|level| [(level * 255 / white) as u8; 3]).collect()
}

fn colour_of(palette: &Palette, index: usize) -> [u8; 3] {
    palette.get(index).copied().unwrap_or_default()
}

fn planar() -> Error {
    undecodable("it keeps each channel by itself: save it as interleaved")
}

fn damaged(error: TiffError) -> Error {
    match error {
        TiffError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => truncated(),
        TiffError::UnsupportedError(what) => undecodable(what),
        other => undecodable(other),
    }
}
