//! Reading captions, in COCO's JSON or in a table, and writing results in COCO's format.

mod coco;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use edgecap::text::tokenize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::files::{read_text, write_atomically};

/// A caption's words.
pub type Caption = Vec<String>;

/// A photo and its captions, of which there is at least one.
#[derive(Debug, Default, Hash, PartialEq)]
pub struct Example {
    /// As the list of images gives it, or else the photo's name.
    pub id: Value,
    /// Absolute. The file may not be there.
    pub path: PathBuf,
    /// The captions as they were written.
    pub texts: Vec<String>,
    /// The captions' words.
    pub captions: Vec<Caption>,
}

/// The photos in `folder` that have captions, in the file's order.
pub fn read(captions: &Path, folder: &Path) -> Result<Vec<Example>> {
    let absolute = folder.read_dir().and_then(|_| folder.canonicalize());
    let folder = absolute.with_context(|| folder.display().to_string())?;
    parse(&read_text(captions)?, &folder).with_context(|| captions.display().to_string())
}

/// Writes a caption for each example, as pycocoevalcap and the COCO server read them.
pub fn write_results(path: &Path, examples: &[Example], captions: &[String]) -> Result<()> {
    let result =
        |(example, caption): (&Example, _)| json!({"image_id": example.id, "caption": caption});
    let results: Vec<_> = examples.iter().zip(captions).map(result).collect();
    write_atomically(path, &serde_json::to_vec(&results)?)
}

fn parse(text: &str, folder: &Path) -> Result<Vec<Example>> {
    let entries = match text.trim_start().chars().next() {
        Some('{') if coco::is_its_format(text) => coco::parse(text)?,
        Some('{' | '[') => table::parse_json(text)?,
        _ => table::parse_separated(text)?,
    };
    let example = |(id, name, texts): (Value, String, Vec<String>)| {
        let texts = texts.iter().map(|text| text.trim().nfc().to_string());
        let with_words =
            texts.map(|text| (tokenize(&text), text)).filter(|(words, _)| !words.is_empty());
        let (captions, texts): (Vec<_>, _) = with_words.unzip();
        (!captions.is_empty()).then(|| Example {
            id,
            path: find_photo(folder, &name),
            texts,
            captions,
        })
    };
    Ok(entries.into_iter().filter_map(example).collect())
}

/// macOS finds a name however its accents are composed, so a list made there may not match the disk.
fn find_photo(folder: &Path, name: &str) -> PathBuf {
    if name.is_ascii() {
        return folder.join(name);
    }
    let spellings = [name.to_owned(), name.nfc().collect(), name.nfd().collect()];
    let found = spellings.map(|name| folder.join(name)).into_iter().find(|path| path.exists());
    found.unwrap_or_else(|| folder.join(name))
}
