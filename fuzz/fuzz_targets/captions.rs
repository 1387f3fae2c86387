//! Reads text as each kind of caption file.

#![no_main]

#[path = "../../tools/src/captions/coco.rs"]
mod coco;
#[path = "../../tools/src/captions/table.rs"]
mod table;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if coco::is_its_format(text) {
        let _ = coco::parse(text);
    }
    let _ = table::parse_json(text);
    let _ = table::parse_separated(text);
});
