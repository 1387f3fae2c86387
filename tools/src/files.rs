//! Finding photos, and writing files so that an interruption leaves the old one or the new one.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// A text file, in UTF-8 or in what its byte-order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{} is not in UTF-8: save it again as that", path.display());
    if let Some(line) = text.lines().position(|line| line.contains('\0')) {
        let place = format!("{} has a zero byte in line {}", path.display(), line + 1);
        bail!("{place}: it is damaged, or in UTF-16 and must be saved again as UTF-8");
    }
    Ok(text.into())
}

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

/// What counts as a photo inside a folder. It includes formats that cannot be decoded, so that such
/// photos are reported and not passed over.
const EXTENSIONS: [&str; 14] = [
    "avif", "bmp", "gif", "heic", "heif", "ico", "jfif", "jpe", "jpeg", "jpg", "png", "tif",
    "tiff", "webp",
];

/// The photos in a folder and its subfolders, in order of name.
pub fn photos_under(
    folder: &Path,
) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + use<> {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry))
        .filter(|entry| entry.as_ref().map_or(true, is_photo))
        .map(|entry| entry.map(DirEntry::into_path))
}

/// As are thumbnail caches, and the `._` files that macOS leaves beside photos.
pub fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn is_photo(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    // A broken link is worth reporting. A pipe would be waited on for ever.
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && (entry.path().is_file() || !entry.path().exists())
}
