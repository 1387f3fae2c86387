//! Cutting a stream of JPEGs into frames.

use std::io::{self, BufRead, ErrorKind, Read};

const MARK: u8 = 0xff;
const START: u8 = 0xd8;
const END: u8 = 0xd9;
/// Far above a frame of 8K video.
const MAX_BYTES: u64 = 64 << 20;
/// What may stand between frames: padding, or a multipart header.
const MAX_GAP: u64 = 1 << 20;

/// The next whole frame, or `None` at the end of the stream, where a part of one is dropped.
pub fn next_frame(stream: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut stream = stream.take(MAX_GAP);
    match read(&mut stream) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
        Err(_) if stream.limit() == 0 => Err(io::Error::other("it is neither Y4M nor MJPEG")),
        result => Ok(result.ok()),
    }
}

/// Segments are stepped over by their lengths, since a thumbnail in one has markers of its own.
fn read(stream: &mut io::Take<impl BufRead>) -> io::Result<Vec<u8>> {
    let mut frame = Vec::new();
    while next_marker(stream, &mut frame)? != START {}
    stream.set_limit(MAX_BYTES);
    frame = vec![MARK, START];
    loop {
        match next_marker(stream, &mut frame)? {
            END => return Ok(frame),
            // A camera dropped the rest of the frame before.
            START => frame = vec![MARK, START],
            // A stuffed byte, and the markers with no segment.
            0 | 1 | 0xd0..=0xd7 => {}
            _ => {
                let length =
                    u16::from_be_bytes([byte(stream, &mut frame)?, byte(stream, &mut frame)?]);
                stream.by_ref().take(length.saturating_sub(2).into()).read_to_end(&mut frame)?;
            }
        }
    }
}

fn next_marker(stream: &mut impl BufRead, frame: &mut Vec<u8>) -> io::Result<u8> {
    stream.read_until(MARK, frame)?;
    loop {
        match byte(stream, frame)? {
            MARK => {}
            marker => return Ok(marker),
        }
    }
}

fn byte(stream: &mut impl Read, frame: &mut Vec<u8>) -> io::Result<u8> {
    let mut byte = [0];
    stream.read_exact(&mut byte)?;
    frame.extend(byte);
    Ok(byte[0])
}
