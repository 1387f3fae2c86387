//! From the paths on the command line to photos.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use edgecap::Photo;
use edgecap_tools::files::{STANDARD_INPUT, photos_under};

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
    let mut inputs: Vec<_> = photos_under(&path)
        .map(|found| match found {
            Ok(path) => Input { path, fault: None },
            Err(error) => Input {
                path: error.path().unwrap_or(&path).into(),
                fault: error.into_io_error().map(Into::into),
            },
        })
        .collect();
    if inputs.is_empty() {
        inputs.push(Input { path, fault: Some(anyhow!("there are no photos in this folder")) });
    }
    inputs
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
