//! Running the trainer's Python half, which does the gradient descent on networks.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use edgecap::text::letter_trigrams;
use edgecap_format::{Document, Language, Vocabulary};
use serde_json::json;

use super::{Settings, dataset::Example, vocabulary::Encoder, work::WorkFolder};
use crate::{convert::Checkpoint, files::write_atomically};

macro_rules! sources {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../python/edgecap_train/", $name)))),+]
    };
}

/// Built in, so that an installed trainer needs no checkout.
const SOURCES: [(&str, &str); 9] = sources!(
    "__init__.py",
    "__main__.py",
    "backbone.py",
    "checkpoint.py",
    "descent.py",
    "detector.py",
    "dmsm.py",
    "files.py",
    "job.py"
);

/// The Python package, unpacked in the work folder.
pub struct Python<'a> {
    program: &'a Path,
    package_root: PathBuf,
    work: &'a WorkFolder,
}

/// What training the networks leaves in the work folder.
pub struct Networks {
    /// A checkpoint with no language stages yet.
    pub checkpoint: PathBuf,
    held_out: PathBuf,
}

impl Networks {
    /// `[photo][detectable word]`: each word's logit, from a detector that never saw the photo.
    pub fn held_out_logits(&self, photos: usize, words: usize) -> Result<Vec<f32>> {
        Checkpoint::open(&self.held_out)?.floats("logits", &[Some(photos), Some(words)])
    }
}

impl<'a> Python<'a> {
    /// Unpacks the package, and checks that Python has what it needs.
    pub fn prepare(program: &'a Path, work: &'a WorkFolder) -> Result<Self> {
        let package_root = work.entry("python", SOURCES);
        let package = package_root.join("edgecap_train");
        std::fs::create_dir_all(&package)?;
        for (name, source) in SOURCES {
            write_atomically(&package.join(name), source.as_bytes())?;
        }
        let python = Self { program, package_root, work };
        python.run("check", &[])?;
        Ok(python)
    }

    /// Trains the detector and the DMSM, or finds them trained.
    pub fn train(
        &self,
        settings: &Settings,
        name: &str,
        vocabulary: &Vocabulary,
        examples: &[Example],
    ) -> Result<Networks> {
        let job = job(settings, name, vocabulary, examples)?;
        let versions: Vec<_> = examples.iter().map(|example| example.version).collect();
        let folder = self.work.entry("networks", (SOURCES, &job, versions));
        let networks = Networks {
            checkpoint: folder.join("networks.pt"),
            held_out: folder.join("held-out.pt"),
        };
        if !(networks.checkpoint.exists() && networks.held_out.exists()) {
            std::fs::create_dir_all(&folder)?;
            write_atomically(&folder.join("job.json"), job.as_bytes())?;
            self.run("train", &[&folder, &self.work.path().join("features")])?;
        }
        Ok(networks)
    }

    /// Writes the networks and the language stages as one checkpoint.
    pub fn finish(
        &self,
        networks: &Networks,
        language: &Language,
        checkpoint: &Path,
    ) -> Result<()> {
        let stages = networks.checkpoint.with_file_name("language");
        write_atomically(&stages, &language.to_bytes()?)?;
        self.run("finish", &[&networks.checkpoint, &stages, checkpoint])
    }

    fn run(&self, command: &str, paths: &[&Path]) -> Result<()> {
        let inherited = std::env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
        let inherited = inherited.iter().flat_map(std::env::split_paths);
        let search_path =
            std::env::join_paths([self.package_root.clone()].into_iter().chain(inherited))?;
        let status = Command::new(self.program)
            .args(["-m", "edgecap_train", command])
            .args(paths)
            .env("PYTHONPATH", search_path)
            // Or a script in the current folder could stand in for a package.
            .env("PYTHONSAFEPATH", "1")
            .status()
            .with_context(|| {
                format!("cannot run {}; name a Python with --python", self.program.display())
            })?;
        ensure!(status.success(), "the Python half stopped ({status})");
        Ok(())
    }
}

/// The JSON that `job.py` reads.
fn job(
    settings: &Settings,
    name: &str,
    vocabulary: &Vocabulary,
    examples: &[Example],
) -> Result<String> {
    let by_word: Vec<_> = vocabulary.words.iter().map(|word| letter_trigrams(word)).collect();
    let trigrams = Vec::from_iter(by_word.iter().flatten().collect::<BTreeSet<_>>());
    let index = |trigram| trigrams.partition_point(|&other| other < trigram);
    let word_trigrams: Vec<Vec<_>> =
        by_word.iter().map(|word| word.iter().map(index).collect()).collect();
    let encoder = Encoder::new(vocabulary);
    let paths: Vec<_> = examples.iter().map(|example| &example.path).collect();
    let job = json!({
        "name": name,
        "seed": settings.seed,
        "epochs": settings.epochs,
        "input_size": settings.input_size,
        "words": vocabulary.words[..vocabulary.detectable()],
        "trigrams": trigrams,
        "word_trigrams": word_trigrams,
        "photos": serde_json::to_value(paths).context("a photo's path is not UTF-8")?,
        "captions": examples.iter().map(|e| encoder.encode_all(&e.captions)).collect::<Vec<_>>(),
    });
    Ok(job.to_string())
}
