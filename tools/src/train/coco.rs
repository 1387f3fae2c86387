//! COCO's captions format.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use edgecap::text::tokenize;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// A caption's words.
pub type Caption = Vec<String>;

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

/// The file name and the captions of each photo that has any, in the file's order.
pub fn read(path: &Path) -> Result<Vec<(String, Vec<Caption>)>> {
    let text = std::fs::read_to_string(path)?;
    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .context("not in COCO's captions format")?;

    let (mut photos, mut positions) = (Vec::new(), FxHashMap::default());
    for Image { id, file_name } in file.images {
        ensure!(positions.insert(key(&id), photos.len()).is_none(), "two images have the id {id}");
        photos.push((file_name, Vec::new()));
    }
    for Annotation { image_id, caption } in file.annotations {
        let position = positions.get(&key(&image_id));
        let position =
            position.with_context(|| format!("no image has a caption's id {image_id}"))?;
        photos[*position]
            .1
            .extend(Some(tokenize(&caption.nfc().to_string())).filter(|words| !words.is_empty()));
    }
    photos.retain(|(_, captions)| !captions.is_empty());
    Ok(photos)
}

/// Exporters write an id as `7` or as `"7"`, and not always the same way in both lists.
fn key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}
