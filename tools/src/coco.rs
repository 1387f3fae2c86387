//! COCO's formats for captions and for results.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use edgecap::text::tokenize;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::files::write_atomically;

/// A caption's words.
pub type Caption = Vec<String>;

/// A photo and its captions, of which there is at least one.
#[derive(Debug, Default, Hash, PartialEq)]
pub struct Example {
    /// As the list of images gives it.
    pub id: Value,
    /// Absolute. The file may not be there.
    pub path: PathBuf,
    /// The captions as they were written.
    pub texts: Vec<String>,
    /// The captions' words.
    pub captions: Vec<Caption>,
}

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
}

#[derive(Deserialize)]
struct Image {
    id: Value,
    file_name: String,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Value,
    caption: String,
}

/// The photos in `folder` that have captions, in the file's order.
pub fn read(captions: &Path, folder: &Path) -> Result<Vec<Example>> {
    let absolute = folder.read_dir().and_then(|_| folder.canonicalize());
    let folder = absolute.with_context(|| folder.display().to_string())?;
    parse(captions, &folder).with_context(|| captions.display().to_string())
}

/// Writes a caption for each example, as pycocoevalcap and the COCO server read them.
pub fn write_results(path: &Path, examples: &[Example], captions: &[String]) -> Result<()> {
    let result =
        |(example, caption): (&Example, _)| json!({"image_id": example.id, "caption": caption});
    let results: Vec<_> = examples.iter().zip(captions).map(result).collect();
    write_atomically(path, &serde_json::to_vec(&results)?)
}

fn parse(path: &Path, folder: &Path) -> Result<Vec<Example>> {
    let text = std::fs::read_to_string(path)?;
    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .context("not in COCO's captions format")?;

    let (mut photos, mut positions) = (Vec::new(), FxHashMap::default());
    for Image { id, file_name } in file.images {
        ensure!(positions.insert(key(&id), photos.len()).is_none(), "two images have the id {id}");
        photos.push(Example { id, path: folder.join(file_name), ..Example::default() });
    }
    for Annotation { image_id, caption } in file.annotations {
        let position = positions.get(&key(&image_id));
        let position =
            position.with_context(|| format!("no image has a caption's id {image_id}"))?;
        let text = caption.nfc().to_string();
        let words = tokenize(&text);
        if !words.is_empty() {
            photos[*position].texts.push(text);
            photos[*position].captions.push(words);
        }
    }
    photos.retain(|photo| !photo.captions.is_empty());
    Ok(photos)
}

/// Exporters write an id as `7` or as `"7"`, and not always the same way in both lists.
fn key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}
