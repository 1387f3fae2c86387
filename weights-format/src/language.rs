//! The parts of a pack that turn word probabilities into a sentence.

use std::collections::BTreeMap;

use half::f16;
use serde::{Deserialize, Serialize};

use crate::{Document, Error, FeatureRows, Tensor, TensorVisitor, error::require};

/// An index into [`Vocabulary::words`], or one of the two tokens that follow them.
pub type WordId = u16;
/// The most words that a vocabulary may hold.
pub const MAX_VOCABULARY: usize = 60_000;
/// The most words that may count as detected in one photo.
pub const MAX_DETECTIONS: usize = 32;
/// The most words that a search may put in a sentence.
pub const MAX_SENTENCE_WORDS: usize = 32;
const MAX_HYPOTHESES: usize = 10_000;

/// The words that a captioner knows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vocabulary {
    /// The detector scores the first [`detectable`](Self::detectable) of them.
    pub words: Vec<String>,
    /// Words such as "the" and "with", which are never detections. Sorted.
    pub function_words: Vec<WordId>,
    /// Saying the first word of a pair uses up the second, its plural or synonym. Sorted.
    pub aliases: Vec<(WordId, WordId)>,
    /// For each detectable word, the logarithm of the share of captions that hold it.
    pub log_priors: Tensor<f32>,
    /// For each detectable word, the chance that a caption uses it given that another caption of
    /// the photo does. It is high for "giraffe", and low for "large".
    pub agreements: Tensor<f32>,
}

impl Vocabulary {
    /// How many words the detector scores.
    pub fn detectable(&self) -> usize {
        self.log_priors.len()
    }

    /// The token that ends a sentence, and that stands for the words before its start.
    pub fn boundary(&self) -> WordId {
        self.words.len() as WordId
    }

    /// The token for any word that is not in the vocabulary.
    pub fn unknown(&self) -> WordId {
        self.boundary() + 1
    }

    /// The number of words, plus the boundary and the unknown token.
    pub fn tokens(&self) -> usize {
        self.words.len() + 2
    }
}

impl Document for Vocabulary {
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        visitor.visit(&mut self.log_priors)?;
        visitor.visit(&mut self.agreements)
    }

    fn validate(&self) -> Result<(), Error> {
        let count = self.words.len();
        require!(count <= MAX_VOCABULARY, "the vocabulary has over {MAX_VOCABULARY} words");
        require!((1..=count).contains(&self.detectable()), "detectable words are out of range");
        require!(
            self.agreements.len() == self.detectable(),
            "each detectable word needs an agreement"
        );
        // Words are printed and spoken, so none may break a line or drive a terminal.
        let is_plain = |c: char| !c.is_control() && !c.is_whitespace();
        require!(
            self.words.iter().all(|word| !word.is_empty() && word.chars().all(is_plain)),
            "a word is empty, or holds a space or a control character"
        );
        let aliased = self.aliases.iter().flat_map(|(word, alias)| [word, alias]);
        require!(
            aliased.chain(&self.function_words).all(|&word| usize::from(word) < count),
            "an alias or a function word is outside the vocabulary"
        );
        require!(
            self.aliases.is_sorted() && self.function_words.is_sorted(),
            "aliases and function words must be sorted"
        );
        Ok(())
    }
}

/// Each word's precision as a rising, piecewise-linear function of its probability.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// The probabilities at which precision is given. Strictly rising.
    pub knots: Vec<f32>,
    /// `[detectable word][knot]`
    pub precisions: Tensor<f16>,
    /// `[word][knot]`: the chance that naming the word names something absent, given the summed
    /// probability of it and its synonyms.
    pub absences: Option<Tensor<f16>>,
    /// A word is detected when its precision reaches this.
    pub threshold: f32,
    /// The likeliest words make up this number when too few reach the threshold.
    pub min_detections: usize,
    /// Only this many of the likeliest detections are kept.
    pub max_detections: usize,
}

