//! The functions of `include/edgecap.h`, which documents them and what makes each call sound.

#![expect(missing_docs, clippy::missing_safety_doc, reason = "the header is the manual")]

mod arguments;
mod captioner;
mod description;
mod error;
mod logging;
mod model;

pub use self::{
    captioner::*, description::edgecap_description_free, error::edgecap_last_error, logging::*,
    model::*,
};

#[unsafe(no_mangle)]
pub extern "C" fn edgecap_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// # Safety
/// `object` is null, or came from [`error::deliver`] and is not used again.
unsafe fn free<T>(object: *mut T) {
    if !object.is_null() {
        // SAFETY: the caller vouches that it is a box.
        let object = unsafe { Box::from_raw(object) };
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(object)));
    }
}
