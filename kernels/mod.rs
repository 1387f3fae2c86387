//! The compute kernels. These are the CPU's, and `wgsl/` holds the GPU's.
//!
//! A CPU kernel is one body, generic over the instruction set. Values are stored as planes, one for
//! each block of 16 channels, so that a pixel of a plane is one cache line and one logical vector.

pub mod attention;
pub mod conv;
pub mod depthwise;
pub mod elementwise;
mod instruction_set;
pub mod integer;
pub mod norm;
pub mod planes;
pub mod pool;
pub mod reduce;
pub mod resample;
pub mod rows;
mod vector;

pub use instruction_set::InstructionSet;
use instruction_set::dispatch;
