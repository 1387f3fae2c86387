//! Sorting captions into those for training, those for validation, and those with no photo.

use std::{hash::Hash, path::Path};

use anyhow::{Result, ensure};
use edgecap::Photo;
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Settings, subset, work::WorkFolder};
use crate::{
    captions::{self, Caption, Example},
    report::{escape_controls, progress},
};

/// Enough for every fold of the detector to have some, and to hold some out.
pub const MIN_PHOTOS: usize = 20;
const MAX_HELD_OUT: usize = 1000;

#[derive(Default, Hash)]
pub struct Dataset {
    pub training: Vec<Example>,
    pub validation: Vec<Example>,
    /// The captions of each photo that is missing or unreadable.
    pub text_only: Vec<Vec<Caption>>,
}

impl Dataset {
    pub fn load(settings: &Settings, work: &WorkFolder) -> Result<Self> {
        ensure!(
            settings.captions.len() == settings.photos.len(),
            "give one --photos for each --captions"
        );
        let mut dataset = Self::default();
        for (captions, photos) in settings.captions.iter().zip(&settings.photos) {
            let (usable, unusable) = load_set(captions, photos, work)?;
            dataset.training.extend(usable);
            dataset.text_only.extend(unusable.into_iter().map(|example| example.captions));
        }
        if let (Some(captions), Some(photos)) =
            (&settings.validation_captions, &settings.validation_photos)
        {
            dataset.validation = load_set(captions, photos, work)?.0;
            let held_out: FxHashSet<_> = dataset.validation.iter().map(|e| &e.path).collect();
            dataset.training.retain(|example| !held_out.contains(&example.path));
        } else {
            fastrand::Rng::with_seed(settings.seed.into()).shuffle(&mut dataset.training);
            let count = (dataset.training.len() / 10).min(MAX_HELD_OUT);
            dataset.validation = dataset.training.drain(..count).collect();
        }
        if let Some(count) = settings.max_photos {
            subset::keep_most_varied(&mut dataset, count);
        }
        let count = dataset.training.len();
        ensure!(
            count >= MIN_PHOTOS,
            "{count} photos are left to train on, and {MIN_PHOTOS} are needed"
        );
        ensure!(!dataset.validation.is_empty(), "none of the validation photos can be read");
        Ok(dataset)
    }

    /// The captions of each photo that may be learnt from, whether or not the photo is there.
    pub fn caption_sets(&self) -> impl Iterator<Item = &[Caption]> + Clone {
        let with_photos = self.training.iter().map(|example| &example.captions);
        with_photos.chain(&self.text_only).map(Vec::as_slice)
    }
}

/// A file's size and time, so that replacing it counts as a change of inputs.
pub fn version(path: &Path) -> impl Hash + use<> {
    path.metadata().ok().map(|file| (file.len(), file.modified().ok()))
}

pub fn versions(examples: &[Example]) -> impl Hash + use<> {
    Vec::from_iter(examples.iter().map(|example| version(&example.path)))
}

/// The examples whose photos decode, and the others.
fn load_set(
    captions: &Path,
    photos: &Path,
    work: &WorkFolder,
) -> Result<(Vec<Example>, Vec<Example>)> {
    let examples = captions::read(captions, photos)?;

    // A change of permissions alters neither the size nor the time.
    let can_open: Vec<_> = examples.iter().map(|e| std::fs::File::open(&e.path).is_ok()).collect();
    let faults = work.cached("faults", (&examples, versions(&examples), can_open), || {
        let fault = |example: &Example| Photo::open(&example.path).err().map(|e| e.to_string());
        let bar = progress("checking photos", examples.len());
        Ok(serde_json::to_vec(
            &examples.par_iter().progress_with(bar).map(fault).collect::<Vec<_>>(),
        )?)
    })?;
    let faults: Vec<Option<String>> = serde_json::from_slice(&faults)?;

    let (mut usable, mut unusable) = (Vec::new(), Vec::new());
    for (example, fault) in examples.into_iter().zip(faults) {
        const MAX_NAMED: usize = 5;
        let Some(fault) = fault else {
            usable.push(example);
            continue;
        };
        // A photo that is there but broken is always worth a line. Absent ones can be thousands.
        if example.path.exists() || unusable.len() < MAX_NAMED {
            eprintln!("  {}", escape_controls(&format!("{}: {fault}", example.path.display())));
        }
        unusable.push(example);
    }
    let (found, lost) = (usable.len(), unusable.len());
    eprintln!("  {}: {found} photos, and {lost} missing or unreadable", captions.display());
    Ok((usable, unusable))
}
