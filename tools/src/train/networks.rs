//! Running the trainer's Python half, which does the gradient descent on networks.

use std::{
    collections::BTreeSet,
    hash::Hash,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use edgecap::{Model, text::letter_trigrams};
use edgecap_format::{Document, KINDS, Language, Vocabulary, WordId};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    Settings,
    corpus::HeldOut,
    dataset::{Dataset, version, versions},
    seen,
    settings::Part,
    vocabulary::Encoder,
    work::WorkFolder,
};
use crate::{captions::Example, convert::Checkpoint, files::write_atomically};

macro_rules! sources {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../python/edgecap_train/", $name)))),+]
    };
}

/// Built in, so that an installed trainer needs no checkout.
const SOURCES: &[(&str, &str)] = &sources!(
    "__init__.py",
    "__main__.py",
    "backbones/__init__.py",
    "backbones/integers.py",
    "backbones/interface.py",
    "backbones/mobilenet.py",
    "backbones/siglip.py",
    "backbones/siglip_tower.py",
    "backbones/vgg.py",
    "checkpoint.py",
    "descent.py",
    "detector.py",
    "dmsm.py",
    "features.py",
    "files.py",
    "fine_tuning.py",
    "job.py",
    "kinds.py",
    "labels.py",
    "photos.py",
    "training.py",
    "workers.py"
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
    /// What the networks made of the photos.
    pub scores: PathBuf,
}

/// What the language stages learn from.
pub struct Scores {
    /// The training photos that were scored by a detector that never saw their captions.
    pub photos: Vec<usize>,
    /// `[one of those photos][detectable word]`
    pub logits: Vec<f32>,
    /// `[validation photo][detectable word]`, from the final detector.
    pub validation_logits: Vec<f32>,
    /// `[validation photo][channel]`: the DMSM's vectors.
    pub validation_embeddings: Vec<f32>,
}

impl Scores {
    /// The scored photos with their captions, and all the other captions.
    ///
    /// The final detector is too sure of its training photos. A language model that learnt from its
    /// scores would trust it too much on new ones.
    pub fn pair_with_captions(
        &self,
        vocabulary: &Vocabulary,
        dataset: &Dataset,
    ) -> (Vec<HeldOut<'_>>, Vec<Vec<WordId>>) {
        let encoder = Encoder::new(vocabulary);
        let mut captions =
            Vec::from_iter(dataset.caption_sets().map(|set| encoder.encode_all(set)));
        let scored = self.photos.iter().map(|&photo| std::mem::take(&mut captions[photo]));
        (self.logits.chunks(vocabulary.detectable()).zip(scored).collect(), captions.concat())
    }
}

impl Networks {
    pub fn read_scores(&self, dataset: &Dataset, words: usize) -> Result<Scores> {
        let (file, validation) = (Checkpoint::open(&self.scores)?, Some(dataset.validation.len()));
        let photos =
            Vec::from_iter(file.floats("photos", &[None])?.into_iter().map(|n| n as usize));
        Ok(Scores {
            logits: file.floats("logits", &[Some(photos.len()), Some(words)])?,
            validation_logits: file.floats("validation_logits", &[validation, Some(words)])?,
            validation_embeddings: file.floats("validation_embeddings", &[validation, None])?,
            photos,
        })
    }
}

impl<'a> Python<'a> {
    /// Unpacks the package, and checks that Python has what it needs.
    pub fn prepare(program: &'a Path, work: &'a WorkFolder) -> Result<Self> {
        let package_root = work.entry("python", SOURCES);
        let package = package_root.join("edgecap_train");
        std::fs::create_dir_all(package.join("backbones"))?;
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
        vocabulary: &Vocabulary,
        dataset: &Dataset,
    ) -> Result<Networks> {
        let job = job(settings, vocabulary, dataset)?;
        let teacher = settings.teacher.as_ref().map(|path| {
            let digest = std::fs::read(path).map(Sha256::digest);
            digest.with_context(|| path.display().to_string())
        });
        let photos = [&dataset.training, &dataset.validation].map(|examples| versions(examples));
        let (networks, folder) = self.place((&job, photos, teacher.transpose()?));
        // The checkpoint is written last.
        if !networks.checkpoint.exists() {
            std::fs::create_dir_all(&folder)?;
            write_atomically(&folder.join("job.json"), job.as_bytes())?;
            self.run("train", &[&folder, &self.work.path().join("features")])?;
        }
        Ok(networks)
    }

