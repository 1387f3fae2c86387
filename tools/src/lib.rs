//! What the three programs are made of, beyond the runtime.
//!
//! It is a library so that tests can reach it, and makes no promise of stability.

pub mod captions;
pub mod convert;
pub mod engine;
pub mod evaluate;
pub mod files;
pub mod metrics;
pub mod models;
pub mod report;
pub mod train;
