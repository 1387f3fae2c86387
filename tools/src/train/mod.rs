//! From captioned photos to a pack, one step after another.

mod aliases;
pub mod calibration;
pub mod cider;
pub mod coco;
pub mod corpus;
mod dataset;
pub mod mert;
pub mod nce;
mod networks;
mod noise;
mod settings;
mod simulation;
mod validation;
pub mod vocabulary;
mod work;

use anyhow::{Context, Result, ensure};
use edgecap::{Model, text::Lexicon};
use edgecap_format::{Document, Language, Search};
pub use settings::Settings;

use self::{
    dataset::Dataset,
    networks::{Networks, Python},
    vocabulary::Encoder,
    work::WorkFolder,
};
use crate::{
    convert::{self, Checkpoint},
    files::ensure_distinct,
};

/// The search that new packs get. On COCO, a beam three times as wide scores no better.
pub const SEARCH: Search = Search {
    beam: 20,
    candidates: 60,
    max_words: 14,
    coverage_target: 10,
    min_end_probability: 0.05,
};

/// Runs every step whose result is not already in the work folder.
pub fn train(settings: &Settings) -> Result<()> {
    let output = &settings.output;
    let name =
        output.file_stem().filter(|_| !output.is_dir()).context("--output must name a file")?;
    let folder = std::path::absolute(output)?.with_file_name("");
    ensure!(folder.is_dir(), "the output's folder {} does not exist", folder.display());
    for captions in settings.captions.iter().chain(&settings.validation_captions) {
        ensure_distinct(captions, output)?;
    }
    let work = WorkFolder::create(settings.work.clone().unwrap_or(output.with_extension("work")))?;

    eprintln!("[1/6] Reading the captions and checking the photos");
    let dataset = Dataset::load(settings, &work)?;
    let python = Python::prepare(&settings.python, &work)?;

    eprintln!("[2/6] Choosing the vocabulary");
    let vocabulary = vocabulary::build(
        dataset.caption_sets(),
        settings.detector_words,
        settings.vocabulary_words,
    );
    ensure!(!vocabulary.words.is_empty(), "no word is in enough captions to be learnt");
    eprintln!("  {} words, {} for the detector", vocabulary.words.len(), vocabulary.detectable());

    eprintln!("[3/6] Training the detector and the DMSM");
    let networks =
        python.train(settings, &name.to_string_lossy(), &vocabulary, &dataset.training)?;

    eprintln!("[4/6] Calibrating the detector and training the language model");
    let inputs =
        (&networks.checkpoint, &dataset, settings.max_features, settings.threshold.to_bits());
    let language = work.cached("language", inputs, || {
        Ok(fit_language(settings, &Lexicon::new(&vocabulary), &dataset, &networks)?.to_bytes()?)
    })?;
    let language = Language::copy_from(&language)?;

    eprintln!("[5/6] Tuning the re-ranker on {} validation photos", dataset.validation.len());
    let untuned = convert::with_language(&Checkpoint::open(&networks.checkpoint)?, language)?;
    let model = Model::from_pack(untuned)?;
    let weights = validation::tune_reranker(&model, &dataset.validation, settings.seed.into())?;
    let language = Language { reranker: weights.to_named(), ..model.pack().language.clone() };

    eprintln!("[6/6] Writing the checkpoint and the pack");
    let checkpoint = work.path().join("checkpoint.pt");
    python.finish(&networks, &language, &checkpoint)?;
    convert::write_pack(&convert::convert(&checkpoint)?, output)?;
    eprintln!("Wrote {} and {}", checkpoint.display(), output.display());
    Ok(())
}

/// The language stages, but for the re-ranker's weights.
fn fit_language(
    settings: &Settings,
    lexicon: &Lexicon,
    dataset: &Dataset,
    networks: &Networks,
) -> Result<Language> {
    // The final detector is too sure of its training photos. A language model that learnt from its
    // scores would trust it too much on new ones.
    let logits = networks.held_out_logits(dataset.training.len(), lexicon.detectable())?;
    let encoder = Encoder::new(lexicon);
    let captions = dataset.training.iter().map(|example| encoder.encode_all(&example.captions));
    let photos: Vec<_> = logits.chunks(lexicon.detectable()).zip(captions).collect();
    let calibration = calibration::fit(&photos, settings.threshold);

    let text_only = dataset.text_only.iter().flat_map(|captions| encoder.encode_all(captions));
    let seed = settings.seed.into();
    let sentences = corpus::build(lexicon, &calibration, &photos, text_only.collect(), seed);
    Ok(Language {
        vocabulary: (**lexicon).clone(),
        calibration,
        model: nce::train(lexicon, &sentences, settings.max_features, seed),
        search: SEARCH,
        reranker: Default::default(),
    })
}
