//! The folder of finished steps, which is what lets a run resume.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::files::write_atomically;

/// A file in it is named after all that it was made from, so a stale one is never found.
pub struct WorkFolder(PathBuf);

impl WorkFolder {
    pub fn create(path: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self(std::path::absolute(path)?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where the result of a step with these inputs belongs.
    pub fn entry(&self, step: &str, inputs: impl Hash) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), inputs).hash(&mut hasher);
        self.0.join(format!("{step}-{:016x}", hasher.finish()))
    }

    /// The bytes that `make` gives, which it is asked for only once.
    pub fn cached(
        &self,
        step: &str,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let path = self.entry(step, inputs);
        if !path.exists() {
            write_atomically(&path, &make()?)?;
        }
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }
}
