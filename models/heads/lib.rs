//! All of the `base` and `paper` models but their backbones, as `edgecap-convert --heads` wrote it.
//!
//! This is a crate of its own so that programs that link only the runtime never fetch it.

/// For SigLIP B/16.
pub static BASE: &[u8] = include_bytes!("base.safetensors");
/// For VGG16.
pub static PAPER: &[u8] = include_bytes!("paper.safetensors");
