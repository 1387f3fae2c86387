//! Passing the library's log to a callback.

use std::{
    ffi::{c_char, c_void},
    sync::{Mutex, PoisonError},
};

use log::{LevelFilter, Log, Metadata, Record};

use crate::error::c_string;

type Callback = unsafe extern "C" fn(i32, *const c_char, *mut c_void);

struct Listener(Callback, *mut c_void);

// SAFETY: the header says that the callback may be called from any thread.
unsafe impl Send for Listener {}

struct Logger(Mutex<Option<Listener>>);

static LOGGER: Logger = Logger(Mutex::new(None));

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("edgecap") || metadata.level() == log::Level::Error
    }

    fn log(&self, record: &Record) {
        let listener = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Listener(callback, user)) = *listener
            && self.enabled(record.metadata())
        {
            let message = c_string(&record.args().to_string());
            // SAFETY: the header's conditions. Its levels are those of `log`.
            unsafe { callback(record.level() as i32, message.as_ptr(), user) };
        }
    }

    fn flush(&self) {}
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_set_log(callback: Option<Callback>, user: *mut c_void) {
    *LOGGER.0.lock().unwrap_or_else(PoisonError::into_inner) = callback.map(|f| Listener(f, user));
    // It fails only if it was done before.
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}
