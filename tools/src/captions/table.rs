//! Captions in rows: CSV with any usual separator, and JSON Lines.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use regex_lite::Regex;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

/// A photo's id, its file's name, and its captions.
pub type Entry = (Value, String, Vec<String>);

/// What people call the two columns, less case, spaces, underscores and numbers. The first is best.
const PHOTO_NAMES: &str =
    "filename imagepath filepath imagefile imagename path file image photo img picture";
const CAPTION_NAMES: &str =
    "caption captions comment text alttext alt description sentence sentences";
const SEPARATORS: [u8; 4] = *b"\t,;|";

/// A field that is a photo's name, which Flickr8k follows with a caption's number.
static PHOTO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(.+\.(?:jpe?g|jfif|png|webp|gif|bmp|tiff?|hei[cf]|avif))(?:#\d+)?$")
        .expect("it is valid")
});

/// Rows of one object each, as lines or as an array.
pub fn parse_json(text: &str) -> Result<Vec<Entry>> {
    let rows: Result<Vec<Map<String, Value>>, _> = if text.trim_start().starts_with('[') {
        serde_json::from_str(text)
    } else {
        serde_json::Deserializer::from_str(text).into_iter().collect()
    };
    let mut photos = Photos::default();
    for (number, row) in (1..).zip(rows.context("not JSON Lines, or COCO's JSON")?) {
        let (names, values): (Vec<_>, Vec<_>) =
            row.iter().map(|(name, value)| (&**name, value)).unzip();
        let photo = find(PHOTO_NAMES, &names).first().and_then(|&column| values[column].as_str());
        let photo = photo.with_context(|| format!("record {number} has no `file_name`"))?;
        let columns = find(CAPTION_NAMES, &names);
        ensure!(
            !columns.is_empty() || !photos.entries.is_empty(),
            "record {number} has no `caption`"
        );
        for value in columns.into_iter().map(|column| values[column]) {
            for caption in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                ensure!(
                    caption.is_string() || caption.is_null(),
                    "record {number}'s caption is not text"
                );
                photos.add(photo, caption.as_str().unwrap_or_default());
            }
        }
    }
    Ok(photos.entries)
}

pub fn parse_separated(text: &str) -> Result<Vec<Entry>> {
    let layout = SEPARATORS.into_iter().find_map(|separator| Layout::of(text, separator));
    let Some(Layout { separator, photo, captions, width, has_header }) = layout else {
        ensure!(
            rows(text, b',').next().is_none(),
            "its first row should name the columns `file_name` and `caption`"
        );
        return Ok(Vec::new());
    };
    let mut photos = Photos::default();
    for (line, row) in rows(text, separator).skip(has_header.into()) {
        let mut fields = Vec::from_iter(row.iter().map(str::trim));
        while fields.len() > width && fields.pop_if(|last| last.is_empty()).is_some() {}
        // A last caption that holds the separator is often typed with no quotes.
        let rest = Vec::from_iter(row.iter().take(fields.len()).skip(width - 1))
            .join(&char::from(separator).to_string());
        match fields.len() {
            count if count <= width => {}
            _ if captions == [width - 1] => fields[width - 1] = &rest,
            count => {
                bail!("line {line} has {count} fields, not {width}: put its caption in quotes")
            }
        }
        let name = fields.get(photo).filter(|name| !name.is_empty());
        let name = name.with_context(|| format!("line {line} names no photo"))?;
        for caption in captions.iter().filter_map(|&column| fields.get(column)) {
            let mut swallowed =
                caption.lines().skip(1).flat_map(|line| line.split(char::from(separator)));
            ensure!(
                !swallowed.any(|field| PHOTO.is_match(field.trim())),
                "line {line} opens a quote that it does not close"
            );
            photos.add(
                PHOTO
                    .captures(name)
                    .and_then(|parts| parts.get(1))
                    .map_or(name, |file| file.as_str()),
                caption,
            );
        }
    }
    Ok(photos.entries)
}

struct Layout {
    separator: u8,
    photo: usize,
    captions: Vec<usize>,
    width: usize,
    has_header: bool,
}

impl Layout {
    /// From a first row that names the columns, or that is plainly a photo and its caption.
    fn of(text: &str, separator: u8) -> Option<Self> {
        let (_, row) = rows(text, separator).next()?;
        let mut fields = Vec::from_iter(row.iter().map(str::trim));
        while fields.pop_if(|last| last.is_empty()).is_some() {}
        let (photos, captions) = (find(PHOTO_NAMES, &fields), find(CAPTION_NAMES, &fields));
        let is_photo =
            |field: &str| PHOTO.is_match(field) && !field.bytes().any(|b| SEPARATORS.contains(&b));
        let (photo, captions, width, has_header) = match fields[..] {
            _ if !photos.is_empty() && !captions.is_empty() => {
                (photos[0], captions, fields.len(), true)
            }
            [name, number, _, ..] if is_photo(name) && number.parse::<u32>().is_ok() => {
                (0, vec![2], 3, false)
            }
            [name, _, ..] if is_photo(name) => (0, vec![1], 2, false),
            [_, name] if is_photo(name) => (1, vec![0], 2, false),
            _ => return None,
        };
        Some(Self { separator, photo, captions, width, has_header })
    }
}

/// Those that hold anything, each with the number of its first line.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory, in rows of any width, cannot fail to be read.
    let rows = reader
        .into_records()
        .flatten()
        .filter(|row| row.iter().any(|field| !field.trim().is_empty()));
    // Excel's hint of its separator.
    rows.filter(|row| !row[0].starts_with("sep="))
        .map(|row| (row.position().map_or(0, csv::Position::line), row))
}

/// The columns that have the best of these names.
fn find(wanted: &str, names: &[&str]) -> Vec<usize> {
    let plain = |name: &&str| name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let names = Vec::from_iter(names.iter().map(plain));
    let columns =
        |wanted| Vec::from_iter((0..names.len()).filter(|&column| names[column] == wanted));
    wanted.split(' ').map(columns).find(|columns| !columns.is_empty()).unwrap_or_default()
}

/// Gathers each photo's captions, in the order in which the photos first appear.
#[derive(Default)]
struct Photos {
    entries: Vec<Entry>,
    positions: FxHashMap<String, usize>,
}

impl Photos {
    fn add(&mut self, name: &str, caption: &str) {
        let position = *self.positions.entry(name.into()).or_insert_with(|| {
            self.entries.push((name.into(), name.into(), Vec::new()));
            self.entries.len() - 1
        });
        self.entries[position].2.push(caption.into());
    }
}
