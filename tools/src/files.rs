//! Writing files so that an interruption leaves the old one or the new one, never a part.

use std::{io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// Writes beside `path`, then renames. A link is followed, and a pipe or a device is written to.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        if path.exists() && !path.is_file() {
            return std::fs::write(path, bytes);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        // Plain creation gives the file the user's usual permissions, not a temporary file's.
        let mut file = tempfile::Builder::new()
            .make_in(path.parent().unwrap_or(&path), |name| std::fs::File::create_new(name))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if writing `output` would destroy `input`, which may be [`STANDARD_INPUT`].
pub fn ensure_distinct(input: &Path, output: &Path) -> Result<()> {
    let is_stdin = input == Path::new(STANDARD_INPUT);
    // Opening a pipe to compare it could wait for ever.
    if output.is_file() && (input.is_file() || is_stdin) {
        let input = if is_stdin { Handle::stdin() } else { Handle::from_path(input) };
        let is_same =
            input.is_ok_and(|input| Handle::from_path(output).is_ok_and(|output| output == input));
        ensure!(!is_same, "{} is the input: give another name for the output", output.display());
    }
    Ok(())
}
