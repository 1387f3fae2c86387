//! Scaling a picture by Pillow's bilinear filter, which averages when it shrinks.
//!
//! Whole rows are mixed at a time, whatever their pixels hold, and the result is written on its side.
//! Doing that twice scales both ways. A general library's code for this is larger than all of edgecap.

use super::{InstructionSet, dispatch};

/// The rows that are mixed before they are turned, so that each column is written in a run.
const BATCH: usize = 16;
const MAX_FRACTION_BITS: u32 = 21;

/// Rows of pixels, which may have gaps between them.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub bytes: &'a [u8],
    pub stride: usize,
    pub width: usize,
    pub height: usize,
    /// From one to four.
    pub pixel_bytes: usize,
}

/// Buffers that are kept from photo to photo.
#[derive(Default)]
pub struct Resampler {
    /// For each new row, its first old row and how many it mixes.
    spans: Vec<(usize, usize)>,
    shares: Vec<f64>,
    sums: Vec<i32>,
    mixed: Vec<u8>,
}

impl Resampler {
    /// Makes `count` rows of the part of the height that has this start and length, and writes them
    /// as the columns of `turned`.
    pub fn scale_and_turn(
        &mut self,
        rows: Rows,
        part: [f64; 2],
        count: usize,
        turned: &mut Vec<u8>,
    ) {
        let bits = self.plan(rows.height, part, count);
        let (length, one) = (rows.width * rows.pixel_bytes, f64::from(1 << bits));
        let mut weights = self.shares.iter().map(|share| (share * one).round() as i16);
        self.sums.resize(length, 0);
        self.mixed.resize(BATCH * length, 0);
        turned.resize(count * length, 0);
        for (batch, spans) in self.spans.chunks(BATCH).enumerate() {
            let (sums, mixed) = (&mut self.sums[..], &mut self.mixed[..spans.len() * length]);
            dispatch!(InstructionSet::best().0, _simd => {
                for (&(first, taps), result) in spans.iter().zip(mixed.chunks_exact_mut(length)) {
                    sums.fill(1 << (bits - 1));
                    let old = |row: usize| &rows.bytes[row.min(first + taps - 1) * rows.stride..][..length];
                    // Two rows at a time halve the traffic in sums.
                    for tap in (0..taps).step_by(2) {
                        let [x, y] = [tap, tap + 1].map(|tap| if tap < taps { weights.next() } else { None });
                        let (x, y) = (i32::from(x.unwrap_or(0)), i32::from(y.unwrap_or(0)));
                        for ((sum, &a), &b) in sums.iter_mut().zip(old(first + tap)).zip(old(first + tap + 1)) {
                            *sum = sum.wrapping_add(i32::from(a) * x + i32::from(b) * y);
                        }
                    }
                    for (level, sum) in result.iter_mut().zip(&*sums) {
                        *level = (sum >> bits).clamp(0, 255) as u8;
                    }
                }
            });
            let turn = [turn::<1>, turn::<2>, turn::<3>, turn::<4>][rows.pixel_bytes - 1];
            turn(mixed, rows.width, batch * BATCH, turned);
        }
    }

    /// Fills in the spans and their shares. Returns how many bits of fraction the shares can keep in
    /// a short.
    fn plan(&mut self, height: usize, [start, length]: [f64; 2], count: usize) -> u32 {
        let step = length / count as f64;
        let reach = step.max(1.0);
        self.spans.clear();
        self.shares.clear();
        for row in 0..count {
            let centre = start + (row as f64 + 0.5) * step;
            let share = |old: usize| 1.0 - ((old as f64 + 0.5 - centre) / reach).abs();
            let near = (centre - reach) as usize..height.min((centre + reach).ceil() as usize);
            let mut span = near.filter(|&old| share(old) > 0.0);
            let (total, taps) = (span.clone().map(share).sum::<f64>(), span.clone().count());
            self.shares.extend(span.clone().map(|old| share(old) / total));
            self.spans.push((span.next().unwrap_or(0), taps));
        }
        let largest = self.shares.iter().copied().fold(0.0, f64::max);
        let fits = |&bits: &u32| (largest * f64::from(1 << bits)).round() <= i16::MAX.into();
        (1..=MAX_FRACTION_BITS).rfind(fits).expect("no share is above one")
    }
}

/// Writes rows of `width` pixels as the columns of `turned` from `first` on.
fn turn<const BYTES: usize>(rows: &[u8], width: usize, first: usize, turned: &mut [u8]) {
    let (pixels, turned) = (rows.as_chunks::<BYTES>().0, turned.as_chunks_mut::<BYTES>().0);
    let (count, length) = (pixels.len() / width, turned.len() / width);
    if count < BATCH {
        for (index, pixel) in pixels.iter().enumerate() {
            turned[index % width * length + first + index / width] = *pixel;
        }
        return;
    }
    let rows: [_; BATCH] = std::array::from_fn(|row| &pixels[row * width..][..width]);
    for (x, line) in (0..width).zip(turned.chunks_exact_mut(length)) {
        for (result, row) in line[first..][..BATCH].iter_mut().zip(rows) {
            *result = row[x];
        }
    }
}
