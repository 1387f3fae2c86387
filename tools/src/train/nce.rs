//! Training the maximum-entropy language model by noise-contrastive estimation.
//!
//! This is NCE's ranking form: the model must pick the right word out of a line-up with noise
//! samples. Unlike the binary form it does not need scores that sum to one by themselves, and the
//! runtime normalises them exactly anyway.

use edgecap::{
    generate::{Context, Predictor, Scope, Signal, Signals},
    text::Lexicon,
};
use edgecap_format::{ANY_WORD, FeatureRows, LanguageModel, WordId};
use indicatif::ProgressIterator;
use rustc_hash::FxHashMap;

use super::{
    corpus::{Event, Sentence},
    noise::Noise,
};
use crate::report::progress;

const NOISE_SAMPLES: usize = 15;
const MIN_SIGHTINGS: u32 = 3;
/// One for each epoch. The model is pruned before the last.
const LEARNING_RATES: [f32; 3] = [0.3, 0.2, 0.1];
/// Adagrad's starting sum, which keeps a rare feature from leaping on its first gradient.
const DAMPING: f32 = 1.0;

/// Trains a model of at most `max_features` features.
pub fn train(
    lexicon: &Lexicon,
    sentences: &[Sentence],
    max_features: usize,
    seed: u64,
) -> LanguageModel {
    let rows = FeatureRows::new(frequent_features(lexicon, sentences));
    let mut trainer = Trainer {
        parameters: vec![Parameter { weight: 0.0, squared_gradients: DAMPING }; rows.words.len()],
        rows,
        noise: Noise::new(lexicon, sentences),
        rng: fastrand::Rng::with_seed(seed),
        line_up: Vec::new(),
        active: Vec::new(),
    };
    let (mut order, mut signals) = (Vec::from_iter(sentences), Signals::new(lexicon));
    for (epoch, learning_rate) in (1..).zip(LEARNING_RATES) {
        if epoch == LEARNING_RATES.len() {
            trainer.prune(max_features);
        }
        trainer.rng.shuffle(&mut order);
        let (mut loss, mut events) = (0.0, 0.0);
        for sentence in order.iter().progress_with(progress(format!("epoch {epoch}"), order.len()))
        {
            sentence.for_each_event(lexicon, &mut signals, |event| {
                loss += f64::from(trainer.learn(&event, learning_rate));
                events += 1.0;
            });
        }
        eprintln!(
            "  epoch {epoch}: {} features, loss {:.3}",
            trainer.parameters.len(),
            loss / events
        );
    }
    trainer.into_model()
}

/// The exact perplexity for each token, the boundary and the unknown token included.
pub fn perplexity(model: &LanguageModel, lexicon: &Lexicon, sentences: &[Sentence]) -> f64 {
    let mut predictor = Predictor::new(model, lexicon);
    let (mut log_likelihood, mut tokens) = (0.0, 0.0);
    for sentence in sentences {
        predictor.set_photo(lexicon, &sentence.evidence);
        for (prefix, token) in sentence.steps(lexicon) {
            let next = predictor.predict(lexicon, &sentence.evidence, &prefix);
            log_likelihood += f64::from(next.log_probability(token));
            tokens += 1.0;
        }
    }
    (-log_likelihood / tokens).exp()
}

fn frequent_features(lexicon: &Lexicon, sentences: &[Sentence]) -> Vec<(u64, WordId)> {
    let (mut sightings, mut signals) = (FxHashMap::<_, u32>::default(), Signals::new(lexicon));
    for sentence in sentences.iter().progress_with(progress("counting features", sentences.len())) {
        sentence.for_each_event(
            lexicon,
            &mut signals,
            |Event { target, contexts, signals, .. }| {
                for &Context { template, key } in contexts {
                    let words: &[WordId] = match template.scope() {
                        // Counted where sentences go on too, so that it can rule ending out.
                        Scope::Ending => &[lexicon.boundary()],
                        _ if signals.of(template.signal())[usize::from(target)] == 0.0 => &[],
                        Scope::EachWord => &[target],
                        Scope::Shared => &[ANY_WORD],
                        Scope::EachWordAndShared => &[target, ANY_WORD],
                    };
                    words.iter().for_each(|&word| *sightings.entry((key, word)).or_default() += 1);
                }
            },
        );
    }
    sightings.into_iter().filter(|&(_, count)| count >= MIN_SIGHTINGS).map(|(key, _)| key).collect()
}

#[derive(Clone, Copy)]
struct Parameter {
    weight: f32,
    squared_gradients: f32,
}

impl Parameter {
    fn descend(&mut self, gradient: f32, learning_rate: f32) {
        self.squared_gradients += gradient * gradient;
        self.weight -= learning_rate * gradient / self.squared_gradients.sqrt();
    }