    /// Trains the DMSM beside a detector that stays as it is, or finds it trained.
    pub fn train_towers(
        &self,
        settings: &Settings,
        detector: &Model,
        vocabulary: &Vocabulary,
        dataset: &Dataset,
    ) -> Result<Networks> {
        let photos = [&dataset.training, &dataset.validation].map(|examples| versions(examples));
        let inputs =
            (settings.detector.as_deref().map(|path| (path, version(path))), dataset, photos);
        let job = job(settings, vocabulary, dataset)?;
        let (networks, folder) = self.place((&job, &inputs));
        if !networks.checkpoint.exists() {
            self.work.cached("seen", &inputs, || seen::look(detector, dataset))?;
            std::fs::create_dir_all(&folder)?;
            write_atomically(&folder.join("job.json"), job.as_bytes())?;
            self.run("towers", &[&folder, &self.work.entry("seen", &inputs)])?;
        }
        Ok(networks)
    }

    /// Where networks that are trained from these inputs belong, and their folder.
    fn place(&self, inputs: impl Hash) -> (Networks, PathBuf) {
        let folder = self.work.entry("networks", inputs);
        (
            Networks { checkpoint: folder.join("networks.pt"), scores: folder.join("scores.pt") },
            folder,
        )
    }

    /// Trains the kind head, and moves `networks` on to the checkpoint that has it.
    pub fn add_kind_head(
        &self,
        networks: &mut Networks,
        pictures: &[(PathBuf, usize)],
    ) -> Result<()> {
        let listed = serde_json::to_value(pictures).context("a picture's path is not UTF-8")?;
        let request = json!({"kinds": KINDS, "pictures": listed}).to_string();
        let versions = Vec::from_iter(pictures.iter().map(|(path, _)| version(path)));
        let trained = networks.checkpoint.with_file_name("");
        let folder = self.work.entry("kinds", (&trained, &request, versions));
        networks.checkpoint = folder.join("networks.pt");
        if !networks.checkpoint.exists() {
            std::fs::create_dir_all(&folder)?;
            write_atomically(&folder.join("kinds.json"), request.as_bytes())?;
            self.run("kinds", &[&trained, &folder, &self.work.path().join("features")])?;
        }
        Ok(())
    }

    /// Writes the networks and the language stages as one checkpoint.
    pub fn finish(
        &self,
        networks: &Networks,
        name: &Path,
        language: &Language,
        checkpoint: &Path,
    ) -> Result<()> {
        let stages = networks.checkpoint.with_file_name("language");
        write_atomically(&stages, &language.to_bytes()?)?;
        self.run("finish", &[&networks.checkpoint, name, &stages, checkpoint])
    }

    fn run(&self, command: &str, arguments: &[&Path]) -> Result<()> {
        let inherited = std::env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
        let inherited = inherited.iter().flat_map(std::env::split_paths);
        let search_path =
            std::env::join_paths([self.package_root.clone()].into_iter().chain(inherited))?;
        let mut python = Command::new(self.program);
        if command != "train" {
            // Only that is shared between torchrun's processes.
            python.env_remove("WORLD_SIZE");
        }
        let status = python
            .args(["-m", "edgecap_train", command])
            .args(arguments)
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
fn job(settings: &Settings, vocabulary: &Vocabulary, dataset: &Dataset) -> Result<String> {
    let by_word: Vec<_> = vocabulary.words.iter().map(|word| letter_trigrams(word)).collect();
    let trigrams = Vec::from_iter(by_word.iter().flatten().collect::<BTreeSet<_>>());
    let index = |trigram| trigrams.partition_point(|&other| other < trigram);
    let word_trigrams: Vec<Vec<_>> =
        by_word.iter().map(|word| word.iter().map(index).collect()).collect();
    let encoder = Encoder::new(vocabulary);
    let paths = |examples: &[Example]| {
        let paths: Vec<_> = examples.iter().map(|example| &example.path).collect();
        serde_json::to_value(paths).context("a photo's path is not UTF-8")
    };
    let captions = dataset.training.iter().map(|example| encoder.encode_all(&example.captions));
    let job = json!({
        "seed": settings.seed,
        "epochs": settings.epochs,
        "tuning_epochs": settings.fine_tune,
        "backbone": settings.backbone,
        "input_size": settings.input_size()?,
        "teacher": serde_json::to_value(&settings.teacher).context("--teacher is not UTF-8")?,
        "is_whole_image": !settings.has(Part::Regions),
        "words": vocabulary.words[..vocabulary.detectable()],
        "trigrams": trigrams,
        "word_trigrams": word_trigrams,
        "photos": paths(&dataset.training)?,
        "captions": Vec::from_iter(captions),
        "validation_photos": paths(&dataset.validation)?,
    });
    Ok(job.to_string())
}
