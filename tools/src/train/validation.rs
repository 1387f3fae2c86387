//! Tuning the re-ranker on the validation photos, and scoring the finished model on them.

use anyhow::{Result, ensure};
use edgecap::{
    generate::BeamSearch,
    rerank::{FEATURES, Features, PAPER_FEATURES, Reranker},
    text::Lexicon,
};
use edgecap_format::{Language, TextTower};
use indicatif::ProgressIterator;

use super::{
    Settings, corpus,
    gain::invented,
    mert::{self, List},
    networks::Scores,
    settings::Part,
    vocabulary::Encoder,
};
use crate::{
    coco::Example,
    evaluate::Report,
    metrics::{Cider, benchmark_tokens, tokenize_references, words::PartsOfSpeech},
    report::progress,
};

/// Sets the re-ranker's weights, and prints the model's scores. Returns the captions behind those,
/// each chosen by weights that were not tuned on its photo.
pub fn tune(
    language: &mut Language,
    text_tower: &TextTower,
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
    let mut reranker = Reranker::new(text_tower);
    let logits = scores.validation_logits.chunks(lexicon.detectable());
    let evidence: Vec<_> =
        logits.map(|l| corpus::observe(l, &lexicon, &language.calibration)).collect();
    let embeddings = scores.validation_embeddings.chunks(text_tower.projection_bias.len());
    let caution = if settings.has(Part::Extensions) { settings.caution.into() } else { 0.0 };

    let (mut lists, mut choices) = (Vec::new(), Vec::new());
    for (photo, embedding) in
        embeddings.enumerate().progress_with(progress("searching", examples.len()))
    {
        let candidates = search.run(&lexicon, &evidence[photo], &language.search);
        let features = reranker.measure(&lexicon, &evidence[photo], embedding, candidates);
        let known = encoder.encode_all(&examples[photo].captions);
        let sentences = candidates.iter().map(|candidate| candidate.sentence.words());
        let gain = |words| {
            let score = cider.score(photo, &benchmark_tokens(&lexicon.spell(words)));
            score - caution * invented(&lexicon, words, &known)
        };
        if !candidates.is_empty() {
            let features: Vec<_> =
                features.iter().map(|features| in_use(features, settings)).collect();
            lists.push(List { features, gains: sentences.clone().map(gain).collect() });
            choices.push((photo, Vec::from_iter(sentences.map(|words| lexicon.spell(words)))));
        }
    }
    ensure!(!lists.is_empty(), "the language model ends no sentence: it needs more captions");

    let tuned = mert::tune(&lists, settings.seed.into());
    language.reranker = tuned.weights.to_named();
    let mut captions = vec![String::new(); examples.len()];
    for ((photo, mut sentences), choice) in choices.into_iter().zip(tuned.held_out_choices) {
        captions[photo] = sentences.swap_remove(choice);
    }
    let report = Report::new(language, examples, &captions, &evidence, parts_of_speech);
    report.to_string().lines().for_each(|line| eprintln!("  {line}"));
    Ok(captions)
}

/// Zeroes the features that are left out. MERT gives no weight to one that never varies.
fn in_use(features: &Features, settings: &Settings) -> Features {
    std::array::from_fn(|index| {
        let is_used = match FEATURES[index] {
            // Beside `omission`, these eleven only give MERT noise to fit.
            name if name.starts_with("mentions") => !settings.has(Part::Extensions),
            "dmsm" => settings.has(Part::Dmsm),
            _ => index < PAPER_FEATURES || settings.has(Part::Extensions),
        };
        if is_used { features[index] } else { 0.0 }
    })
}
