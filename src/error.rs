use crate::{Device, MAX_SIDE, Region};

/// Why a call failed. Each message is one line that names the cause. It leaves out the file's path,
/// which the caller knows.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A photo's file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A model could not be read.
    #[error(transparent)]
    Pack(#[from] edgecap_format::Error),
    /// The bytes are in no image format that edgecap reads.
    #[error("not a JPEG, PNG, WebP, GIF, BMP, TIFF, ICO, HEIC or AVIF image")]
    UnknownFormat,
    /// The image is damaged, or uses a part of its format that the decoder lacks.
    #[error("cannot decode the image: {0}")]
    Decode(String),
    /// The image's header asks for more pixels than allowed.
    #[error("the image is {width}×{height}, over the limit of {limit} pixels")]
    #[expect(missing_docs, reason = "the message describes the fields")]
    TooManyPixels { width: u32, height: u32, limit: u64 },
    /// The file or the stream is longer than any image of the pixels that are allowed.
    #[error("it is over {} MB, which is too much for one image", limit / 1_000_000)]
    #[expect(missing_docs, reason = "the message describes the fields")]
    TooManyBytes { limit: u64 },
    /// A side of the picture is longer than [`MAX_SIDE`].
    #[error("the image is {width}×{height}, and no side may be over {MAX_SIDE} pixels")]
    #[expect(missing_docs, reason = "the message describes the fields")]
    TooLong { width: u32, height: u32 },
    /// The system has too little memory for the picture or the model.
    #[error("there is no memory for {} MB", bytes.div_ceil(1_000_000))]
    #[expect(missing_docs, reason = "the message describes the fields")]
    OutOfMemory { bytes: u64 },
    /// The image is HEIC or AVIF, and the library that decodes those is not installed.
    #[error(
        "{format} images need libheif: install it (libheif1 on Debian and Ubuntu, libheif in \
         Homebrew or vcpkg), or save the image as JPEG"
    )]
    #[expect(missing_docs, reason = "the message describes the fields")]
    NoLibheif { format: &'static str },
    /// A buffer of pixels does not have its stated size, or that size is zero.
    #[error("the frame does not fit its size: {0}")]
    Frame(String),
    /// A region covers no pixel of the picture.
    #[error(
        "the region {},{},{},{} covers none of the {width}×{height} picture",
        region.x, region.y, region.width, region.height
    )]
    #[expect(missing_docs, reason = "the message describes the fields")]
    EmptyRegion { region: Region, width: u32, height: u32 },
    /// A [`Canceller`](crate::Canceller) stopped the call.
    #[error("cancelled")]
    Cancelled,
    /// The text names no [`Device`].
    #[error(
        "unknown device {0:?}: use auto, cpu, or vulkan, metal, dx12 or gl, with an optional :INDEX"
    )]
    UnknownDevice(String),
    /// The device that was asked for is not there.
    #[error("device {device} is not available: {why}")]
    #[expect(missing_docs, reason = "the message describes the fields")]
    NoDevice { device: Device, why: String },
    /// A GPU failed. Its captioner will keep failing, and must be replaced.
    #[error("device {device} failed: {why}")]
    #[expect(missing_docs, reason = "the message describes the fields")]
    Gpu { device: Device, why: String },
    /// The system would not start the worker threads.
    #[error("cannot start threads: {0}")]
    Threads(String),
    /// The pack holds only a detector.
    #[error("the model finds words but writes no sentences: `edgecap-train --detector` teaches it")]
    NoLanguage,
    /// The model's weights overflowed on this photo.
    #[error("the model's network gave results that are not numbers")]
    NotANumber,
}

/// Another library's message, which may span lines.
#[cfg(any(feature = "decode", feature = "gpu"))]
pub(crate) fn one_line(message: &impl ToString) -> String {
    message.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
