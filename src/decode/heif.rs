//! HEIC and AVIF, through the system's libheif. It is loaded when it is first needed, so building
//! needs no C library. The declarations follow `libheif/heif.h`.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{null, null_mut},
    sync::LazyLock,
};

use libloading::Library;

use super::{Decoder, ensure_memory, profile::Profile, transparency, undecodable};
use crate::{Error, Photo, PixelFormat};

const NAMES: &[&str] = if cfg!(windows) {
    &["libheif.dll", "heif.dll"]
} else if cfg!(target_vendor = "apple") {
    &["libheif.1.dylib", "/opt/homebrew/lib/libheif.1.dylib"]
} else {
    &["libheif.so.1", "libheif.so"]
};
const COLORSPACE_RGB: c_int = 1;
const CHROMA_INTERLEAVED_RGBA: c_int = 11;
const CHANNEL_INTERLEAVED: c_int = 10;

/// The format's name, if a file starts as one of these does: with a list of brands.
pub fn name(start: &[u8]) -> Option<&'static str> {
    let [_, kind, brands @ ..] = start.as_chunks::<4>().0 else { return None };
    let has = |wanted: &[&[u8; 4]]| kind == b"ftyp" && brands.iter().any(|b| wanted.contains(&b));
    let heic = has(&[b"heic", b"heix", b"hevc", b"mif1", b"msf1"]).then_some("HEIC");
    has(&[b"avif", b"avis"]).then_some("AVIF").or(heic)
}

pub fn decode(
    limits: &Decoder,
    format: &'static str,
    bytes: &[u8],
) -> Result<Photo<'static>, Error> {
    static LIBHEIF: LazyLock<Option<Libheif>> =
        LazyLock::new(|| NAMES.iter().find_map(|n| load(n)));
    let heif = LIBHEIF.as_ref().ok_or(Error::NoLibheif { format })?;
    // SAFETY: each call is as the header declares it, and is given live objects. They are freed in
    // the reverse of the order in which they were made, while `bytes` is still borrowed.
    let (size, mut rgba, profile) = unsafe {
        let context = Owned((heif.heif_context_alloc)(), heif.heif_context_free);
        let read = heif.heif_context_read_from_memory_without_copy;
        read(context.0, bytes.as_ptr().cast(), bytes.len(), null()).check()?;
        let mut handle = Owned(null_mut(), heif.heif_image_handle_release);
        (heif.heif_context_get_primary_image_handle)(context.0, &mut handle.0).check()?;
        let stated = [heif.heif_image_handle_get_width, heif.heif_image_handle_get_height];
        let [width, height] = stated.map(|side| side(handle.0).max(0) as u32);
        limits.check_size([width, height])?;
        // Its planes, its RGBA, that turned upright, and our copy.
        ensure_memory(u64::from(width) * u64::from(height) * 12)?;

        let mut image = Owned(null_mut(), heif.heif_image_release);
        (heif.heif_decode_image)(
            handle.0,
            &mut image.0,
            COLORSPACE_RGB,
            CHROMA_INTERLEAVED_RGBA,
            null(),
        )
        .check()?;
        let size = [heif.heif_image_get_width, heif.heif_image_get_height]
            .map(|side| side(image.0, CHANNEL_INTERLEAVED).max(0) as u32);
        limits.check_size(size)?;
        let mut stride = 0;
        let plane = (heif.heif_image_get_plane_readonly)(image.0, CHANNEL_INTERLEAVED, &mut stride);
        let row =
            |y| std::slice::from_raw_parts(plane.add(y * stride as usize), size[0] as usize * 4);
        (size, Vec::from_iter((0..size[1] as usize).map(row)).concat(), heif.profile(handle.0))
    };
    transparency::flatten(rgba.as_chunks_mut().0);
    let mut photo = Photo::from_plane(PixelFormat::Rgba, size, 1, rgba.into())?;
    photo.recolour = profile.and_then(|profile| profile.to_srgb(false));
    Ok(photo)
}

type Object = *mut c_void;

/// An object of libheif's, and what frees it.
struct Owned(Object, unsafe extern "C" fn(Object));

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the object is ours, and this is its last use.
            unsafe { self.1(self.0) }
        }
    }
}

#[repr(C)]
struct Outcome {
    code: c_int,
    subcode: c_int,
    message: *const c_char,
}

impl Outcome {
    /// # Safety
    /// The object that gave it must be alive, since that owns the message.
    unsafe fn check(self) -> Result<(), Error> {
        // SAFETY: the header promises a message, and the caller its owner.
        let why = || undecodable(unsafe { CStr::from_ptr(self.message) }.to_string_lossy());
        (self.code == 0).ok_or_else(why)
    }
}

/// The start of `heif_color_profile_nclx`.
#[repr(C)]
struct Nclx {
    version: u8,
    color_primaries: c_int,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)+) => {
        struct Libheif {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
            _library: Library,
        }

        fn load(name: &str) -> Option<Libheif> {
            // SAFETY: libheif's initialisers are harmless, each function has the header's type, and
            // the library lives as long as its functions.
            unsafe {
                let library = Library::new(name).ok()?;
                // Since 1.13, this loads its codecs.
                if let Ok(init) = library.get::<unsafe extern "C" fn(Object) -> Outcome>(b"heif_init") {
                    init(null_mut());
                }
                Some(Libheif { $($name: *library.get(stringify!($name).as_bytes()).ok()?,)+ _library: library })
            }
        }
    };
}

functions! {
    heif_context_alloc() -> Object;
    heif_context_free(Object);
    heif_context_read_from_memory_without_copy(Object, *const c_void, usize, *const c_void) -> Outcome;
    heif_context_get_primary_image_handle(Object, *mut Object) -> Outcome;
    heif_image_handle_release(Object);
    heif_image_handle_get_width(Object) -> c_int;
    heif_image_handle_get_height(Object) -> c_int;
    heif_image_handle_get_raw_color_profile_size(Object) -> usize;
    heif_image_handle_get_raw_color_profile(Object, *mut c_void) -> Outcome;
    heif_image_handle_get_nclx_color_profile(Object, *mut Object) -> Outcome;
    heif_nclx_color_profile_free(Object);
    heif_decode_image(Object, *mut Object, c_int, c_int, *const c_void) -> Outcome;
    heif_image_release(Object);
    heif_image_get_width(Object, c_int) -> c_int;
    heif_image_get_height(Object, c_int) -> c_int;
    heif_image_get_plane_readonly(Object, c_int, *mut c_int) -> *const u8;
}

impl Libheif {
    /// # Safety
    /// `handle` must be a live `heif_image_handle`.
    unsafe fn profile(&self, handle: Object) -> Option<Profile> {
        // SAFETY: the buffer has the size that was asked for, and the caller vouches for the handle.
        unsafe {
            let mut icc = vec![0_u8; (self.heif_image_handle_get_raw_color_profile_size)(handle)];
            if !icc.is_empty() {
                (self.heif_image_handle_get_raw_color_profile)(handle, icc.as_mut_ptr().cast());
                return Profile::read(&icc);
            }
            let mut nclx = Owned(null_mut(), self.heif_nclx_color_profile_free);
            (self.heif_image_handle_get_nclx_color_profile)(handle, &mut nclx.0).check().ok()?;
            Profile::of_primaries(nclx.0.cast::<Nclx>().as_ref()?.color_primaries)
        }
    }
}
