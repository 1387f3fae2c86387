//! The formats that `image` reads.

use std::io::{Cursor, ErrorKind};

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, metadata::Orientation,
};

use super::{
    Decoder, Source, ensure_memory, oriented, profile::Profile, transparency, truncated,
    undecodable,
};
use crate::{Error, Photo, PixelFormat};

/// `image` refuses an icon that holds a PNG with no alpha, as Pillow writes one.
pub fn decode_icon(limits: &Decoder, bytes: &[u8]) -> Result<Photo<'static>, Error> {
    let largest_png = || {
        let ([_, _, _, _, count, _], entries) = bytes.split_first_chunk::<6>()?;
        let entries = entries.as_chunks::<16>().0.iter().take((*count).into());
        // A width of 256 is stored as zero.
        let [.., a, b, c, d] = *entries.max_by_key(|entry| entry[0].wrapping_sub(1))?;
        let image = bytes.get(u32::from_le_bytes([a, b, c, d]) as usize..)?;
        image.starts_with(b"\x89PNG").then_some(image)
    };
    match largest_png() {
        Some(png) => decode(limits, ImageFormat::Png, &mut Cursor::new(png)),
        None => decode(limits, ImageFormat::Ico, &mut Cursor::new(bytes)),
    }
}

pub fn decode(
    limits: &Decoder,
    format: ImageFormat,
    source: &mut dyn Source,
) -> Result<Photo<'static>, Error> {
    let (mut reader, mut allowed) = (ImageReader::with_format(source, format), Limits::no_limits());
    allowed.max_alloc = Some(limits.max_bytes());
    reader.limits(allowed);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let size = decoder.dimensions().into();
    limits.check_size(size)?;
    // Viewers show a picture whose metadata is damaged.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let profile = decoder.icc_profile().ok().flatten().and_then(|icc| Profile::read(&icc));
    let is_grey = !decoder.color_type().has_color();
    // Some formats are decoded into a buffer of their own first.
    ensure_memory(decoder.total_bytes().saturating_mul(2))?;
    let (format, pixels) = match DynamicImage::from_decoder(decoder).map_err(damaged)? {
        DynamicImage::ImageLuma8(grey) => (PixelFormat::Grey, grey.into_raw()),
        image if image.has_alpha() => {
            ensure_memory(u64::from(image.width()) * u64::from(image.height()) * 4)?;
            let mut rgba = image.into_rgba8().into_raw();
            transparency::flatten(rgba.as_chunks_mut().0);
            (PixelFormat::Rgba, rgba)
        }
        image => (PixelFormat::Rgb, image.into_rgb8().into_raw()),
    };
    let mut photo = Photo::from_plane(format, size, 1, pixels.into())?;
    photo.recolour = profile.and_then(|profile| profile.to_srgb(is_grey));
    Ok(oriented(photo, orientation))
}

fn damaged(error: ImageError) -> Error {
    match error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => truncated(),
        other => undecodable(other),
    }
}
