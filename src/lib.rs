//! Turns a photo into a sentence, on the device.
//!
//! ```
//! # #[cfg(all(feature = "tiny", feature = "decode"))] {
//! use edgecap::{Captioner, Model, Options, Photo};
//!
//! let model = Model::tiny()?;
//! let mut captioner = Captioner::new(&model, Options::default())?;
//! let description = captioner.describe(&Photo::open("samples/cat.jpg")?)?;
//! assert!(description.text.contains("cat"));
//! # }
//! # Ok::<(), edgecap::Error>(())
//! ```
//!
//! A [`Model`] is immutable, and cheap to clone and to share. A [`Captioner`] owns the buffers for
//! one photo at a time, so each thread makes its own.
//!
//! The method is that of Fang et al., "From Captions to Visual Concepts and Back". Its stages are
//! public for the sake of trainers and experiments; captioning needs none of them by name:
//!
//! 1. [`detect`] finds words, with a network that a [`backend`] runs.
//! 2. [`generate`] searches for sentences that use them, with a maximum-entropy language model.
//! 3. [`rerank`] picks one, with the deep multimodal similarity model (DMSM).
//!
//! # Cargo features
//! All are on by default: `tiny` (the built-in model), `decode` (image files) and `gpu` (wgpu).

mod alt_text;
pub mod backend;
mod cancel;
mod captioner;
#[cfg(feature = "decode")]
mod decode;
pub mod detect;
mod error;
pub mod generate;
#[path = "../kernels/mod.rs"]
mod kernels;
mod model;
mod photo;
pub mod rerank;
pub mod text;
mod writer;

pub use alt_text::Reason;
pub use backend::{Device, Precision, devices};
pub use cancel::Canceller;
pub use captioner::{Captioner, Description, Options, Status, Timings, Workload};
#[cfg(feature = "decode")]
pub use decode::Decoder;
pub use detect::{Heatmap, Rectangle, Word};
pub use edgecap_format as format;
pub use error::Error;
pub use model::Model;
pub use photo::{ColourMatrix, ColourRange, Frame, MAX_SIDE, Photo, PixelFormat, Region, Rotation};
pub use writer::Sentence;

/// A photo of a cup of coffee, for trying and timing a device. It is in the public domain.
pub const SAMPLE_JPEG: &[u8] = include_bytes!("../samples/coffee.jpg");
