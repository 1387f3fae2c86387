//! Turning results and panics into codes.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{AssertUnwindSafe, catch_unwind},
};

use edgecap::Error;

/// The header's `edgecap_error`.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Code {
    Ok,
    Argument,
    Model,
    Image,
    TooLarge,
    Device,
    Cancelled,
    Unsupported,
    Internal,
}

pub struct Failure(pub Code, pub String);

pub fn wrong(argument: impl Into<String>) -> Failure {
    Failure(Code::Argument, argument.into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Frame(_) | Error::EmptyRegion { .. } | Error::UnknownDevice(_) => Code::Argument,
            Error::Pack(edgecap::format::Error::Io(ref error))
                if error.kind() == std::io::ErrorKind::OutOfMemory =>
            {
                Code::TooLarge
            }
            Error::Pack(_) | Error::NoLanguage | Error::NotANumber => Code::Model,
            Error::Io(_) | Error::UnknownFormat | Error::Decode(_) => Code::Image,
            Error::TooManyPixels { .. }
            | Error::TooManyBytes { .. }
            | Error::TooLong { .. }
            | Error::OutOfMemory { .. } => Code::TooLarge,
            Error::NoDevice { .. } | Error::Gpu { .. } | Error::Threads(_) => Code::Device,
            Error::Cancelled => Code::Cancelled,
            Error::NoLibheif { .. } => Code::Unsupported,
            _ => Code::Internal,
        };
        Self(code, error.to_string())
    }
}

thread_local! {
    static LAST: RefCell<CString> = RefCell::default();
}

#[unsafe(no_mangle)]
pub extern "C" fn edgecap_last_error() -> *const c_char {
    LAST.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Boxes what `make` gives into `result`, or notes why it gave nothing.
///
/// # Safety
/// `result` is null, or may be written.
pub unsafe fn deliver<T>(result: *mut *mut T, make: impl FnOnce() -> Result<T, Failure>) -> Code {
    let attempt = || {
        if result.is_null() {
            return Err(wrong("the pointer for the result is null"));
        }
        // SAFETY: the caller vouches for it.
        unsafe { result.write(std::ptr::null_mut()) };
        let made = Box::into_raw(make()?.into());
        // SAFETY: likewise.
        unsafe { result.write(made) };
        Ok(())
    };
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Failure(Code::Internal, format!("a fault in edgecap: {}", text.unwrap_or("a panic"))))
    });
    let Err(Failure(code, message)) = outcome else { return Code::Ok };
    let _ = LAST.try_with(|last| last.replace(c_string(&message)));
    code
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
