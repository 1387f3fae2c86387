//! The structs that a caller fills in, and their Rust forms.

use std::ffi::{CStr, c_char};

use edgecap::{
    ColourMatrix, ColourRange, Photo, PixelFormat, Precision, Region, Rotation, Workload,
};

use crate::error::{Failure, wrong};

const MAX_THREADS: u32 = 256;

#[repr(C)]
pub struct Options {
    size: usize,
    device: *const c_char,
    pub(crate) max_pixels: u64,
    threads: u32,
    alternatives: u32,
    exact: u32,
    always: u32,
    gendered: u32,
    photos: u32,
    captioners: u32,
    reserved: u32,
}

#[repr(C)]
pub struct Frame {
    size: usize,
    planes: [*const u8; 3],
    lengths: [usize; 3],
    strides: [usize; 3],
    format: u32,
    width: u32,
    height: u32,
    range: u32,
    matrix: u32,
    reserved: u32,
}

#[repr(C)]
pub struct View {
    size: usize,
    rotation: i32,
    region: [u32; 4],
    reserved: u32,
}

/// Reads a struct of any version. Fields that the caller's lacks are zero, as are all if it is null.
///
/// # Safety
/// `T` is one of the structs here. `given` is null, or holds as many bytes as its `size` says.
pub unsafe fn read<T>(given: *const T) -> Result<T, Failure> {
    // SAFETY: zero is valid in every field, as are any bytes, and the caller vouches for the size.
    unsafe {
        let mut read: T = std::mem::zeroed();
        if let Some(&size) = given.cast::<usize>().as_ref() {
            if !(size_of::<usize>()..=4096).contains(&size) {
                return Err(wrong("a struct's `size` must be set to its sizeof"));
            }
            // Each ends with a reserved field, in place of padding that could hold anything.
            let known_size = size_of::<T>() - size_of::<u32>();
            let (known, newer) = bytes(given.cast(), size)?.split_at(size.min(known_size));
            if newer.iter().any(|&byte| byte != 0) {
                return Err(wrong("a struct sets a field that this version of edgecap lacks"));
            }
            (&raw mut read).cast::<u8>().copy_from(known.as_ptr(), known.len());
        }
        Ok(read)
    }
}

/// # Safety
/// `start` is null, or holds `length` bytes that do not change during `'a`.
pub unsafe fn bytes<'a>(start: *const u8, length: usize) -> Result<&'a [u8], Failure> {
    match length {
        0 => Ok(&[]),
        _ if start.is_null() || length > isize::MAX as usize => {
            Err(wrong("a buffer is null, or its length absurd"))
        }
        // SAFETY: the caller vouches for it.
        _ => Ok(unsafe { std::slice::from_raw_parts(start, length) }),
    }
}

/// # Safety
/// `text` is null, or ends with a zero byte and lives through `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

impl Options {
    /// # Safety
    /// Its `device` is null or a string.
    pub(crate) unsafe fn to_rust(&self) -> Result<edgecap::Options, Failure> {
        if self.threads > MAX_THREADS {
            return Err(wrong(format!("`threads` may be {MAX_THREADS} at most")));
        }
        // SAFETY: the caller vouches for it.
        let device = unsafe { text(self.device) }.map(|name| name.to_string_lossy().parse());
        Ok(edgecap::Options {
            device: device.transpose()?.unwrap_or_default(),
            workload: Workload {
                photos: if self.photos == 0 {
                    Workload::default().photos
                } else {
                    self.photos as usize
                },
                captioners: self.captioners.max(1) as usize,
            },
            threads: (self.threads as usize).try_into().ok(),
            precision: if self.exact == 0 { Precision::Fast } else { Precision::Exact },
            always: self.always != 0,
            gendered: self.gendered != 0,
            alternatives: self.alternatives as usize,
        })
    }
}

impl Frame {
    /// # Safety
    /// Each plane is null, or holds its length of bytes through `'a`.
    pub(crate) unsafe fn to_photo<'a>(&self) -> Result<Photo<'a>, Failure> {
        use PixelFormat::*;
        let formats = [Rgb, Bgr, Rgba, Bgra, Grey, Yuyv, Nv12, Nv21, I420, I422, I444];
        let format = choose("format", self.format.wrapping_sub(1), &formats)?;
        let mut frame = edgecap::Frame::new(format, self.width, self.height, &[]);
        frame.range =
            choose("range", self.range, &[frame.range, ColourRange::Limited, ColourRange::Full])?;
        let matrices = [ColourMatrix::Bt601, ColourMatrix::Bt709, ColourMatrix::Bt2020];
        frame.matrix = choose("matrix", self.matrix, &matrices)?;
        for plane in 0..frame.planes.len() {
            // SAFETY: the caller vouches for it.
            frame.planes[plane] = unsafe { bytes(self.planes[plane], self.lengths[plane]) }?;
            if self.strides[plane] != 0 {
                frame.strides[plane] = self.strides[plane];
            }
        }
        Ok(Photo::from_frame(frame)?)
    }
}

impl View {
    pub(crate) fn is_whole(&self) -> bool {
        self.region == [0; 4]
    }

    pub(crate) fn apply<'a>(&self, photo: Photo<'a>) -> Result<Photo<'a>, Failure> {
        let rotation = Rotation::from_degrees(self.rotation);
        let photo =
            photo.rotated(rotation.ok_or_else(|| wrong("`rotation` must be a multiple of 90"))?);
        let [x, y, width, height] = self.region;
        Ok(if self.is_whole() { photo } else { photo.cropped(Region { x, y, width, height })? })
    }
}

fn choose<T: Copy>(field: &str, index: u32, values: &[T]) -> Result<T, Failure> {
    values
        .get(index as usize)
        .copied()
        .ok_or_else(|| wrong(format!("the frame's `{field}` is unknown")))
}
