//! The folder for compiled kernels and for measurements. Losing a file costs only time.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

/// A machine may have gained a GPU or a driver since.
pub const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `$EDGECAP_CACHE`, or else a folder among the user's caches. If that is set but empty, none.
fn folder() -> Option<PathBuf> {
    match std::env::var_os("EDGECAP_CACHE") {
        Some(chosen) => (!chosen.is_empty()).then(|| chosen.into()),
        None => Some(dirs::cache_dir()?.join("edgecap")),
    }
}

/// What was written under this name, if it is recent and whole.
pub fn read(name: &str, lifetime: Duration) -> Option<Vec<u8>> {
    let path = folder()?.join(name);
    if path.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > lifetime) {
        return None;
    }
    let file = fs::read(path).ok()?;
    let (checksum, bytes) = file.split_first_chunk()?;
    (*checksum == crc32fast::hash(bytes).to_le_bytes()).then(|| bytes.into())
}

/// Returns whether it could. Another process sees the old bytes or the new.
pub fn write(name: &str, bytes: &[u8]) -> bool {
    let Some(folder) = folder() else { return false };
    let write = || -> io::Result<()> {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&[&crc32fast::hash(bytes).to_le_bytes(), bytes].concat())?;
        file.persist(folder.join(name))?;
        Ok(())
    };
    write().inspect_err(|error| log::info!("cannot write in {}: {error}", folder.display())).is_ok()
}

pub fn remove(name: &str) {
    if let Some(folder) = folder() {
        // Another process may have got there first.
        let _ = fs::remove_file(folder.join(name));
    }
}
