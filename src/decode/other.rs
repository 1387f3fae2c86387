//! The formats that `image` reads.

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, metadata::Orientation};

use super::{
    Decoder, Source, ensure_memory, oriented, profile::Profile, transparency, undecodable,
};
use crate::{Error, Photo, PixelFormat};

pub fn decode(
    limits: &Decoder,
    format: ImageFormat,
    source: &mut dyn Source,
) -> Result<Photo<'static>, Error> {
    let (mut reader, mut allowed) = (ImageReader::with_format(source, format), Limits::no_limits());
    allowed.max_alloc = Some(limits.max_bytes());
    reader.limits(allowed);
    let mut decoder = reader.into_decoder().map_err(undecodable)?;
    let size = decoder.dimensions().into();
    limits.check_size(size)?;
    // Viewers show a picture whose metadata is damaged.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let profile = decoder.icc_profile().ok().flatten().and_then(|icc| Profile::read(&icc));
    // Some formats are decoded into a buffer of their own first.
    ensure_memory(decoder.total_bytes().saturating_mul(2))?;
    let (format, pixels) = match DynamicImage::from_decoder(decoder).map_err(undecodable)? {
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
    photo.recolour = profile.and_then(|profile| profile.to_srgb());
    Ok(oriented(photo, orientation))
}
