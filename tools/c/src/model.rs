//! Opening models.

use std::{
    ffi::{CStr, c_char},
    path::Path,
};

use edgecap::{
    Error, Model,
    format::{Document, Pack},
};

use crate::{
    arguments,
    error::{Code, Failure, deliver},
};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_model_open(path: *const c_char, model: *mut *mut Model) -> Code {
    // SAFETY: the header's conditions.
    unsafe { deliver(model, || arguments::text(path).map_or_else(built_in, open)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_model_from_bytes(
    bytes: *const u8,
    length: usize,
    model: *mut *mut Model,
) -> Code {
    let copy = |bytes| Model::from_pack(Pack::copy_from(bytes).map_err(Error::from)?);
    // SAFETY: the header's conditions.
    unsafe { deliver(model, || Ok(copy(arguments::bytes(bytes, length)?)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_model_from_static(
    bytes: *const u8,
    length: usize,
    model: *mut *mut Model,
) -> Code {
    // SAFETY: the header's conditions, by which the bytes outlive all that can read them.
    unsafe { deliver(model, || Ok(Model::from_static(arguments::bytes(bytes, length)?)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_model_free(model: *mut Model) {
    // SAFETY: the header's conditions.
    unsafe { crate::free(model) }
}

fn open(path: &CStr) -> Result<Model, Failure> {
    let path = Path::new(cfg_select! {
        unix => <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes()),
        _ => path.to_str().map_err(|_| crate::error::wrong("the path is not UTF-8"))?,
    });
    Model::open(path).map_err(|error| {
        let Failure(code, why) = error.into();
        Failure(code, format!("{}: {why}", path.display()))
    })
}

fn built_in() -> Result<Model, Failure> {
    cfg_select! {
        feature = "tiny" => Ok(Model::tiny()?),
        _ => Err(Failure(Code::Unsupported, "this build has no built-in model".into())),
    }
}
