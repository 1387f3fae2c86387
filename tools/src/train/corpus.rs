//! Captions paired with what the detector saw, as the language model learns from them.

use std::sync::Arc;

use edgecap::{
    detect::Evidence,
    generate::{Context, Prefix, Signals, Template},
    text::Lexicon,
};
use edgecap_format::{Calibration, MAX_SENTENCE_WORDS, WordId};
use rayon::prelude::*;

use super::simulation::{Sample, Simulator};

/// A caption and its photo's evidence.
pub struct Sentence {
    /// Without the boundary.
    pub words: Vec<WordId>,
    /// Shared by the captions of a photo.
    pub evidence: Arc<Evidence>,
}

/// All that the model may use to predict one token.
pub(super) struct Event<'a> {
    pub prefix: &'a Prefix,
    pub previous: WordId,
    pub contexts: &'a [Context],
    pub signals: &'a Signals,
}

/// Each token with the prefix before it, ending with the boundary unless the sentence is too long
/// for a prefix to hold.
pub(super) fn steps(
    lexicon: &Lexicon,
    evidence: &Evidence,
    words: &[WordId],
) -> impl Iterator<Item = (Prefix, WordId)> {
    let tokens = words.iter().copied().chain([lexicon.boundary()]);
    tokens.take(MAX_SENTENCE_WORDS).scan(Prefix::default(), |prefix, token| {
        let next = prefix.followed_by(token, lexicon, evidence);
        Some((std::mem::replace(prefix, next), token))
    })
}

/// Works out events, with buffers that are kept.
pub(super) struct Observer<'a> {
    lexicon: &'a Lexicon,
    /// Contexts of other templates are left out.
    is_used: &'a (dyn Fn(Template) -> bool + Sync),
    signals: Signals,
    contexts: Vec<Context>,
}

impl<'a> Observer<'a> {
    pub fn new(lexicon: &'a Lexicon, is_used: &'a (dyn Fn(Template) -> bool + Sync)) -> Self {
        Self { lexicon, is_used, signals: Signals::new(lexicon), contexts: Vec::new() }
    }

    /// Shows `visit` what holds after each prefix, with whatever comes with that prefix.
    pub fn observe<T>(
        &mut self,
        evidence: &Evidence,
        prefixes: impl IntoIterator<Item = (Prefix, T)>,
        mut visit: impl FnMut(Event, T),
    ) {
        let Self { lexicon, is_used, signals, contexts } = self;
        signals.set_photo(lexicon, evidence);
        for (prefix, extra) in prefixes {
            contexts.clear();
            Context::of_photo(evidence, |context| contexts.push(context));
            Context::of_prefix(lexicon, evidence, &prefix, |context| contexts.push(context));
            contexts.retain(|context| is_used(context.template));
            signals.set_prefix(lexicon, evidence, &prefix);
            let previous = prefix.history(lexicon)[2];
            visit(Event { prefix: &prefix, previous, contexts, signals }, extra);
        }
    }

    /// Shows `visit` each token of a sentence, and what holds before it.
    pub fn read(&mut self, sentence: &Sentence, visit: impl FnMut(Event, WordId)) {
        let Sentence { words, evidence } = sentence;
        self.observe(evidence, steps(self.lexicon, evidence, words), visit);
    }
}

/// A photo's logits from a detector that did not train on it, and its captions.
pub type HeldOut<'a> = (&'a [f32], Vec<Vec<WordId>>);

/// The probabilities that logits stand for.
pub fn probabilities(logits: &[f32]) -> Vec<f32> {
    logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect()
}

/// What the language stages make of a photo's logits.
pub fn observe(logits: &[f32], lexicon: &Lexicon, calibration: &Calibration) -> Arc<Evidence> {
    let mut evidence = Evidence::default();
    evidence.observe(&probabilities(logits), lexicon, calibration);
    Arc::new(evidence)
}

/// Pairs the captions of `photos` with real evidence, and `text_only` with simulated evidence.
pub fn build(
    lexicon: &Lexicon,
    calibration: &Calibration,
    photos: &[HeldOut],
    text_only: Vec<Vec<WordId>>,
    seed: u64,
) -> Vec<Sentence> {
    let observe = |logits: &[f32]| observe(logits, lexicon, calibration);
    let real = photos.par_iter().flat_map_iter(|(logits, captions)| {
        let evidence = observe(logits);
        captions
            .iter()
            .map(move |words| Sentence { words: words.clone(), evidence: evidence.clone() })
    });
    let mut sentences: Vec<_> = real.collect();
    if !text_only.is_empty() {
        let samples: Vec<Sample> = photos
            .iter()
            .flat_map(|(logits, captions)| captions.iter().map(move |words| (&words[..], *logits)))
            .collect();
        let simulator = Simulator::fit(&samples);
        sentences.par_extend(text_only.into_par_iter().enumerate().map(|(index, words)| {
            let mut rng = fastrand::Rng::with_seed(seed << 32 | index as u64);
            Sentence { evidence: observe(&simulator.simulate(&words, &mut rng)), words }
        }));
    }
    sentences
}
