use crate::Device;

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
    #[error("not a JPEG, PNG, WebP, GIF, BMP, TIFF or ICO image")]
    UnknownFormat,
    /// The image is damaged, or uses a part of its format that the decoder lacks.
    #[error("cannot decode the image: {0}")]
    Decode(String),
    /// The image's header asks for more pixels than allowed.
    #[error("the image is {width}×{height}, over the limit of {limit} pixels")]
    #[expect(missing_docs, reason = "the message describes the fields")]
    TooManyPixels { width: u32, height: u32, limit: u64 },
    /// A buffer of pixels does not have its stated size, or that size is zero.
    #[error("{length} bytes are not a {width}×{height} RGB picture")]
    #[expect(missing_docs, reason = "the message describes the fields")]
    PixelCount { width: u32, height: u32, length: usize },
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
    /// The model's weights overflowed on this photo.
    #[error("the model's network gave results that are not numbers")]
    NotANumber,
}

/// Another library's message, which may span lines.
#[cfg(any(feature = "decode", feature = "gpu"))]
pub(crate) fn one_line(message: &impl ToString) -> String {
    message.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
