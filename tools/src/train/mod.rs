//! From captioned photos to a pack, one step after another.

mod aliases;
mod articles;
pub mod audit;
pub mod calibration;
pub mod confidence;
pub mod corpus;
mod dataset;
pub mod followers;
mod kinds;
mod learner;
pub mod mert;
pub mod nce;
mod networks;
mod noise;
pub mod risk;
mod seen;
mod settings;
mod simulation;
mod subset;
mod things;
mod validation;
pub mod vocabulary;
mod work;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use edgecap::{Model, generate::Template, text::Lexicon};
use edgecap_format::{Document, FeatureRows, Language, Search, WordId};
pub use settings::Settings;

use self::{
    audit::Auditor, corpus::HeldOut, dataset::Dataset, networks::Python, settings::Part,
    vocabulary::Encoder, work::WorkFolder,
};
use crate::{
    captions,
    convert::{self, Checkpoint},
    files::{ensure_distinct, write_atomically},
    metrics::words::read_parts_of_speech,
};

/// The paper's search, which keeps the sentences that use the most detections.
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
    for input in
        settings.captions.iter().chain(&settings.validation_captions).chain(&settings.detector)
    {
        ensure_distinct(input, output)?;
    }
    let open = |path: &PathBuf| Model::open(path).with_context(|| path.display().to_string());
    let detector = settings.detector.as_ref().map(open).transpose()?;
    settings.input_size()?;
    let tags = read_parts_of_speech(settings.parts_of_speech.as_deref())?;
    let work = WorkFolder::create(settings.work.clone().unwrap_or(output.with_extension("work")))?;

    eprintln!("[1/6] Reading the captions and checking the photos");
    let kinds = settings.kinds.as_deref().map(kinds::read).transpose()?;
    let dataset = Dataset::load(settings, &work)?;
    let python = Python::prepare(&settings.python, &work)?;

    eprintln!("[2/6] Choosing the vocabulary");
    let known = detector.as_ref().map(|detector| &detector.pack().language.vocabulary);
    let given = known.map_or(&[][..], |known| &known.words[..known.detectable()]);
    let detectable = known.map_or(settings.detector_words, |known| known.detectable());
    let vocabulary =
        vocabulary::build(dataset.caption_sets(), given, detectable, settings.vocabulary_words);
    ensure!(!vocabulary.words.is_empty(), "no word is in enough captions to be learnt");
    eprintln!("  {} words, {} for the detector", vocabulary.words.len(), vocabulary.detectable());

    eprintln!("[3/6] Training the detector and the DMSM");
    let mut networks = match &detector {
        Some(detector) => python.train_towers(settings, detector, &vocabulary, &dataset)?,
        None => python.train(settings, &vocabulary, &dataset)?,
    };
    // Under torchrun every process comes this far, and the first does the rest alone.
    if std::env::var_os("RANK").is_some_and(|rank| rank != "0") {
        return Ok(());
    }
    let scores = networks.read_scores(&dataset, vocabulary.detectable())?;
    if let Some(pictures) = &kinds {
        python.add_kind_head(&mut networks, pictures)?;
    }

    eprintln!("[4/6] Calibrating the detector and training the language model");
    let options = (settings.max_features, settings.threshold.to_bits(), &settings.without);
    let lexicon = Lexicon::new(&vocabulary);
    let (photos, text_only) = scores.pair_with_captions(&lexicon, &dataset);
    let auditor = Auditor::new(&lexicon, &photos);
    let language = work.cached("language", (&networks.scores, &dataset, options), || {
        Ok(fit_language(settings, &lexicon, &auditor, &dataset, &photos, text_only).to_bytes()?)
    })?;
    let mut language = Language { search: settings.search(), ..Language::copy_from(&language)? };

    eprintln!(
        "[5/6] Tuning the re-ranker and the confidence on {} validation photos",
        dataset.validation.len()
    );
    let text_tower = convert::text_tower(&Checkpoint::open(&networks.checkpoint)?)?;
    let captions = validation::tune(
        &mut language,
        &text_tower,
        &auditor,
        &dataset.validation,
        &scores,
        &tags,
        settings,
    )?;
    captions::write_results(&work.path().join("validation.json"), &dataset.validation, &captions)?;

    eprintln!("[6/6] Writing the pack");
    if let Some(detector) = detector {
        let (towers, name) =
            (Checkpoint::open(&networks.checkpoint)?, name.to_string_lossy().into());
        convert::write_pack(
            &convert::with_towers(detector.pack(), &towers, name, language)?,
            output,
        )?;
        eprintln!("Wrote {}", output.display());
        return Ok(());
    }
    let checkpoint = work.path().join("checkpoint.pt");
    python.finish(&networks, name.as_ref(), &language, &checkpoint)?;
    write_atomically(&work.path().join("scores.pt"), &std::fs::read(&networks.scores)?)?;
    convert::write_pack(&convert::convert(&Checkpoint::open(&checkpoint)?)?, output)?;
    eprintln!("Wrote {} and {}", checkpoint.display(), output.display());
    Ok(())
}

/// The language stages, but for what is tuned on the validation photos.
fn fit_language(
    settings: &Settings,
    lexicon: &Lexicon,
    auditor: &Auditor,
    dataset: &Dataset,
    photos: &[HeldOut],
    text_only: Vec<Vec<WordId>>,
) -> Language {
    let mut calibration = calibration::fit(lexicon, auditor, photos, settings.threshold);
    if !settings.has(Part::Detections) {
        (calibration.min_detections, calibration.max_detections) = (0, 0);
    }

    let (seed, is_extended) = (settings.seed.into(), settings.has(Part::Extensions));
    let is_used = |template| match template {
        Template::NgramMinus | Template::NgramPlus | Template::End => true,
        Template::Score => settings.has(Part::Score),
        _ => is_extended,
    };
    let sentences = corpus::build(lexicon, &calibration, photos, text_only, seed);
    let mut learner = nce::train(lexicon, &sentences, &is_used, settings.max_features, seed);
    let mut followers = FeatureRows::default();
    if is_extended {
        let encoder = Encoder::new(lexicon);
        let captions = dataset.caption_sets().flatten().map(|caption| encoder.encode(caption));
        followers = followers::find(lexicon, &Vec::from_iter(captions));
        risk::minimise(&mut learner, &followers, lexicon, auditor, &calibration, photos, seed);
    }
    Language {
        vocabulary: (**lexicon).clone(),
        calibration,
        model: learner.to_model(&followers),
        search: SEARCH,
        reranker: Default::default(),
        confidence: None,
    }
}
