//! Rewriting a copy of a TIFF into a form that the decoder reads.

use std::io::{Read, Seek};

use tiff::tags::Tag;

use super::{Tiff, damaged};
use crate::{
    Decoder, Error,
    decode::{Format, undecodable},
};

/// Faxes put each byte's bits in the other order, which the decoder does not notice.
pub fn is_reversed(tiff: &mut Tiff<impl Read + Seek>) -> bool {
    tiff.get_tag_unsigned(Tag::FillOrder).ok() == Some(2_u16)
}

/// The file with its bits in the usual order, and any palette's indices labelled as levels of grey.
pub fn mended(
    limits: &Decoder,
    mut tiff: Tiff<impl Read + Seek>,
    has_palette: bool,
) -> Result<Vec<u8>, Error> {
    tiff.inner().rewind()?;
    let mut file = limits.read_all(Format::Tiff, tiff.inner())?;
    if has_palette {
        let directory = tiff.ifd_pointer().and_then(|pointer| pointer.0.try_into().ok());
        let label = directory.and_then(|directory| photometric_value(&mut file, directory));
        // This turns 3, which is a palette, into 1 in either byte order.
        label.ok_or_else(|| undecodable("it is damaged"))?.iter_mut().for_each(|byte| *byte &= 1);
    }
    if is_reversed(&mut tiff) {
        let mut list = |of_strips, of_tiles| {
            tiff.get_tag_u64_vec(of_strips)
                .or_else(|_| tiff.get_tag_u64_vec(of_tiles))
                .map_err(damaged)
        };
        let starts = list(Tag::StripOffsets, Tag::TileOffsets)?;
        let mut runs = Vec::from_iter(
            starts.into_iter().zip(list(Tag::StripByteCounts, Tag::TileByteCounts)?),
        );
        runs.sort_unstable();
        // Runs may overlap, and no byte is turned twice.
        let (mut done, length) = (0, file.len() as u64);
        for (start, count) in runs {
            let [start, end] =
                [start, start.saturating_add(count)].map(|at| at.clamp(done, length));
            file[start as usize..end as usize]
                .iter_mut()
                .for_each(|byte| *byte = byte.reverse_bits());
            done = end;
        }
    }
    Ok(file)
}

/// An entry is a tag, a type, a count and a value. BigTIFF has longer counts and values.
fn photometric_value(file: &mut [u8], directory: usize) -> Option<&mut [u8]> {
    let number = Tag::PhotometricInterpretation.to_u16();
    let tag = if file.starts_with(b"II") { number.to_le_bytes() } else { number.to_be_bytes() };
    let (header, word) = if file.get(2..4)?.contains(&b'+') { (8, 8) } else { (2, 4) };
    let mut entries =
        file.get_mut(directory.checked_add(header)?..)?.chunks_exact_mut(4 + 2 * word);
    entries.find(|entry| entry.starts_with(&tag)).map(|entry| &mut entry[4 + word..])
}
