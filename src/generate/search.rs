//! Left-to-right beam search, and the M-best list.

use edgecap_format::{FeatureRows, LanguageModel, Search, WordId};

use super::{Context, Predictor, Prefix, Signal};
use crate::{
    detect::Evidence,
    kernels::{InstructionSet, rows},
    text::Lexicon,
};

/// A sentence, or the start of one, with its probability.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    /// Its words, and which detections they cover.
    pub sentence: Prefix,
    /// Under the language model. For a whole sentence, this includes its ending.
    pub log_likelihood: f32,
}

/// A hypothesis of the beam and a word to follow it.
#[derive(Clone, Copy)]
struct Extension {
    log_likelihood: f32,
    parent: usize,
    word: WordId,
}

/// Finds likely sentences, with buffers that are kept from photo to photo.
pub struct BeamSearch {
    predictor: Predictor,
    followers: FeatureRows,
    set: InstructionSet,
    beam: Vec<Candidate>,
    next_beam: Vec<Candidate>,
    extensions: Vec<Extension>,
    promising: Vec<usize>,
    finished: Vec<Candidate>,
}

impl BeamSearch {
    /// Makes the buffers for a model and the vocabulary that it was trained with.
    pub fn new(model: &LanguageModel, lexicon: &Lexicon) -> Self {
        Self {
            predictor: Predictor::new(model, lexicon),
            followers: model.followers.clone(),
            set: InstructionSet::best(),
            beam: Vec::new(),
            next_beam: Vec::new(),
            extensions: Vec::new(),
            promising: Vec::new(),
            finished: Vec::new(),
        }
    }

    /// The M-best list, likeliest first. No sentence in it holds the unknown token, a content
    /// word that an earlier word has used up, or a token that the model's followers rule out. It is
    /// empty only if no sentence could end.
    pub fn run(&mut self, lexicon: &Lexicon, evidence: &Evidence, search: &Search) -> &[Candidate] {
        self.predictor.set_photo(lexicon, evidence);
        self.finished.clear();
        self.beam.clear();
        self.beam.push(Candidate::default());
        for length in 0..=search.max_words {
            let width = if length < search.max_words { search.beam } else { 0 };
            self.step(lexicon, evidence, width, search.min_end_probability.ln());
        }
        self.keep_best_covered(search);
        self.list()
    }

    /// What the last [`run`](Self::run) gave.
    pub fn list(&self) -> &[Candidate] {
        &self.finished
    }

    /// Ends each hypothesis that may end, and replaces the beam with its `width` best extensions.
    fn step(&mut self, lexicon: &Lexicon, evidence: &Evidence, width: usize, min_log_end: f32) {
        // What an extension must beat. It rises as the list fills, so later hypotheses add few.
        let mut floor = if width == 0 { f32::INFINITY } else { f32::NEG_INFINITY };
        for (parent, hypothesis) in self.beam.iter().enumerate() {
            let Candidate { sentence, log_likelihood } = *hypothesis;
            let next = self.predictor.predict(lexicon, evidence, &sentence);
            let may_follow = follower_test(&self.followers, lexicon, &sentence);
            let log_end = next.log_probability(lexicon.boundary());
            if log_end >= min_log_end
                && !sentence.words().is_empty()
                && may_follow(lexicon.boundary())
            {
                self.finished
                    .push(Candidate { sentence, log_likelihood: log_likelihood + log_end });
            }

            let (offset, said) = (log_likelihood - next.normaliser, next.signals.of(Signal::Said));
            rows::indices_above(self.set, next.scores, floor - offset, &mut self.promising);
            for &index in self.promising.iter().take_while(|&&index| index < lexicon.words.len()) {
                let (word, log_likelihood) = (index as WordId, offset + next.scores[index]);
                let is_echo = said[index] != 0.0 && lexicon.is_content(word);
                if log_likelihood > floor && !is_echo && may_follow(word) {
                    self.extensions.push(Extension { log_likelihood, parent, word });
                    if self.extensions.len() == 2 * width {
                        floor = keep_likeliest(&mut self.extensions, width);
                    }
                }
            }
        }
        self.extensions.sort_unstable_by(likeliest_first);
        self.extensions.truncate(width);
        self.next_beam.clear();
        self.next_beam.extend(self.extensions.drain(..).map(|extension| Candidate {
            sentence: self.beam[extension.parent].sentence.followed_by(
                extension.word,
                lexicon,
                evidence,
            ),
            log_likelihood: extension.log_likelihood,
        }));
        std::mem::swap(&mut self.beam, &mut self.next_beam);
    }

    /// Lowers the coverage target until enough sentences meet it, and keeps the likeliest of those.
    fn keep_best_covered(&mut self, search: &Search) {
        let meets = |candidate: &Candidate, target| candidate.sentence.coverage() >= target;
        let is_met_often_enough = |&target: &usize| {
            self.finished.iter().filter(|c| meets(c, target)).count() >= search.candidates
        };
        let target = (0..=search.coverage_target).rfind(is_met_often_enough).unwrap_or(0);
        self.finished.retain(|candidate| meets(candidate, target));
        self.finished.sort_by(|a, b| b.log_likelihood.total_cmp(&a.log_likelihood));
        self.finished.truncate(search.candidates);
    }
}

/// Whether a token follows the longest history that has a list of followers. A strong detection
/// makes its word likely anywhere, even where nobody would write it: "a bed and a hotel".
fn follower_test(
    followers: &FeatureRows,
    lexicon: &Lexicon,
    prefix: &Prefix,
) -> impl Fn(WordId) -> bool {
    let rows = Context::histories(lexicon, prefix).into_iter().map(|c| followers.row(c.key));
    let listed = rows.rev().find(|row| !row.is_empty()).map(|row| &followers.words[row]);
    move |token| listed.is_none_or(|tokens| tokens.binary_search(&token).is_ok())
}

fn likeliest_first(a: &Extension, b: &Extension) -> std::cmp::Ordering {
    b.log_likelihood.total_cmp(&a.log_likelihood).then((a.parent, a.word).cmp(&(b.parent, b.word)))
}

/// Keeps the `count` likeliest extensions, and returns the log likelihood of the last of them.
fn keep_likeliest(extensions: &mut Vec<Extension>, count: usize) -> f32 {
    let last = extensions.select_nth_unstable_by(count - 1, likeliest_first).1.log_likelihood;
    extensions.truncate(count);
    last
}
