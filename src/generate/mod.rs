//! Stage 2: sentences that use the detected words.
//!
//! The maximum-entropy language model gives the next word `w` the score
//!
//! ```text
//! Σ over active contexts c:  signal(c, w) · (weight[c, w] + weight[c, any word])
//! ```
//!
//! and a probability proportional to its exponential. [`Context`] says which contexts are active,
//! [`Signals`] gives the signals, [`Predictor`] sums them, and [`BeamSearch`] lists sentences.

mod features;
mod predictor;
mod prefix;
mod search;
mod signals;

pub use features::{Context, Scope, Template};
pub use predictor::{Prediction, Predictor};
pub use prefix::Prefix;
pub use search::{BeamSearch, Candidate};
pub use signals::{Signal, Signals};
