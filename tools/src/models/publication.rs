//! A backbone as its publisher offers it, and the check that a copy is that very one.

use std::path::Path;

use anyhow::{Result, ensure};
use safetensors::tensor::{Metadata, TensorInfo};
use sha2::{Digest, Sha256};

use crate::convert::Safetensors;

/// Some tensors of one revision of a `model.safetensors` on huggingface.co.
#[derive(Clone, Copy)]
pub struct Publication {
    /// As `owner/name`.
    pub repository: &'static str,
    /// A commit.
    pub revision: &'static str,
    /// Its SPDX name.
    pub licence: &'static str,
    /// The names of the tensors that are needed start with one of these.
    pub prefixes: &'static [&'static str],
    /// Their total size.
    pub bytes: u64,
    /// Of their names, types, shapes and bytes.
    pub sha256: &'static str,
}

impl Publication {
    /// The name of the file in the repository.
    pub const FILE: &str = "model.safetensors";

    /// The tensors of a file that are needed, in the file's order.
    pub fn needed<'a>(&self, table: &'a Metadata) -> Vec<(String, &'a TensorInfo)> {
        let mut tensors = Vec::from_iter(table.tensors());
        tensors.retain(|(name, _)| self.prefixes.iter().any(|prefix| name.starts_with(prefix)));
        tensors.sort_by_key(|(_, info)| info.data_offsets);
        tensors
    }

    /// Opens the file, or the folder that holds it, and checks its tensors.
    pub fn open(&self, path: &Path) -> Result<Safetensors> {
        let file =
            Safetensors::open(&if path.is_dir() { path.join(Self::FILE) } else { path.into() })?;
        ensure!(
            self.digest(&file) == self.sha256,
            "its weights are not those of {} at revision {}: their SHA-256 differs",
            self.repository,
            self.revision
        );
        Ok(file)
    }

    /// The SHA-256 of the needed tensors in order of name: for each, a line such as
    /// `fc.bias F32 [10]`, and then its bytes. So it is the same however a file is laid out.
    fn digest(&self, file: &Safetensors) -> String {
        let (mut tensors, mut hasher) = (self.needed(file.table()), Sha256::new());
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        for (name, info) in tensors {
            hasher.update(format!("{name} {:?} {:?}\n", info.dtype, info.shape));
            hasher.update(file.bytes(info));
        }
        hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
