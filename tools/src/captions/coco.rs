//! COCO's captions format.

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::table::Entry;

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
    caption: Option<String>,
}

/// Whether the first JSON value has one of its lists.
pub fn is_its_format(text: &str) -> bool {
    let mut values =
        serde_json::Deserializer::from_str(text).into_iter::<FxHashMap<String, IgnoredAny>>();
    values.next().is_some_and(|first| {
        first
            .is_ok_and(|fields| fields.contains_key("annotations") || fields.contains_key("images"))
    })
}

pub fn parse(text: &str) -> Result<Vec<Entry>> {
    let file: File = serde_json::from_str(text).context("not in COCO's captions format")?;
    let has_captions = file.annotations.iter().any(|annotation| annotation.caption.is_some());
    ensure!(has_captions || file.annotations.is_empty(), "none of its annotations has a `caption`");
    let (mut photos, mut positions) = (Vec::new(), FxHashMap::default());
    for Image { id, file_name } in file.images {
        ensure!(positions.insert(key(&id), photos.len()).is_none(), "two images have the id {id}");
        photos.push((id, file_name, Vec::new()));
    }
    for Annotation { image_id, caption } in file.annotations {
        let position = positions.get(&key(&image_id));
        let position =
            position.with_context(|| format!("no image has a caption's id {image_id}"))?;
        photos[*position].2.extend(caption);
    }
    Ok(photos)
}

/// Exporters write an id as `7` or as `"7"`, and not always the same way in both lists.
fn key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}
