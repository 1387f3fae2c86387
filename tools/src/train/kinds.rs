//! Finding the pictures that teach a model what to decline.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use edgecap::{Photo, Reason};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::files::{is_hidden, photos_under};

/// Each picture in a subfolder, with the index of the kind that the subfolder is named after.
pub fn read(folder: &Path) -> Result<Vec<(PathBuf, usize)>> {
    let names = Reason::OF_KINDS.map(|reason| reason.map_or("photo", Reason::code));
    let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
    let mut pictures = Vec::new();
    // Each is walked by itself, since it may be a link.
    for subfolder in WalkDir::new(&folder).min_depth(1).max_depth(1).sort_by_file_name() {
        let subfolder = subfolder?;
        let kind = names.iter().position(|name| subfolder.file_name().eq_ignore_ascii_case(name));
        for path in photos_under(subfolder.path()).filter(|_| !is_hidden(&subfolder)) {
            let path = path?;
            let misplaced =
                || format!("{} is in none of the folders {}", path.display(), names.join(", "));
            let kind = kind.with_context(misplaced)?;
            pictures.push((path, kind));
        }
    }
    let has_others = pictures.iter().any(|&(_, kind)| Reason::OF_KINDS[kind].is_some());
    ensure!(has_others, "{} has no pictures in {}", folder.display(), names[1..].join(", "));
    pictures.par_iter().try_for_each(|(path, _)| {
        Photo::open(path).map(drop).with_context(|| path.display().to_string())
    })?;
    eprintln!("  {}: {} pictures", folder.display(), pictures.len());
    Ok(pictures)
}
