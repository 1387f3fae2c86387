//! Training the maximum-entropy language model by noise-contrastive estimation.
//!
//! This is NCE's ranking form: the model must pick the right word out of a line-up with noise
//! samples. Unlike the binary form it does not need scores that sum to one by themselves, and the
//! runtime normalises them exactly anyway.

use edgecap::{
    generate::{Context, Predictor, Scope, Signal, Template},
    text::Lexicon,
};
use edgecap_format::{ANY_WORD, FeatureRows, LanguageModel, WordId};
use indicatif::ProgressIterator;
use rustc_hash::FxHashMap;

use super::{
    corpus::{Event, Observer, Sentence, steps},
    learner::{Feature, Learner, LineUp, Suspect},
    noise::Noise,
};
use crate::report::progress;

const NOISE_SAMPLES: usize = 15;
const MIN_SIGHTINGS: f32 = 3.0;
/// Features that people's words fire can only favour a word. So a wrong word that the model gives
/// this much probability is blamed, and one that gathers enough blame gets features against it.
const MIN_BLAME: f32 = 0.1;
const ENOUGH_BLAME: f32 = 1.0;
/// One for each epoch. The model is pruned before the last.
const LEARNING_RATES: [f32; 3] = [0.3, 0.2, 0.1];

/// Trains a model of at most `max_features` features, from the templates that are used.
pub fn train(
    lexicon: &Lexicon,
    sentences: &[Sentence],
    is_used: &(dyn Fn(Template) -> bool + Sync),
    max_features: usize,
    seed: u64,
) -> Learner {
    let mut observer = Observer::new(lexicon, is_used);
    let mut sightings = Sightings { lexicon, counts: FxHashMap::default() };
    for sentence in sentences.iter().progress_with(progress("counting features", sentences.len())) {
        observer.read(sentence, |event, target| sightings.add(&event, target, 1.0, |_| true));
    }
    let mut trainer = Trainer {
        learner: Learner::default(),
        noise: Noise::new(lexicon, sentences),
        rng: fastrand::Rng::with_seed(seed),
        line_up: LineUp::default(),
    };
    let mut order = Vec::from_iter(sentences);
    for (epoch, learning_rate) in (1..).zip(LEARNING_RATES) {
        if epoch == LEARNING_RATES.len() {
            trainer.learner.prune(max_features);
        } else {
            trainer.learner.add(sightings.take_frequent(if epoch == 1 {
                MIN_SIGHTINGS
            } else {
                ENOUGH_BLAME
            }));
        }
        trainer.rng.shuffle(&mut order);
        let (mut loss, mut events) = (0.0, 0.0);
        for (index, sentence) in
            order.iter().enumerate().progress_with(progress(format!("epoch {epoch}"), order.len()))
        {
            observer.read(sentence, |event, target| {
                loss += f64::from(trainer.learn(&event, target, learning_rate));
                events += 1.0;
                // Before that, the model is wrong about everything.
                if epoch == 1 && index > order.len() / 4 {
                    sightings.blame(&event, &trainer.line_up, &trainer.learner.rows);
                }
            });
        }
        let features = trainer.learner.parameters.len();
        eprintln!("  epoch {epoch}: {features} features, loss {:.3}", loss / events);
    }
    trainer.learner
}

/// The exact perplexity for each token, the boundary and the unknown token included.
pub fn perplexity(model: &LanguageModel, lexicon: &Lexicon, sentences: &[Sentence]) -> f64 {
    let mut predictor = Predictor::new(model, lexicon);
    let (mut log_likelihood, mut tokens) = (0.0, 0.0);
    for sentence in sentences {
        predictor.set_photo(lexicon, &sentence.evidence);
        for (prefix, token) in steps(lexicon, &sentence.evidence, &sentence.words) {
            let next = predictor.predict(lexicon, &sentence.evidence, &prefix);
            log_likelihood += f64::from(next.log_probability(token));
            tokens += 1.0;
        }
    }
    (-log_likelihood / tokens).exp()
}

