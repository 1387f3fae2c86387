//! From the paths on the command line to photos.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use edgecap::Photo;
use edgecap_tools::files::STANDARD_INPUT;
use walkdir::{DirEntry, WalkDir};

/// What counts as a photo inside a folder. It includes formats that cannot be decoded, so that such
/// photos are reported and not passed over.
const EXTENSIONS: [&str; 14] = [
    "avif", "bmp", "gif", "heic", "heif", "ico", "jfif", "jpe", "jpeg", "jpg", "png", "tif",
    "tiff", "webp",
];

/// A path to be described, or one that could not be listed.
pub struct Input {
    pub path: PathBuf,
    pub fault: Option<anyhow::Error>,
}

/// The path itself or, for a folder, the photos under it in order of name.
pub fn expand(path: PathBuf) -> Vec<Input> {
    if path == Path::new(STANDARD_INPUT) || !path.is_dir() {
        return vec![Input { path, fault: None }];
    }
    let walk = WalkDir::new(&path).sort_by_file_name().into_iter();
    let mut inputs: Vec<_> = walk
        .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry))
        .filter_map(|entry| match entry {
            Ok(entry) => is_photo(&entry).then(|| Input { path: entry.into_path(), fault: None }),
            Err(error) => Some(Input {
                path: error.path().unwrap_or(&path).into(),
                fault: error.into_io_error().map(Into::into),
            }),
        })
        .collect();
    if inputs.is_empty() {
        inputs.push(Input { path, fault: Some(anyhow!("there are no photos in this folder")) });
    }
    inputs
}

/// Such as thumbnail caches, and the `._` files that macOS leaves beside photos.
fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn is_photo(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    // A broken link is worth reporting. A pipe would be waited on for ever.
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && (entry.path().is_file() || !entry.path().exists())
}

pub fn open(path: &Path, max_pixels: u64) -> Result<Photo<'static>> {
    let photo = if path == Path::new(STANDARD_INPUT) {
        Photo::read(std::io::stdin().lock(), max_pixels)
    } else {
        Photo::open_within(path, max_pixels)
    };
    photo.map_err(|error| match error {
        edgecap::Error::TooManyPixels { .. } => anyhow!(error).context("larger than --max-pixels"),
        other => other.into(),
    })
}
