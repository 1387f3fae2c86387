//! The frames of a stream, as ffmpeg and GStreamer write them.

use std::io::{BufRead, Cursor, Read};

use anyhow::{Result, bail, ensure};
use edgecap::{ColourMatrix, ColourRange, Decoder, Error, Frame, Photo, PixelFormat};

use super::mjpeg;
use crate::inputs::with_hint;

const Y4M: &[u8] = b"YUV4MPEG2";

type Stream = Box<dyn BufRead + Send>;

pub enum Source {
    Y4m(Box<y4m::Decoder<Stream>>, Frame<'static>),
    Mjpeg(Stream),
}

/// A frame's bytes, which are not decoded unless it is looked at.
pub enum Picture {
    /// With a frame of no pixels that says how they lie.
    Raw(Vec<u8>, Frame<'static>),
    Jpeg(Vec<u8>),
}

impl Source {
    pub fn open(mut stream: Stream, max_pixels: u64) -> Result<Self> {
        let mut start = Vec::new();
        stream.by_ref().take(Y4M.len() as u64).read_to_end(&mut start)?;
        let is_y4m = start == Y4M;
        let stream: Stream = Box::new(Cursor::new(start).chain(stream));
        if !is_y4m {
            return Ok(Self::Mjpeg(stream));
        }
        let bytes = max_pixels.saturating_mul(3).try_into().unwrap_or(usize::MAX);
        let y4m = match y4m::Decoder::new_with_limits(stream, y4m::Limits { bytes }) {
            Err(y4m::Error::OutOfMemory) => bail!("its frames are larger than --max-pixels"),
            Err(error) => bail!("cannot read its Y4M header: {error}"),
            Ok(y4m) => y4m,
        };
        let (width, height) = (y4m.get_width().try_into()?, y4m.get_height().try_into()?);
        if u64::from(width) * u64::from(height) > max_pixels {
            with_hint(Err(Error::TooManyPixels { width, height, limit: max_pixels }))?;
        }
        ensure!(width > 0 && height > 0, "its frames have no pixels");
        use y4m::Colorspace::*;
        let format = match y4m.get_colorspace() {
            Cmono => PixelFormat::Grey,
            C420 | C420jpeg | C420paldv | C420mpeg2 => PixelFormat::I420,
            C422 => PixelFormat::I422,
            C444 => PixelFormat::I444,
            _ => bail!("its samples have more than 8 bits: give ffmpeg -pix_fmt yuv420p"),
        };
        let mut tags = y4m.get_raw_params().split(|&byte| byte == b' ');
        let is_full = tags.any(|tag| tag == b"XCOLORRANGE=FULL");
        let range = if is_full { ColourRange::Full } else { ColourRange::Limited };
        // Y4M does not say, so this guesses as players do.
        let matrix =
            if width.min(height) >= 720 { ColourMatrix::Bt709 } else { ColourMatrix::Bt601 };
        Ok(Self::Y4m(y4m.into(), Frame { range, matrix, ..Frame::new(format, width, height, &[]) }))
    }

    /// Frames in a second, where the stream says.
    pub fn rate(&self) -> Option<f64> {
        let Self::Y4m(y4m, _) = self else { return None };
        let y4m::Ratio { num, den } = y4m.get_framerate();
        (num > 0 && den > 0).then(|| num as f64 / den as f64)
    }

    pub fn next(&mut self) -> Result<Option<Picture>> {
        match self {
            Self::Mjpeg(stream) => Ok(mjpeg::next_frame(stream)?.map(Picture::Jpeg)),
            Self::Y4m(y4m, layout) => match y4m.read_frame() {
                Ok(frame) => {
                    let planes = [frame.get_y_plane(), frame.get_u_plane(), frame.get_v_plane()];
                    Ok(Some(Picture::Raw(planes.concat(), *layout)))
                }
                Err(y4m::Error::EOF) => Ok(None),
                Err(error) => bail!("cannot read a Y4M frame: {error}"),
            },
        }
    }
}

impl Picture {
    pub fn photo(&self, decoder: &Decoder) -> Result<Photo<'_>> {
        with_hint(match self {
            Self::Jpeg(bytes) => decoder.decode(bytes),
            Self::Raw(bytes, Frame { format, width, height, range, matrix, .. }) => {
                let frame = Frame::new(*format, *width, *height, bytes);
                Photo::from_frame(Frame { range: *range, matrix: *matrix, ..frame })
            }
        })
    }
}