/// How often each feature would have fired, had it been there.
struct Sightings<'a> {
    lexicon: &'a Lexicon,
    counts: FxHashMap<Feature, f32>,
}

impl Sightings<'_> {
    fn add(
        &mut self,
        event: &Event,
        token: WordId,
        count: f32,
        is_wanted: impl Fn(Feature) -> bool,
    ) {
        for &Context { template, key } in event.contexts {
            let words: &[WordId] = match template.scope() {
                // Counted where sentences go on too, so that it can rule ending out.
                Scope::Ending => &[self.lexicon.boundary()],
                _ if event.signals.of(template.signal())[usize::from(token)] == 0.0 => &[],
                Scope::FunctionWords if self.lexicon.is_content(token) => &[],
                Scope::EachWord | Scope::FunctionWords => &[token],
                Scope::Shared => &[ANY_WORD],
                Scope::EachWordAndShared => &[token, ANY_WORD],
            };
            for feature in words.iter().map(|&word| (key, word)).filter(|&f| is_wanted(f)) {
                *self.counts.entry(feature).or_default() += count;
            }
        }
    }

    /// Counts the features that are missing from known contexts, for the likely wrong words.
    fn blame(&mut self, event: &Event, line_up: &LineUp, rows: &FeatureRows) {
        let is_missing = |(key, word)| {
            let row = rows.row(key);
            !row.is_empty() && rows.words[row].binary_search(&word).is_err()
        };
        for suspect in line_up.suspects.iter().filter(|suspect| suspect.value > MIN_BLAME) {
            self.add(event, suspect.word, suspect.value, is_missing);
        }
    }

    fn take_frequent(&mut self, least: f32) -> impl Iterator<Item = Feature> {
        let counts = std::mem::take(&mut self.counts).into_iter();
        counts.filter(move |&(_, count)| count >= least).map(|(feature, _)| feature)
    }
}

struct Trainer {
    learner: Learner,
    noise: Noise,
    rng: fastrand::Rng,
    line_up: LineUp,
}

impl Trainer {
    /// Takes one step of Adagrad, and returns the loss before it.
    fn learn(&mut self, event: &Event, target: WordId, learning_rate: f32) -> f32 {
        self.draw_line_up(event, target);
        self.line_up.find_firings(&self.learner.rows, event);
        self.line_up.add_scores(&self.learner.parameters);

        let suspects = &mut self.line_up.suspects;
        let highest = suspects.iter().map(|suspect| suspect.value).fold(f32::MIN, f32::max);
        suspects.iter_mut().for_each(|suspect| suspect.value = (suspect.value - highest).exp());
        let total: f32 = suspects.iter().map(|suspect| suspect.value).sum();
        suspects.iter_mut().for_each(|suspect| suspect.value /= total);
        let loss = -suspects[0].value.max(f32::MIN_POSITIVE).ln();
        suspects[0].value -= 1.0;

        for (feature, gradient) in self.line_up.gradients() {
            self.learner.parameters[feature].descend(gradient, learning_rate);
        }
        loss
    }

    /// The target, then the samples. Each score starts as the correction for how it was drawn.
    fn draw_line_up(&mut self, &Event { previous, signals, .. }: &Event, target: WordId) {
        let remaining = signals.support(Signal::Remaining).unwrap_or_default();
        let samples =
            (0..NOISE_SAMPLES).map(|_| self.noise.sample(previous, remaining, &mut self.rng));
        self.line_up.suspects.clear();
        for word in std::iter::once(target).chain(samples) {
            match self.line_up.suspects.iter_mut().find(|suspect| suspect.word == word) {
                Some(suspect) => suspect.value += 1.0,
                None => self.line_up.suspects.push(Suspect { word, value: 1.0 }),
            }
        }
        for Suspect { word, value: times_drawn } in &mut self.line_up.suspects {
            *times_drawn = (*times_drawn / self.noise.probability(previous, remaining, *word)).ln();
        }
    }
}
