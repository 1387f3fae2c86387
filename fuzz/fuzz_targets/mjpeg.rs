//! Cuts bytes into frames, each of which must start and end as a JPEG does.

#![no_main]

#[path = "../../tools/src/bin/edgecap/watch/mjpeg.rs"]
mod mjpeg;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut stream = bytes;
    while let Ok(Some(frame)) = mjpeg::next_frame(&mut stream) {
        assert!(frame.starts_with(b"\xff\xd8") && frame.ends_with(b"\xff\xd9"));
    }
});
