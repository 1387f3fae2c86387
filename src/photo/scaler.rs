//! Scaling a photo's planes where they lie, and only then making upright sRGB of them.

use super::{Photo, PixelFormat, frame::Sampling, yuv::Yuv};
use crate::kernels::resample::{Resampler, Rows};

/// Buffers that are kept from photo to photo.
#[derive(Default)]
pub struct Scaler {
    resampler: Resampler,
    turned: Vec<u8>,
    planes: [Vec<u8>; 3],
}

impl Scaler {
    /// Makes `rgb` the photo at an upright size that is not zero.
    pub fn scale(&mut self, photo: &Photo, upright: [u32; 2], rgb: &mut Vec<u8>) {
        let size = photo.view.swap(upright);
        for (index, sampling) in photo.format.planes().into_iter().enumerate() {
            self.scale_plane(photo, index, sampling, size, index);
        }
        if photo.format == PixelFormat::Yuyv {
            // Read as pairs, its brightness has the whole width.
            self.scale_plane(photo, 0, Sampling { bytes: 2, covers: [1, 1] }, size, 1);
        }
        rgb.resize(size[0] as usize * size[1] as usize * 3, 0);
        self.convert(photo, rgb);
        if let Some(recolour) = &photo.recolour {
            recolour(rgb);
        }
        if photo.view.is_transposed || photo.view.is_reversed != [false; 2] {
            let stored = &mut self.planes[0];
            stored.clone_from(rgb);
            photo.view.make_upright(stored.as_chunks().0, size[0] as usize, rgb.as_chunks_mut().0);
        }
    }

    fn scale_plane(
        &mut self,
        photo: &Photo,
        plane: usize,
        sampling: Sampling,
        size: [u32; 2],
        to: usize,
    ) {
        let covers = sampling.covers.map(|pixels| pixels * photo.reduction);
        let all = Sampling { covers, ..sampling }.count(photo.size);
        // The filter must not reach outside the view, so the rows are cut to it first.
        let [(left, width, across), (top, height, down)] = [0, 1].map(|axis| {
            let (start, length, cover) =
                (photo.view.start[axis], photo.view.size[axis], covers[axis]);
            let (first, end) = (start / cover, (start + length).div_ceil(cover).min(all[axis]));
            (
                first as usize,
                end - first,
                [start % cover, length].map(|n| f64::from(n) / f64::from(cover)),
            )
        });
        let stride = photo.strides[plane];
        let bytes = &photo.planes[plane][top * stride + left * sampling.bytes..];
        let (pixel_bytes, size) = (sampling.bytes, size.map(|side| side as usize));
        let (width, height) = (width as usize, height as usize);
        let rows = Rows { bytes, stride, width, height, pixel_bytes };
        self.resampler.scale_and_turn(rows, down, size[1], &mut self.turned);
        let (bytes, stride) = (&self.turned, size[1] * pixel_bytes);
        let columns = Rows { bytes, stride, width: size[1], height: width, pixel_bytes };
        self.resampler.scale_and_turn(columns, across, size[0], &mut self.planes[to]);
    }

    fn convert(&mut self, photo: &Photo, rgb: &mut Vec<u8>) {
        use PixelFormat::*;
        if photo.format == Rgb {
            return std::mem::swap(rgb, &mut self.planes[0]);
        }
        let (yuv, [a, b, c]) = (Yuv::new(photo.range, photo.matrix), &self.planes);
        let (triples, quads, pairs) = (a.as_chunks().0, a.as_chunks().0, b.as_chunks().0);
        match photo.format {
            Rgb | Bgr => fill(rgb, triples.iter().map(|&[b, g, r]| [r, g, b])),
            Rgba => fill(rgb, quads.iter().map(|&[r, g, b, _]| [r, g, b])),
            Bgra => fill(rgb, quads.iter().map(|&[b, g, r, _]| [r, g, b])),
            Grey => fill(rgb, a.iter().map(|&y| yuv.to_rgb(y, 128, 128))),
            Yuyv => fill(
                rgb,
                pairs.iter().zip(quads).map(|(&[y, _], &[_, u, _, v])| yuv.to_rgb(y, u, v)),
            ),
            Nv12 => fill(rgb, a.iter().zip(pairs).map(|(&y, &[u, v])| yuv.to_rgb(y, u, v))),
            Nv21 => fill(rgb, a.iter().zip(pairs).map(|(&y, &[v, u])| yuv.to_rgb(y, u, v))),
            I420 | I422 | I444 => {
                fill(rgb, a.iter().zip(b).zip(c).map(|((&y, &u), &v)| yuv.to_rgb(y, u, v)));
            }
        }
    }
}

fn fill(rgb: &mut [u8], pixels: impl Iterator<Item = [u8; 3]>) {
    rgb.as_chunks_mut().0.iter_mut().zip(pixels).for_each(|(result, pixel)| *result = pixel);
}
