//! Tuning the re-ranker and the confidence on the validation photos, and scoring the result.

use anyhow::{Result, ensure};
use edgecap::{
    generate::BeamSearch,
    rerank::{FEATURES, Features, PAPER_FEATURES, Reranker},
    text::Lexicon,
};
use edgecap_format::{Language, TextTower};
use indicatif::ProgressIterator;

use super::{
    Settings,
    audit::Auditor,
    confidence, corpus,
    mert::{self, List},
    networks::Scores,
    settings::Part,
    vocabulary::Encoder,
};
use crate::{
    captions::Example,
    evaluate::Report,
    metrics::{Cider, benchmark_tokens, tokenize_references, words::PartsOfSpeech},
    report::progress,
};

struct Judged {
    caption: String,
    features: Features,
    /// The chance that it names nothing absent, by the references.
    truth: f32,
}

/// Sets the re-ranker's weights and the confidence, and prints the model's scores. Returns the
/// captions behind those, each chosen by weights that were not tuned on its photo.
pub fn tune(
    language: &mut Language,
    text_tower: &TextTower,
    auditor: &Auditor,
    examples: &[Example],
    scores: &Scores,
    parts_of_speech: &PartsOfSpeech,
    settings: &Settings,
) -> Result<Vec<String>> {
    let lexicon = Lexicon::new(&language.vocabulary);
    let encoder = Encoder::new(&lexicon);
    let references = tokenize_references(examples.iter().map(|example| &example.texts[..]));
    let cider = Cider::new(&references);
    let mut search = BeamSearch::new(&language.model, &lexicon);
    let mut reranker = Reranker::new(text_tower, &language.calibration);
    let logits = scores.validation_logits.chunks(lexicon.detectable());
    let evidence: Vec<_> =
        logits.map(|l| corpus::observe(l, &lexicon, &language.calibration)).collect();
    let embeddings = scores.validation_embeddings.chunks(text_tower.projection_bias.len());
    let caution = if settings.has(Part::Extensions) { settings.caution } else { 0.0 };

    let is_used = features_in_use(settings);

    let (mut lists, mut choices) = (Vec::new(), Vec::new());
    for (photo, embedding) in
        embeddings.enumerate().progress_with(progress("searching", examples.len()))
    {
        let candidates = search.run(&lexicon, &evidence[photo], &language.search);
        let features = reranker.measure(&lexicon, &evidence[photo], embedding, candidates);
        let known = encoder.encode_all(&examples[photo].captions);
        let mut list = List { features: Vec::new(), gains: Vec::new() };
        let mut sentences = Vec::new();
        for (candidate, &features) in candidates.iter().zip(features) {
            let words = candidate.sentence.words();
            let (caption, truth) = (lexicon.spell(words), 1.0 - auditor.invention(words, &known));
            let score = cider.score(photo, &benchmark_tokens(&caption));
            list.gains.push(score - auditor.charge(caution, words, &known));
            // MERT gives no weight to a feature that never varies.
            list.features.push(std::array::from_fn(|i| if is_used[i] { features[i] } else { 0.0 }));
            sentences.push(Judged { caption, features, truth });
        }
        if !sentences.is_empty() {
            lists.push(list);
            choices.push((photo, sentences));
        }
    }
    ensure!(!lists.is_empty(), "the language model ends no sentence: it needs more captions");

    let tuned = mert::tune(&lists, settings.seed.into());
    let (mut captions, mut judged) = (vec![String::new(); examples.len()], Vec::new());
    for ((photo, mut sentences), choice) in choices.into_iter().zip(tuned.held_out_choices) {
        let Judged { caption, features, truth } = sentences.swap_remove(choice);
        captions[photo] = caption;
        judged.push((features, truth));
    }
    language.reranker = tuned.weights.to_named();
    language.confidence = Some(confidence::fit(&judged, settings.sure));
    let report = Report::new(language, examples, &captions, &evidence, parts_of_speech);
    report.to_string().lines().for_each(|line| eprintln!("  {line}"));
    Ok(captions)
}

fn features_in_use(settings: &Settings) -> [bool; FEATURES.len()] {
    std::array::from_fn(|index| match FEATURES[index] {
        // Beside `omission`, these eleven only give MERT noise to fit.
        name if name.starts_with("mentions") => !settings.has(Part::Extensions),
        "dmsm" => settings.has(Part::Dmsm),
        _ => index < PAPER_FEATURES || settings.has(Part::Extensions),
    })
}
