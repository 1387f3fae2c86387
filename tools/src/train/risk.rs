//! Minimum-risk training: moving the language model towards the best of its own sentences.
//!
//! Likelihood teaches the model all that people write. The search needs only the few sentences
//! that most people would agree with, and that name nothing that is absent.

use edgecap::{
    detect::Evidence,
    generate::{BeamSearch, Predictor, Prefix},
    text::Lexicon,
};
use edgecap_format::{Calibration, FeatureRows, LanguageModel, Search, WordId};
use indicatif::ProgressIterator;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    SEARCH,
    audit::Auditor,
    calibration::usual_caption_count,
    corpus::{self, HeldOut, Observer, steps},
    learner::{Learner, LineUp, Suspect},
};
use crate::{metrics::Cider, report::progress};

const BATCH_PHOTOS: usize = 256;
/// What naming something absent costs, in CIDEr.
const CAUTION: f32 = 1.0;
const LEARNING_RATE: f32 = 1.0;
/// Nearly all of a list's probability is in its first few sentences.
const SHORT_SEARCH: Search = Search { beam: 6, candidates: 16, coverage_target: 0, ..SEARCH };
/// Less likely words add too little to a gradient to be worth their look-ups.
const MIN_PROBABILITY: f32 = 0.003;

/// Raises the expected gain of each photo's M-best list, in one pass. A second one overfits.
pub fn minimise(
    learner: &mut Learner,
    followers: &FeatureRows,
    lexicon: &Lexicon,
    auditor: &Auditor,
    calibration: &Calibration,
    photos: &[HeldOut],
    seed: u64,
) {
    let enough = usual_caption_count(photos);
    let photos: Vec<_> = photos.iter().filter(|(_, captions)| captions.len() >= enough).collect();
    // Counting the boundary as a word stops sentences from earning n-grams by ending mid-phrase.
    let ended = |words: &[WordId]| [words, &[lexicon.boundary()]].concat();
    let references: Vec<Vec<_>> =
        photos.iter().map(|(_, captions)| captions.iter().map(|c| ended(c)).collect()).collect();
    let cider = Cider::new(&references);
    let (mut order, mut total) = (Vec::from_iter(0..photos.len()), 0.0);
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    let lesson = |worker: &mut Worker, &photo: &usize| {
        worker.gradient(&corpus::observe(photos[photo].0, lexicon, calibration), |words| {
            cider.score(photo, &ended(words)) - auditor.charge(CAUTION, words, &references[photo])
        })
    };
    let batches = order.chunks(BATCH_PHOTOS);
    for batch in batches.clone().progress_with(progress("minimising risk", batches.len())) {
        let model = learner.to_model(followers);
        let lessons = batch.par_iter().map_init(|| Worker::new(&model, lexicon), lesson);
        for (expected_gain, gradient) in lessons.collect::<Vec<_>>() {
            total += expected_gain;
            for (feature, gradient) in gradient {
                learner.parameters[feature].descend(gradient, LEARNING_RATE);
            }
        }
    }
    eprintln!("  minimum risk: expected gain {:.3}", total / photos.len() as f32);
}

struct Worker<'a> {
    model: &'a LanguageModel,
    lexicon: &'a Lexicon,
    search: BeamSearch,
    predictor: Predictor,
    observer: Observer<'a>,
    line_up: LineUp,
}

impl<'a> Worker<'a> {
    fn new(model: &'a LanguageModel, lexicon: &'a Lexicon) -> Self {
        Self {
            model,
            lexicon,
            search: BeamSearch::new(model, lexicon),
            predictor: Predictor::new(model, lexicon),
            observer: Observer::new(lexicon, &|_| true),
            line_up: LineUp::default(),
        }
    }

    /// The expected gain of a photo's list, and the derivative of its negative by each weight.
    fn gradient(
        &mut self,
        evidence: &Evidence,
        gain: impl Fn(&[WordId]) -> f64,
    ) -> (f32, FxHashMap<usize, f32>) {
        let Self { model, lexicon, predictor, line_up, .. } = self;
        let list = self.search.run(lexicon, evidence, &SHORT_SEARCH);
        let odds = list.iter().map(|c| (c.log_likelihood - list[0].log_likelihood).exp());
        let total: f32 = odds.clone().sum();
        let outcomes: Vec<_> = odds
            .zip(list)
            .map(|(odds, c)| (odds / total, gain(c.sentence.words()) as f32))
            .collect();
        let expected: f32 = outcomes.iter().map(|(chance, gain)| chance * gain).sum();

        // Sentences share their beginnings, so each prefix is visited once, with all its pulls.
        let mut pulls = FxHashMap::<Prefix, Vec<(WordId, f32)>>::default();
        for (candidate, (chance, gain)) in list.iter().zip(outcomes) {
            for (prefix, token) in steps(lexicon, evidence, candidate.sentence.words()) {
                pulls.entry(prefix).or_default().push((token, chance * (gain - expected)));
            }
        }
        let mut gradient = FxHashMap::default();
        predictor.set_photo(lexicon, evidence);
        self.observer.observe(evidence, pulls, |event, pulls| {
            let next = predictor.predict(lexicon, evidence, event.prefix);
            let total: f32 = pulls.iter().map(|(_, pull)| pull).sum();
            let tokens =
                (0..lexicon.tokens() as WordId).map(|token| (token, next.log_probability(token)));
            line_up.suspects.clear();
            line_up.suspects.extend(
                tokens
                    .filter(|&(_, log)| log > MIN_PROBABILITY.ln())
                    .map(|(word, log)| Suspect { word, value: total * log.exp() }),
            );
            for (word, pull) in pulls {
                match line_up.suspects.iter_mut().find(|suspect| suspect.word == word) {
                    Some(suspect) => suspect.value -= pull,
                    None => line_up.suspects.push(Suspect { word, value: -pull }),
                }
            }
            line_up.find_firings(&model.rows, &event);
            for (feature, term) in line_up.gradients() {
                *gradient.entry(feature).or_default() += term;
            }
        });
        (expected, gradient)
    }
}
