//! A safetensors file, read in place.

use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use safetensors::{
    SafeTensors,
    tensor::{Metadata, TensorInfo},
};

/// The file's bytes, and its table of tensors, which is known to fit them.
pub struct Safetensors {
    bytes: Box<dyn AsRef<[u8]>>,
    data_start: usize,
    table: Metadata,
}

impl Safetensors {
    /// Maps a file.
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: the map is only read, and any bytes are valid. Writing to a file while a program
        // reads it is the user's to avoid, as with a pack.
        Self::new(unsafe { memmap2::Mmap::map(&File::open(path)?)? })
    }

    /// Reads the table.
    pub fn new(bytes: impl AsRef<[u8]> + 'static) -> Result<Self> {
        let (length, table) =
            SafeTensors::read_metadata(bytes.as_ref()).context("not a whole safetensors file")?;
        Ok(Self { bytes: Box::new(bytes), data_start: size_of::<u64>() + length, table })
    }

    /// The tensors' names, types, shapes and places.
    pub fn table(&self) -> &Metadata {
        &self.table
    }

    /// The bytes of one of the table's tensors.
    pub fn bytes(&self, info: &TensorInfo) -> &[u8] {
        let (start, end) = info.data_offsets;
        &(*self.bytes).as_ref()[self.data_start..][start..end]
    }
}
