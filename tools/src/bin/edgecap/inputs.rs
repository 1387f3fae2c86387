//! From the paths on the command line, or in a list, to photos.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use bstr::ByteVec;
use edgecap::{Decoder, Photo};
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

/// The paths in a list, each read only when it is asked for.
pub fn listed(list: &Path, separator: u8) -> Result<impl Iterator<Item = Input> + Send + use<>> {
    let mut entries = Some(stream(list)?.split(separator));
    let list = list.to_owned();
    let next = move || match entries.as_mut()?.next()? {
        Ok(entry) => Some(path_of(entry, separator).map_or_default(expand)),
        Err(error) => {
            entries = None;
            Some(vec![Input { path: list.clone(), fault: Some(error.into()) }])
        }
    };
    Ok(std::iter::from_fn(next).flatten())
}

/// A file, or standard input.
pub fn stream(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    if path == Path::new(STANDARD_INPUT) {
        return Ok(Box::new(BufReader::new(io::stdin())));
    }
    Ok(Box::new(BufReader::new(File::open(path).with_context(|| path.display().to_string())?)))
}

fn path_of(mut entry: Vec<u8>, separator: u8) -> Option<PathBuf> {
    if separator == b'\n' {
        // As Windows saves a list.
        entry.pop_if(|last| *last == b'\r');
        entry = entry.trim_prefix("\u{feff}".as_bytes()).into();
    }
    // In a list it names a file, since standard input may be the list itself.
    if entry == STANDARD_INPUT.as_bytes() {
        entry.insert_str(0, "./");
    }
    let path =
        || entry.clone().into_path_buf().unwrap_or_else(|_| entry.clone().into_path_buf_lossy());
    (!entry.is_empty()).then(path)
}

pub fn open(path: &Path, decoder: &Decoder) -> Result<Photo<'static>> {
    let is_piped = path == Path::new(STANDARD_INPUT);
    with_hint(if is_piped { decoder.read(io::stdin().lock()) } else { decoder.open(path) })
}

/// Names the option that lifts a limit.
pub fn with_hint<T>(result: Result<T, edgecap::Error>) -> Result<T> {
    result.map_err(|error| match error {
        edgecap::Error::TooManyPixels { .. } => anyhow!(error).context("larger than --max-pixels"),
        other => other.into(),
    })
}
