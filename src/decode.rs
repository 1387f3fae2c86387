//! From an image file to upright, opaque pixels.

use std::{
    fs::File,
    io::{BufRead, BufReader, Cursor, Read, Seek},
    path::Path,
};

use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage, RgbaImage,
    metadata::Orientation,
};
use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use crate::{Error, Photo, error::one_line};

/// The most pixels that [`Photo::open`] decodes: above a 200-megapixel phone photo.
pub const DEFAULT_MAX_PIXELS: u64 = 256_000_000;

impl Photo<'static> {
    /// Decodes a JPEG, PNG, WebP, GIF, BMP, TIFF or ICO file, known by its content. The picture is
    /// turned upright, and any transparency is laid over white.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_within(path, DEFAULT_MAX_PIXELS)
    }

    /// Like [`open`](Self::open), with a limit that is checked before any pixel is allocated.
    pub fn open_within(path: impl AsRef<Path>, max_pixels: u64) -> Result<Self, Error> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            decode(BufReader::new(file), max_pixels)
        } else {
            Self::read(file, max_pixels)
        }
    }

    /// Like [`open_within`](Self::open_within), for a stream or for bytes in memory.
    pub fn read(stream: impl Read, max_pixels: u64) -> Result<Self, Error> {
        // The start is looked at first, so that an endless stream of something else is refused.
        const SIGNATURE_BYTES: u64 = 64;
        let (mut stream, mut bytes) = (stream.take(SIGNATURE_BYTES), Vec::new());
        stream.read_to_end(&mut bytes)?;
        image::guess_format(&bytes).map_err(|_| Error::UnknownFormat)?;
        stream.set_limit(byte_budget(max_pixels));
        stream.read_to_end(&mut bytes)?;
        decode(Cursor::new(bytes), max_pixels)
    }
}

/// Room for that many pixels at their deepest, and for metadata.
fn byte_budget(max_pixels: u64) -> u64 {
    max_pixels.saturating_mul(size_of::<[f32; 4]>() as u64).saturating_add(64 << 20)
}

fn decode(source: impl BufRead + Seek, max_pixels: u64) -> Result<Photo<'static>, Error> {
    let reader = ImageReader::new(source).with_guessed_format()?;
    let (mut image, orientation) = match reader.format() {
        Some(ImageFormat::Jpeg) => decode_jpeg(reader.into_inner(), max_pixels)?,
        Some(format) if format.reading_enabled() => decode_other(reader, max_pixels)?,
        _ => return Err(Error::UnknownFormat),
    };
    image.apply_orientation(orientation);
    let (width, height) = (image.width(), image.height());
    let rgb = if image.has_alpha() {
        over_white(&image.into_rgba8())
    } else {
        image.into_rgb8().into_raw()
    };
    Photo::from_rgb(width, height, rgb)
}

/// Through `image`, a file that ends early would come out with its missing part grey.
fn decode_jpeg(source: impl Read, max_pixels: u64) -> Result<(DynamicImage, Orientation), Error> {
    let mut bytes = Vec::new();
    source.take(byte_budget(max_pixels)).read_to_end(&mut bytes)?;
    // The decoder reads ahead, so without this a missing end marker would cost the last rows.
    bytes.extend([0; 16]);
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    // This makes running out of data an error, and still forgives the quirks that viewers forgive.
    decoder.set_incremental_mode(true);
    decoder.decode_headers().map_err(undecodable)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    check_size((width as u32, height as u32), max_pixels)?;
    let mut image = RgbImage::new(width as u32, height as u32);
    match decoder.decode_into(&mut image) {
        Ok(()) => {}
        // Only the end marker is missing, as from some cameras.
        Err(_) if decoder.decoded_scanlines() == Some(height) => {}
        Err(error) if error.is_recoverable_eof() => return Err(undecodable("it is truncated")),
        Err(error) => return Err(undecodable(error)),
    }
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok((image.into(), orientation.unwrap_or(Orientation::NoTransforms)))
}

fn decode_other(
    mut reader: ImageReader<impl BufRead + Seek>,
    max_pixels: u64,
) -> Result<(DynamicImage, Orientation), Error> {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(byte_budget(max_pixels));
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(undecodable)?;
    check_size(decoder.dimensions(), max_pixels)?;
    let orientation = decoder.orientation().map_err(undecodable)?;
    Ok((DynamicImage::from_decoder(decoder).map_err(undecodable)?, orientation))
}

fn check_size((width, height): (u32, u32), limit: u64) -> Result<(), Error> {
    if u64::from(width) * u64::from(height) > limit {
        return Err(Error::TooManyPixels { width, height, limit });
    }
    Ok(())
}

/// Dropping the alpha channel instead would describe pixels that nobody can see.
fn over_white(image: &RgbaImage) -> Vec<u8> {
    let blend = |&[red, green, blue, alpha]: &[u8; 4]| {
        [red, green, blue]
            .map(|c| 255 - ((u16::from(255 - c) * u16::from(alpha) + 127) / 255) as u8)
    };
    image.as_chunks().0.iter().flat_map(blend).collect()
}

fn undecodable(error: impl ToString) -> Error {
    Error::Decode(one_line(&error))
}
