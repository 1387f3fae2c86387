//! The WGSL executor: one upload of bytes, every operator on the GPU, and one read-back.

mod abilities;
mod adapter;
mod buffers;
mod executor;
mod kernel;
mod layout;
mod pace;
mod parameters;
mod pipelines;
mod profile;
mod program;
mod shared;
mod steps;

pub use self::{
    abilities::{Abilities, Matrices},
    adapter::Adapter,
    executor::GpuExecutor,
    shared::OpenGpus,
};
