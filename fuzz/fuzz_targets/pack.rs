//! Reads bytes as a pack, and as edits to one whose checksums are then made right. Captions with
//! whatever opens.

#![no_main]

#[path = "../../weights-format/tests/small/mod.rs"]
mod small;

use std::sync::LazyLock;

use edgecap::{Captioner, Model, Options, Photo};
use edgecap_format::{Document, Pack};
use serde_json::json;

static WHOLE: LazyLock<Vec<u8>> = LazyLock::new(|| small::pack().to_bytes().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Pack::copy_from(bytes);
    let (mut manifest, data) = small::split(&WHOLE);
    let (mut numbers, mut data) = (small::numbers(&mut manifest), data.to_vec());
    for &[kind, low, high, value] in bytes.as_chunks().0 {
        let (place, count, length) =
            (usize::from(u16::from_le_bytes([low, high])), numbers.len(), data.len());
        match kind % 4 {
            0 => *numbers[place % count] = json!(value),
            1 => *numbers[place % count] = json!(1_u64 << (value % 64)),
            2 => *numbers[place % count] = json!(f32::from_bits(u32::from(value) << 24)),
            _ => data[place % length] = value,
        }
    }
    let Ok(pack) = Pack::copy_from(&small::join(1, &manifest, &data)) else { return };
    // Larger ones are valid, and only slow.
    if pack.network.input.width * pack.network.input.height <= 1 << 12 {
        let options = Options { threads: 1.try_into().ok(), always: true, ..Options::default() };
        let photo = Photo::from_rgb(2, 1, vec![0, 50, 100, 150, 200, 250]).unwrap();
        let _ = Model::from_pack(pack)
            .and_then(|model| Captioner::new(&model, options)?.describe(&photo));
    }
});
