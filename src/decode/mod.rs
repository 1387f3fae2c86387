//! From an image file to a [`Photo`].

mod heif;
mod jpeg;
mod other;
mod profile;
mod tiff;
mod transparency;

use std::{
    fs::File,
    io::{BufRead, BufReader, Cursor, ErrorKind, Read, Seek},
    path::Path,
};

use image::{ImageFormat, metadata::Orientation};

use crate::{Error, Model, Photo, error::one_line, photo::check_sides};

/// Enough of a file to tell its format.
const SIGNATURE_BYTES: u64 = 64;
const BIG_TIFF: [&[u8]; 2] = [b"II+\0", b"MM\0+"];
const METADATA_BYTES: u64 = 64 << 20;

/// Reads JPEG, PNG, WebP, GIF, BMP, TIFF, ICO, HEIC and AVIF, known by their content.
///
/// The picture comes out as a viewer shows it: upright, in its colour profile, over a plain
/// background, and as its first frame. HEIC and AVIF need libheif, which is loaded when one is met.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    /// A larger picture is refused from its header, before any pixel is allocated.
    pub max_pixels: u64,
    /// If this is set, a JPEG may be decoded at a half, a quarter or an eighth of its size, as long
    /// as each side keeps this many pixels. Leave it unset for a photo that will be cropped.
    pub min_side: Option<u32>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { max_pixels: Self::DEFAULT_MAX_PIXELS, min_side: None }
    }
}

impl Photo<'static> {
    /// Decodes a file at its full size. [`Decoder::for_model`] is quicker for a large JPEG.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Decoder::default().open(path)
    }
}

impl Decoder {
    /// Above a 200-megapixel phone photo.
    pub const DEFAULT_MAX_PIXELS: u64 = 256_000_000;

    /// One that decodes no more of a JPEG than the model will look at.
    pub fn for_model(model: &Model) -> Self {
        let input = model.pack().network.input;
        Self { min_side: Some(input.width.max(input.height) as u32), ..Self::default() }
    }

    /// Decodes a file, which may be a pipe.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Photo<'static>, Error> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            self.decode_from(BufReader::new(file))
        } else {
            self.read(file)
        }
    }

    /// Decodes a stream, to its end.
    pub fn read(&self, mut stream: impl Read) -> Result<Photo<'static>, Error> {
        // The start is looked at first, so that an endless stream of something else is refused.
        let mut start = Vec::new();
        stream.by_ref().take(SIGNATURE_BYTES).read_to_end(&mut start)?;
        let format = Format::of(&start)?;
        self.decode_whole(format, self.read_all(format, start.chain(stream))?)
    }

    /// Decodes a file's bytes.
    pub fn decode(&self, bytes: &[u8]) -> Result<Photo<'static>, Error> {
        self.decode_from(Cursor::new(bytes))
    }

    fn decode_from(&self, mut source: impl Source) -> Result<Photo<'static>, Error> {
        match Format::of(source.fill_buf()?)? {
            Format::Streamed(format) => other::decode(self, format, &mut source),
            Format::Tiff => tiff::decode(self, &mut source),
            format => self.decode_whole(format, self.read_all(format, source)?),
        }
    }

    fn decode_whole(&self, format: Format, bytes: Vec<u8>) -> Result<Photo<'static>, Error> {
        match format {
            Format::Jpeg => jpeg::decode(self, bytes),
            Format::Tiff => tiff::decode(self, &mut Cursor::new(bytes)),
            Format::Icon => other::decode_icon(self, &bytes),
            Format::Heif(name) => heif::decode(self, name, &bytes),
            Format::Streamed(format) => other::decode(self, format, &mut Cursor::new(bytes)),
        }
    }

    fn read_all(&self, format: Format, stream: impl Read) -> Result<Vec<u8>, Error> {
        // The others are always compressed, or small.
        let is_plain = matches!(format, Format::Tiff | Format::Streamed(_));
        let limit = if is_plain {
            self.max_bytes()
        } else {
            self.max_pixels.saturating_add(METADATA_BYTES)
        };
        let (mut stream, mut bytes) = (stream.take(limit), Vec::new());
        stream.read_to_end(&mut bytes).map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => Error::OutOfMemory { bytes: 2 * bytes.len() as u64 },
            _ => error.into(),
        })?;
        if stream.limit() == 0 { Err(Error::TooManyBytes { limit }) } else { Ok(bytes) }
    }

    /// Room for the most pixels at their deepest, and for metadata.
    fn max_bytes(&self) -> u64 {
        self.max_pixels.saturating_mul(size_of::<[f32; 4]>() as u64).saturating_add(METADATA_BYTES)
    }

    fn check_size(&self, [width, height]: [u32; 2]) -> Result<(), Error> {
        if u64::from(width) * u64::from(height) > self.max_pixels {
            return Err(Error::TooManyPixels { width, height, limit: self.max_pixels });
        }
        if width == 0 || height == 0 {
            return Err(undecodable("it has no pixels"));
        }
        check_sides(width, height)
    }
}

/// As a trait object, it has the decoders compiled once.
trait Source: BufRead + Seek {}
impl<T: BufRead + Seek> Source for T {}

#[derive(Clone, Copy)]
enum Format {
    Jpeg,
    Icon,
    Tiff,
    Heif(&'static str),
    /// One that is decoded as it is read.
    Streamed(ImageFormat),
}

impl Format {
    fn of(start: &[u8]) -> Result<Self, Error> {
        let start = &start[..start.len().min(SIGNATURE_BYTES as usize)];
        match (heif::name(start), image::guess_format(start)) {
            (Some(name), _) => Ok(Self::Heif(name)),
            (_, Ok(ImageFormat::Jpeg)) => Ok(Self::Jpeg),
            (_, Ok(ImageFormat::Tiff)) => Ok(Self::Tiff),
            _ if BIG_TIFF.iter().any(|signature| start.starts_with(signature)) => Ok(Self::Tiff),
            _ if start.is_empty() => Err(undecodable("it is empty")),
            (_, Ok(ImageFormat::Ico)) => Ok(Self::Icon),
            (_, Ok(format)) if format.reading_enabled() => Ok(Self::Streamed(format)),
            _ => Err(Error::UnknownFormat),
        }
    }
}

/// The decoders' libraries abort when memory runs out, so this asks for as much beforehand.
fn ensure_memory(bytes: u64) -> Result<(), Error> {
    let mut trial = Vec::<u8>::new();
    let reserved = trial.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX));
    std::hint::black_box(trial);
    reserved.map_err(|_| Error::OutOfMemory { bytes })
}

/// Turns a photo that is as it was stored.
fn oriented(mut photo: Photo<'static>, orientation: Orientation) -> Photo<'static> {
    let number = orientation.to_exif();
    photo.view.is_transposed = number >= 5;
    photo.view.is_reversed = [matches!(number, 2 | 3 | 7 | 8), matches!(number, 3 | 4 | 6 | 7)];
    photo
}

fn truncated() -> Error {
    undecodable("it is truncated")
}

fn undecodable(error: impl ToString) -> Error {
    Error::Decode(one_line(&error))
}
