//! Describing pictures.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use edgecap::{Canceller, Error, Model, Photo};

use crate::{
    arguments::{self, Frame, Options, View},
    description::Owned,
    error::{Code, Failure, deliver, wrong},
};

pub struct Captioner {
    inner: Mutex<edgecap::Captioner>,
    canceller: Canceller,
    /// How often it has been cancelled, by which a call that is still decoding or waiting knows.
    cancellations: AtomicUsize,
    #[cfg(feature = "decode")]
    decoder: edgecap::Decoder,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_captioner_new(
    model: *const Model,
    options: *const Options,
    captioner: *mut *mut Captioner,
) -> Code {
    // SAFETY: the header's conditions.
    unsafe {
        deliver(captioner, || {
            let model = model.as_ref().ok_or_else(|| wrong("the model is null"))?;
            let options = arguments::read(options)?;
            let inner = edgecap::Captioner::new(model, options.to_rust()?)?;
            Ok(Captioner {
                canceller: inner.canceller(),
                inner: inner.into(),
                cancellations: AtomicUsize::new(0),
                #[cfg(feature = "decode")]
                decoder: match (options.max_pixels, edgecap::Decoder::for_model(model)) {
                    (0, usual) => usual,
                    (max_pixels, usual) => edgecap::Decoder { max_pixels, ..usual },
                },
            })
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_captioner_free(captioner: *mut Captioner) {
    // SAFETY: the header's conditions.
    unsafe { crate::free(captioner) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_cancel(captioner: *const Captioner) {
    // SAFETY: the header's conditions.
    if let Some(captioner) = unsafe { captioner.as_ref() } {
        captioner.canceller.cancel();
        captioner.cancellations.fetch_add(1, Ordering::SeqCst);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_describe_image(
    captioner: *const Captioner,
    bytes: *const u8,
    length: usize,
    view: *const View,
    description: *mut *mut Owned,
) -> Code {
    // SAFETY: the header's conditions.
    unsafe {
        describe(captioner, view, description, |captioner, view| {
            captioner.decode(arguments::bytes(bytes, length)?, view.is_whole())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn edgecap_describe_frame(
    captioner: *const Captioner,
    frame: *const Frame,
    view: *const View,
    description: *mut *mut Owned,
) -> Code {
    // SAFETY: the header's conditions.
    unsafe { describe(captioner, view, description, |_, _| arguments::read(frame)?.to_photo()) }
}

/// # Safety
/// The pointers meet the header's conditions.
unsafe fn describe<'a>(
    captioner: *const Captioner,
    view: *const View,
    description: *mut *mut Owned,
    photo: impl FnOnce(&Captioner, &View) -> Result<Photo<'a>, Failure>,
) -> Code {
    // SAFETY: the caller vouches for them.
    unsafe {
        deliver(description, || {
            let captioner = captioner.as_ref().ok_or_else(|| wrong("the captioner is null"))?;
            let (before, view) =
                (captioner.cancellations.load(Ordering::SeqCst), arguments::read(view)?);
            let ensure_wanted = || match captioner.cancellations.load(Ordering::SeqCst) == before {
                true => Ok(()),
                false => Err(Error::Cancelled),
            };
            let photo = view.apply(photo(captioner, &view)?)?;
            // Every call starts its buffers afresh, so a panic in one spoils no other.
            let mut inner = captioner.inner.lock().unwrap_or_else(PoisonError::into_inner);
            ensure_wanted()?;
            let description = inner.describe(&photo)?;
            ensure_wanted()?;
            Ok(Owned::new(&description))
        })
    }
}

impl Captioner {
    #[cfg(feature = "decode")]
    fn decode(&self, bytes: &[u8], is_whole: bool) -> Result<Photo<'static>, Failure> {
        let min_side = self.decoder.min_side.filter(|_| is_whole);
        Ok(edgecap::Decoder { min_side, ..self.decoder }.decode(bytes)?)
    }

    #[cfg(not(feature = "decode"))]
    fn decode(&self, _: &[u8], _: bool) -> Result<Photo<'static>, Failure> {
        Err(Failure(Code::Unsupported, "this build has no image decoders".into()))
    }
}