    /// About how much the loss would rise without it, since squared gradients estimate curvature.
    fn saliency(self) -> f32 {
        self.weight * self.weight * (self.squared_gradients - DAMPING)
    }
}

/// A distinct word of the line-up.
struct Suspect {
    word: WordId,
    /// Its score, then the loss's derivative by that score.
    value: f32,
}

/// A feature that fires for a suspect.
struct Firing {
    feature: usize,
    suspect: usize,
    signal: f32,
}

struct Trainer {
    rows: FeatureRows,
    parameters: Vec<Parameter>,
    noise: Noise,
    rng: fastrand::Rng,
    line_up: Vec<Suspect>,
    active: Vec<Firing>,
}

impl Trainer {
    /// Takes one step of Adagrad, and returns the loss before it.
    fn learn(&mut self, event: &Event, learning_rate: f32) -> f32 {
        self.draw_line_up(event);
        self.find_firings(event);
        for firing in &self.active {
            self.line_up[firing.suspect].value +=
                firing.signal * self.parameters[firing.feature].weight;
        }

        let highest = self.line_up.iter().map(|suspect| suspect.value).fold(f32::MIN, f32::max);
        self.line_up.iter_mut().for_each(|suspect| suspect.value = (suspect.value - highest).exp());
        let total: f32 = self.line_up.iter().map(|suspect| suspect.value).sum();
        self.line_up.iter_mut().for_each(|suspect| suspect.value /= total);
        let loss = -self.line_up[0].value.max(f32::MIN_POSITIVE).ln();
        self.line_up[0].value -= 1.0;

        for firings in self.active.chunk_by(|a, b| a.feature == b.feature) {
            let gradient = firings.iter().map(|f| f.signal * self.line_up[f.suspect].value).sum();
            self.parameters[firings[0].feature].descend(gradient, learning_rate);
        }
        loss
    }

    /// The target, then the samples. Each score starts as the correction for how it was drawn.
    fn draw_line_up(&mut self, &Event { previous, target, signals, .. }: &Event) {
        let remaining = signals.support(Signal::Remaining).unwrap_or_default();
        let samples =
            (0..NOISE_SAMPLES).map(|_| self.noise.sample(previous, remaining, &mut self.rng));
        self.line_up.clear();
        for word in std::iter::once(target).chain(samples) {
            match self.line_up.iter_mut().find(|suspect| suspect.word == word) {
                Some(suspect) => suspect.value += 1.0,
                None => self.line_up.push(Suspect { word, value: 1.0 }),
            }
        }
        for Suspect { word, value: times_drawn } in &mut self.line_up {
            *times_drawn = (*times_drawn / self.noise.probability(previous, remaining, *word)).ln();
        }
    }

    /// Lists the firings, with those of one feature together.
    fn find_firings(&mut self, event: &Event) {
        self.active.clear();
        for context in event.contexts {
            let row = self.rows.row(context.key);
            let (words, signal) =
                (&self.rows.words[row.clone()], event.signals.of(context.template.signal()));
            let suspects = self.line_up.iter().enumerate();
            let suspects = suspects.map(|(index, s)| (index, s.word, signal[usize::from(s.word)]));
            let suspects = suspects.filter(|&(_, _, signal)| signal != 0.0 && !words.is_empty());
            self.active.extend(suspects.clone().filter_map(|(suspect, word, signal)| {
                Some(Firing {
                    feature: row.start + words.binary_search(&word).ok()?,
                    suspect,
                    signal,
                })
            }));
            if words.last() == Some(&ANY_WORD) {
                let feature = row.end - 1;
                self.active.extend(suspects.map(|(suspect, _, signal)| Firing {
                    feature,
                    suspect,
                    signal,
                }));
            }
        }
    }

    fn prune(&mut self, max_features: usize) {
        let mut features: Vec<_> =
            self.rows.features().zip(self.parameters.iter().copied()).collect();
        features.sort_by(|(_, a), (_, b)| b.saliency().total_cmp(&a.saliency()));
        features.truncate(max_features);
        let kept: FxHashMap<_, _> = features.into_iter().collect();
        self.rows = FeatureRows::new(kept.keys().copied().collect());
        self.parameters = self.rows.features().map(|feature| kept[&feature]).collect();
    }

    fn into_model(self) -> LanguageModel {
        let weights = self.parameters.iter().map(|parameter| parameter.weight);
        let scale = weights.clone().map(f32::abs).fold(1.0, f32::max) / f32::from(i16::MAX);
        let weights = weights.map(|weight| (weight / scale).round() as i16).collect();
        LanguageModel { rows: self.rows, weights, scale }
    }
}
