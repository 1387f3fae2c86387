//! JPEG. Through `image`, a file that ends early would come out with its missing part grey.

use image::metadata::Orientation;
use zune_jpeg::{
    JpegDecoder, JpegScale,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use super::{Decoder, ensure_memory, oriented, profile::Profile, truncated, undecodable};
use crate::{ColourMatrix, ColourRange, Error, Photo, PixelFormat, photo::Yuv};

const REDUCTIONS: [(u32, JpegScale); 3] =
    [(8, JpegScale::Eighth), (4, JpegScale::Quarter), (2, JpegScale::Half)];

type Jpeg<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

pub fn decode(limits: &Decoder, mut bytes: Vec<u8>) -> Result<Photo<'static>, Error> {
    // The decoder reads ahead, so without this a missing end marker would cost the last rows.
    bytes.extend([0; 16]);
    let mut jpeg = start(&bytes, ColorSpace::RGB, None)?;
    let (width, height) = jpeg.dimensions().unwrap_or_default();
    let size = [width as u32, height as u32];
    limits.check_size(size)?;
    let orientation = jpeg.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    let profile = jpeg.icc_profile().and_then(|icc| Profile::read(&icc));
    let stored = jpeg.input_colorspace().unwrap_or(ColorSpace::RGB);
    let inks = profile.as_ref().filter(|_| stored.num_components() == 4).and_then(Profile::of_inks);
    let colours = if inks.is_some() { stored } else { ColorSpace::RGB };
    if jpeg.buffers_all_coefficients() == Some(true) {
        ensure_memory(
            (width * height) as u64 * (stored.num_components() * size_of::<i16>()) as u64,
        )?;
    }

    let keeps_enough = |&(factor, _): &(u32, _)| {
        limits.min_side.is_some_and(|least| size[0].min(size[1]) / factor >= least)
    };
    // A lossless JPEG has no smaller size, and only at full size can a file that lacks just its end
    // marker be told from one that is cut short.
    let reduced = REDUCTIONS.into_iter().find(keeps_enough).and_then(|(factor, scale)| {
        Some((factor, pixels(&mut start(&bytes, colours, Some(scale)).ok()?).ok()?))
    });
    if colours != ColorSpace::RGB {
        jpeg = start(&bytes, colours, None)?;
    }
    let (reduction, mut pixels) =
        reduced.map_or_else(|| Ok::<_, Error>((1, pixels(&mut jpeg)?)), Ok)?;
    // What the decoder cannot read of a damaged file it fills in, down to the last pixel.
    if ends_in_filler(&pixels, width / reduction as usize) {
        check_scans(&bytes)?;
    }
    if let Some(inks) = inks {
        to_inks(pixels.as_chunks_mut().0, stored == ColorSpace::YCCK);
        pixels = inks.print(&pixels)?;
    }
    let mut photo = Photo::from_plane(PixelFormat::Rgb, size, reduction, pixels.into())?;
    photo.recolour = profile.and_then(|profile| profile.to_srgb(stored.num_components() == 1));
    Ok(oriented(photo, orientation.unwrap_or(Orientation::NoTransforms)))
}

/// A JPEG's four channels hold the paper that each ink leaves bare.
fn to_inks(pixels: &mut [[u8; 4]], is_ycck: bool) {
    let yuv = Yuv::new(ColourRange::Full, ColourMatrix::Bt601);
    for pixel in pixels {
        let [a, b, c, black] = *pixel;
        let [cyan, magenta, yellow] = if is_ycck { yuv.to_rgb(a, b, c) } else { [!a, !b, !c] };
        *pixel = [cyan, magenta, yellow, !black];
    }
}

fn ends_in_filler(pixels: &[u8], width: usize) -> bool {
    const FILLER: u8 = 128;
    pixels.iter().rev().take(3 * width).all(|&level| level == FILLER)
}

/// Reads the pixels again, and this time forgives nothing in them.
fn check_scans(bytes: &[u8]) -> Result<(), Error> {
    let mut jpeg = start(bytes, ColorSpace::RGB, None)?;
    jpeg.set_options(jpeg.options().set_strict_mode(true));
    pixels(&mut jpeg).map(drop).map_err(|error| match error {
        Error::Decode(_) => {
            undecodable("it is cut short or damaged, and its lower part is missing")
        }
        other => other,
    })
}

fn start(bytes: &[u8], colours: ColorSpace, scale: Option<JpegScale>) -> Result<Jpeg<'_>, Error> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(colours)
        .jpeg_set_scale(scale);
    let mut jpeg = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // This makes running out of data an error, and still forgives the quirks that viewers forgive.
    jpeg.set_incremental_mode(true);
    jpeg.decode_headers().map_err(undecodable)?;
    Ok(jpeg)
}

fn pixels(jpeg: &mut Jpeg) -> Result<Vec<u8>, Error> {
    let length = jpeg.output_buffer_size().ok_or_else(|| undecodable("it is too large"))?;
    ensure_memory(length as u64)?;
    let mut pixels = vec![0; length];
    match jpeg.decode_into(&mut pixels) {
        Ok(()) => Ok(pixels),
        // Only the end marker is missing, as from some cameras.
        Err(_) if jpeg.decoded_output_bytes() == Some(length) => Ok(pixels),
        Err(error) if error.is_recoverable_eof() => Err(truncated()),
        Err(error) => Err(undecodable(error)),
    }
}