/// The maximum-entropy language model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LanguageModel {
    /// Which features exist.
    pub rows: FeatureRows,
    /// Each feature's weight, in units of `scale`.
    pub weights: Tensor<i16>,
    /// The weight that a stored 1 stands for.
    pub scale: f32,
    /// For some runs of words, the only tokens that the search may put next.
    pub followers: FeatureRows,
}

impl Document for LanguageModel {
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        self.rows.visit_tensors(visitor)?;
        visitor.visit(&mut self.weights)?;
        self.followers.visit_tensors(visitor)
    }

    fn validate(&self) -> Result<(), Error> {
        require!(self.weights.len() == self.rows.words.len(), "each feature needs one weight");
        require!(self.scale.is_finite(), "the language model's scale must be finite");
        Ok(())
    }
}

/// The beam search that the re-ranker was tuned with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Search {
    /// How many partial sentences survive each step.
    pub beam: usize,
    /// The length of the M-best list.
    pub candidates: usize,
    /// The longest sentence.
    pub max_words: usize,
    /// How many detections a candidate must use, until that leaves too few candidates.
    pub coverage_target: usize,
    /// A sentence may end only where ending is this likely, so that it does not stop mid-phrase.
    pub min_end_probability: f32,
}

/// A logistic regression for the chance that a sentence names nothing that is absent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confidence {
    /// For each of the re-ranker's sentence features, by name. A missing one is zero.
    pub weights: BTreeMap<String, f32>,
    /// Added to their weighted sum.
    pub bias: f32,
    /// A sentence with less confidence than this is hedged.
    pub sure: f32,
}

/// Everything that is fitted to captions and word probabilities, without gradients through pixels.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the types describe the fields")]
pub struct Language {
    pub vocabulary: Vocabulary,
    pub calibration: Calibration,
    pub model: LanguageModel,
    pub search: Search,
    /// The re-ranker's weight for each sentence feature, by name. A missing one is zero.
    pub reranker: BTreeMap<String, f32>,
    pub confidence: Option<Confidence>,
}

impl Language {
    /// Whether there is a language model. A detector that was trained elsewhere starts with none.
    pub fn can_write(&self) -> bool {
        !self.model.weights.is_empty()
    }
}

impl Document for Language {
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        self.vocabulary.visit_tensors(visitor)?;
        visitor.visit(&mut self.calibration.precisions)?;
        self.calibration.absences.iter_mut().try_for_each(|absences| visitor.visit(absences))?;
        self.model.visit_tensors(visitor)
    }

    fn validate(&self) -> Result<(), Error> {
        self.vocabulary.validate()?;
        self.model.validate()?;
        self.model.rows.validate(self.vocabulary.tokens())?;
        self.model.followers.validate(self.vocabulary.tokens())?;

        let Calibration { knots, precisions, absences, min_detections, max_detections, .. } =
            &self.calibration;
        require!(knots.len() >= 2 && knots.is_sorted_by(|a, b| a < b), "the knots must rise");
        require!(
            knots.len().checked_mul(self.vocabulary.detectable()) == Some(precisions.len()),
            "each detectable word needs a precision at each knot"
        );
        require!(
            absences.iter().all(|all| all.len() == knots.len() * self.vocabulary.words.len()),
            "each word needs an absence at each knot"
        );
        require!(
            min_detections <= max_detections && *max_detections <= MAX_DETECTIONS,
            "the number of detections is out of range"
        );

        let Search { beam, candidates, max_words, coverage_target, .. } = self.search;
        require!(
            [beam, candidates].iter().all(|count| (1..=MAX_HYPOTHESES).contains(count))
                && (1..=MAX_SENTENCE_WORDS).contains(&max_words)
                && coverage_target <= MAX_DETECTIONS,
            "{:?} is out of range",
            self.search
        );
        require!(self.reranker.values().all(|w| w.is_finite()), "a re-ranker weight is not finite");
        if let Some(Confidence { weights, bias, sure }) = &self.confidence {
            require!(
                weights.values().chain([bias]).all(|w| w.is_finite()) && (0.0..=1.0).contains(sure),
                "the confidence model is out of range"
            );
        }
        Ok(())
    }
}
