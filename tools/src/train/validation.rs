//! Tuning the re-ranker on the validation photos, which the model sees just as it will at run time.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use edgecap::{
    Captioner, Model, Options, Photo,
    detect::Evidence,
    generate::BeamSearch,
    rerank::{Reranker, Weights},
    text::Lexicon,
};
use edgecap_format::WordId;
use indicatif::ProgressIterator;

use super::{
    cider::Cider,
    corpus::Sentence,
    dataset::Example,
    mert::{self, List},
    nce,
    vocabulary::Encoder,
};
use crate::report::progress;

/// The CIDEr that a sentence forfeits for a wholly [`invented`] word. CIDEr alone pays for a lucky
/// guess and charges little for a wrong one, which is the opposite of what a listener needs.
const INVENTION_PENALTY: f64 = 0.7;

/// Returns the re-ranker's weights, and prints how well the model does with them.
pub fn tune_reranker(model: &Model, examples: &[Example], seed: u64) -> Result<Weights> {
    let (lexicon, language) = (model.lexicon(), &model.pack().language);
    let encoder = Encoder::new(lexicon);
    let cider = Cider::new(&examples.iter().map(|e| &e.captions[..]).collect::<Vec<_>>());
    let mut captioner = Captioner::new(model, Options::default())?;
    let mut search = BeamSearch::new(&language.model, lexicon);
    let mut reranker = Reranker::new(&model.pack().text_tower);

    let (mut lists, mut ciders, mut sentences) = (Vec::new(), Vec::new(), Vec::new());
    let bar = progress("searching", examples.len());
    for (index, Example { path, captions, .. }) in examples.iter().enumerate().progress_with(bar) {
        let photo = Photo::open(path).with_context(|| path.display().to_string())?;
        let results = captioner.run_network(&photo)?;
        let mut evidence = Evidence::default();
        evidence.observe(&results.words, lexicon, &language.calibration);
        let candidates = search.run(lexicon, &evidence, &language.search);
        let features = reranker.measure(lexicon, &evidence, &results.embedding, candidates);

        let references = encoder.encode_all(captions);
        let judge = |words: &[WordId]| {
            let spelt: Vec<_> = words.iter().map(|&word| lexicon.spelling(word).into()).collect();
            let score = cider.score(index, &spelt);
            (score, score - INVENTION_PENALTY * invented(lexicon, words, &references))
        };
        if !candidates.is_empty() {
            let (scores, gains): (Vec<_>, _) =
                candidates.iter().map(|c| judge(c.sentence.words())).unzip();
            lists.push(List { features: features.to_vec(), gains });
            ciders.push(scores);
        }
        let evidence = Arc::new(evidence);
        sentences.extend(
            references.into_iter().map(|words| Sentence { words, evidence: evidence.clone() }),
        );
    }
    ensure!(!lists.is_empty(), "the language model ends no sentence: it needs more captions");

    let tuned = mert::tune(&lists, seed);
    let chosen = ciders.iter().zip(&tuned.held_out_choices).map(|(scores, &choice)| scores[choice]);
    eprintln!(
        "  perplexity {:.2}; CIDEr {:.3} for the likeliest sentence, {:.3} re-ranked",
        nce::perplexity(&language.model, lexicon, &sentences),
        ciders.iter().map(|scores| scores[0]).sum::<f64>() / examples.len() as f64,
        chosen.sum::<f64>() / examples.len() as f64,
    );
    Ok(tuned.weights)
}

/// How many of a sentence's content words no reference backs, even by a synonym. Each counts by its
/// agreement squared: that nobody said "large" means little, and that nobody said "giraffe" much.
fn invented(lexicon: &Lexicon, words: &[WordId], references: &[Vec<WordId>]) -> f64 {
    let is_backed =
        |word| lexicon.used_up_by(word).any(|alias| references.iter().any(|r| r.contains(&alias)));
    let unbacked = words.iter().filter(|&&word| lexicon.is_content(word) && !is_backed(word));
    unbacked.map(|&word| f64::from(lexicon.agreement(word)).powi(2)).sum()
}
