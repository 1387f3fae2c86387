//! A description as C reads it.

use std::{
    ffi::{CString, c_char},
    ptr::null,
};

use edgecap::{Rectangle, Status};

use crate::error::c_string;

#[repr(C)]
struct Description {
    text: *const c_char,
    caption: *const c_char,
    reason: *const c_char,
    status: i32,
    confidence: f32,
    word_count: usize,
    words: *const *const Word,
    alternative_count: usize,
    alternatives: *const *const c_char,
}

#[repr(C)]
struct Word {
    word: *const c_char,
    probability: f32,
    precision: f32,
    bounds: [f32; 4],
}

/// The header's struct, and after it what that points into. Moving a vector leaves its contents.
#[repr(C)]
pub struct Owned {
    description: Description,
    strings: Vec<Vec<u8>>,
    words: Vec<Word>,
    word_pointers: Vec<*const Word>,
    alternatives: Vec<*const c_char>,
}

impl Owned {
    pub(crate) fn new(source: &edgecap::Description) -> Self {
        let mut strings = Vec::new();
        let mut keep = |text: &str| -> *const c_char {
            strings.push(CString::into_bytes_with_nul(c_string(text)));
            strings[strings.len() - 1].as_ptr().cast()
        };
        let words = Vec::from_iter(source.words.iter().map(|word| {
            let Rectangle { x, y, width, height } = word.heatmap.bounds();
            let (probability, precision) = (word.probability, word.precision);
            Word { word: keep(&word.word), probability, precision, bounds: [x, y, width, height] }
        }));
        let word_pointers = Vec::from_iter(words.iter().map(std::ptr::from_ref));
        let alternatives =
            Vec::from_iter(source.alternatives.iter().map(|other| keep(&other.text)));
        let (status, reason) = match source.status {
            Status::Described => (0, null()),
            Status::Declined(reason) => (2, keep(reason.code())),
            _ => (1, null()),
        };
        let description = Description {
            text: keep(&source.text),
            caption: source.caption.as_deref().map_or(null(), keep),
            reason,
            status,
            confidence: source.confidence.unwrap_or(-1.0),
            word_count: words.len(),
            words: word_pointers.as_ptr(),
            alternative_count: alternatives.len(),
            alternatives: alternatives.as_ptr(),
        };
        Self { description, strings, words, word_pointers, alternatives }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_description_free(description: *mut Owned) {
    // SAFETY: the header's conditions.
    unsafe { crate::free(description) }
}
