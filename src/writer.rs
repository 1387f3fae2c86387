//! From what the network saw to sentences: the search, the re-ranking and the wording.

use edgecap_format::{Search, WordId};

use crate::{
    Model, Options,
    alt_text::{self, Verdict, neutral_word},
    detect::Evidence,
    generate::{BeamSearch, Candidate, Prefix},
    rerank::Reranker,
    text::{Lexicon, is_among},
};

/// The usual list is a few sentences in many wordings, so alternatives take a wider search.
const WIDE_BEAM: usize = 200;
/// Fewer new content words than this make the same sentence to a listener.
const MIN_NEW_WORDS: usize = 2;

/// A sentence that is ready to be spoken.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sentence {
    /// With a capital, a full stop, and a hedge unless it is sure.
    pub text: String,
    /// In lowercase, with none of those.
    pub caption: String,
    /// As in a [`Description`](crate::Description).
    pub confidence: Option<f32>,
    pub(crate) is_sure: bool,
    words: Prefix,
}

/// What is known of a picture.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub evidence: &'a Evidence,
    pub embedding: &'a [f32],
    pub verdict: Verdict,
}

/// The language stages' buffers.
pub struct Writer {
    model: Model,
    options: Options,
    search: BeamSearch,
    reranker: Reranker,
}

impl Writer {
    pub fn new(model: &Model, options: Options) -> Self {
        let pack = model.pack();
        Self {
            model: model.clone(),
            options,
            search: BeamSearch::new(&pack.language.model, model.lexicon()),
            reranker: Reranker::new(&pack.text_tower, &pack.language.calibration),
        }
    }

    /// Makes the list that [`best`](Self::best) chooses from.
    pub fn generate(&mut self, evidence: &Evidence) {
        self.search.run(self.model.lexicon(), evidence, &self.model.pack().language.search);
    }

    pub fn best(&mut self, sight: Sight) -> Option<Sentence> {
        self.ranked(sight).next()
    }

    /// The best sentences that differ from `chosen` and from each other, up to the options' number.
    pub fn alternatives(&mut self, sight: Sight, chosen: &Sentence) -> Vec<Sentence> {
        let (model, count) = (self.model.clone(), self.options.alternatives);
        let mut found = Vec::new();
        if count == 0 {
            return found;
        }
        let wide =
            Search { beam: WIDE_BEAM, candidates: 3 * WIDE_BEAM, ..model.pack().language.search };
        self.search.run(model.lexicon(), sight.evidence, &wide);
        for next in self.ranked(sight) {
            let differs = |from| new_words(model.lexicon(), &next, from) >= MIN_NEW_WORDS;
            if found.iter().chain([chosen]).all(differs) {
                found.push(next);
            }
            if found.len() == count {
                break;
            }
        }
        found
    }

    /// The last search's usable sentences, best first. Each is worded when it is asked for.
    fn ranked(&mut self, sight: Sight) -> impl Iterator<Item = Sentence> {
        let Sight { evidence, embedding, verdict } = sight;
        let (model, is_gendered) = (&self.model, self.options.gendered);
        let (lexicon, candidates) = (model.lexicon(), self.search.list());
        let features = self.reranker.measure(lexicon, evidence, embedding, candidates);
        let word = move |index: usize| {
            let Candidate { sentence: words, .. } = candidates[index];
            let spelt = Vec::from_iter(words.words().iter().map(|&word| lexicon.spelling(word)));
            let caption = alt_text::caption(&spelt, is_gendered);
            let assessment = model.assessor().map(|assessor| {
                let confidence = verdict.photo_chance * assessor.confidence(&features[index]);
                (confidence, assessor.is_sure(confidence))
            });
            let (confidence, is_sure) = assessment.unzip();
            let is_sure = verdict.reason.is_none() && is_sure.unwrap_or(true);
            let text = alt_text::text(&caption, is_sure);
            let fits = !caption.is_empty() && text.chars().count() <= alt_text::MAX_CHARACTERS;
            let sentence = Sentence { text, caption, confidence, is_sure, words };
            (fits && alt_text::makes_sense(&spelt)).then_some(sentence)
        };
        model.reranker().ranking(features).into_iter().filter_map(word)
    }
}

/// How many content words are spoken in a sentence that another has no synonym for.
fn new_words(lexicon: &Lexicon, sentence: &Sentence, other: &Sentence) -> usize {
    let is_new = |&&word: &&WordId| {
        let spelling = lexicon.spelling(word);
        lexicon.is_content(word)
            && !lexicon.synonyms(word).iter().any(|name| other.words.words().contains(name))
            && [spelling, neutral_word(spelling)]
                .iter()
                .any(|form| is_among(&sentence.caption, form))
    };
    sentence.words.words().iter().filter(is_new).count()
}
