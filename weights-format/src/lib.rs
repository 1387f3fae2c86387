//! The `.ecap` pack: one file that holds a whole captioner. `SPEC.md` is its specification.
//!
//! A [`Pack`] is a plain tree of settings whose leaves are [`Tensor`]s. Reading one checks
//! everything that the runtime will rely on, and copies no weights.

#[cfg(target_endian = "big")]
compile_error!("packs are little-endian, and are used in place");

mod container;
mod error;
mod language;
mod network;
mod pack;
mod rows;
mod tensor;

pub use container::{ALIGNMENT, Document, VERSION};
pub use error::Error;
pub use language::{
    Calibration, Confidence, Language, LanguageModel, MAX_DETECTIONS, MAX_SENTENCE_WORDS,
    MAX_VOCABULARY, Search, Vocabulary, WordId,
};
pub use network::{
    Activation, Filter, Fit, Input, KINDS, LANES, Network, Norm, Operator, Outputs, Shape, ValueId,
    Window,
};
pub use pack::{Pack, TextTower};
pub use rows::{ANY_WORD, FeatureRows};
pub use tensor::{Element, Tensor, TensorVisitor};
