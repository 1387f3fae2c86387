//! What `edgecap-convert` and `edgecap-train` are made of, and the little that all three programs
//! share. It is a library so that tests can reach it, and makes no promise of stability.

pub mod convert;
pub mod files;
pub mod report;
pub mod train;
