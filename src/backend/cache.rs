//! The folder for compiled kernels and for measurements. Losing a file costs only time.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

/// A machine may have gained a GPU or a driver since.
pub const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// No file without this is ever removed, whatever folder is chosen.
const EXTENSION: &str = "ecache";

/// `$EDGECAP_CACHE`, or else a folder among the user's caches. If that is set but empty, none.
fn folder() -> Option<PathBuf> {
    match std::env::var_os("EDGECAP_CACHE") {
        Some(chosen) => (!chosen.is_empty()).then(|| chosen.into()),
        None => Some(dirs::cache_dir()?.join("edgecap")),
    }
}

fn file_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.{EXTENSION}"))
}

fn is_older(path: &Path, than: Duration) -> bool {
    let written = path.metadata().and_then(|metadata| metadata.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > than))
}

/// What was written under this name, if it is recent and whole.
pub fn read(name: &str, lifetime: Duration) -> Option<Vec<u8>> {
    let path = file_in(&folder()?, name);
    let file = fs::read(&path).ok().filter(|_| !is_older(&path, lifetime))?;
    let (checksum, bytes) = file.split_first_chunk()?;
    (*checksum == crc32fast::hash(bytes).to_le_bytes()).then(|| bytes.into())
}

/// Returns whether it could. Another process sees the old bytes or the new. Files that have expired
/// are removed.
pub fn write(name: &str, bytes: &[u8]) -> bool {
    let Some(folder) = folder() else { return false };
    let write = || -> io::Result<()> {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&[&crc32fast::hash(bytes).to_le_bytes(), bytes].concat())?;
        file.persist(file_in(&folder, name))?;
        for path in fs::read_dir(&folder)?.flatten().map(|entry| entry.path()) {
            if path.extension() == Some(EXTENSION.as_ref()) && is_older(&path, LIFETIME) {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    };
    write().inspect_err(|error| log::info!("cannot write in {}: {error}", folder.display())).is_ok()
}

pub fn remove(name: &str) {
    if let Some(folder) = folder() {
        // Another process may have got there first.
        let _ = fs::remove_file(file_in(&folder, name));
    }
}
