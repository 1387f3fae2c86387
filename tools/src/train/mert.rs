//! Minimum error rate training (Och, 2003): re-ranker weights that maximise a caption metric.

use edgecap::rerank::{FEATURES, Features, Weights};
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;

use crate::report::progress;

/// MERT fits the noise of a small set. The mean of runs on resampled sets fits far less of it.
const RESAMPLINGS: usize = 32;
const MAX_ROUNDS: usize = 4;
const RANDOM_DIRECTIONS: usize = 10;

/// One photo's M-best list, which is not empty.
pub struct List {
    /// Of each candidate.
    pub features: Vec<Features>,
    /// The metric's score for each candidate.
    pub gains: Vec<f64>,
}

/// What MERT found.
pub struct Tuned {
    /// For the pack.
    pub weights: Weights,
    /// Each list's best candidate, by only the runs that did not see that list.
    pub held_out_choices: Vec<usize>,
}

/// Tunes the weights on these lists.
pub fn tune(lists: &[List], seed: u64) -> Tuned {
    let spreads = spreads(lists);
    let run = |index: usize| {
        let mut rng = fastrand::Rng::with_seed(seed << 32 | index as u64);
        let drawn: Vec<_> = lists.iter().map(|_| rng.usize(..lists.len())).collect();
        let weights =
            climb(&drawn.iter().map(|&i| &lists[i]).collect::<Vec<_>>(), &spreads, &mut rng);
        (weights, drawn)
    };
    let bar = progress("MERT", RESAMPLINGS);
    let runs: Vec<_> = (0..RESAMPLINGS).into_par_iter().progress_with(bar).map(run).collect();
    let mean_without = |list: Option<usize>| {
        let unseen =
            runs.iter().filter(|(_, drawn)| list.is_none_or(|list| !drawn.contains(&list)));
        let zero = Weights([0.0; FEATURES.len()]);
        unseen.fold(zero, |sum, (weights, _)| moved(&sum, weights, 1.0 / RESAMPLINGS as f32))
    };
    let choice =
        |(index, list): (usize, &List)| mean_without(Some(index)).best(&list.features).unwrap_or(0);
    Tuned {
        weights: mean_without(None),
        held_out_choices: lists.iter().enumerate().map(choice).collect(),
    }
}

/// Each feature's deviation within a list, which is the scale that its weight works at.
fn spreads(lists: &[List]) -> Features {
    std::array::from_fn(|feature| {
        let variance = |list: &List| {
            let values = list.features.iter().map(|features| features[feature]);
            let mean = values.clone().sum::<f32>() / values.len() as f32;
            values.clone().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32
        };
        (lists.iter().map(variance).sum::<f32>() / lists.len() as f32).sqrt()
    })
}

/// From the language model's own order, follows each axis and some random directions to its best.
fn climb(lists: &[&List], spreads: &Features, rng: &mut fastrand::Rng) -> Weights {
    let scaled = |direction: Features| {
        Weights(std::array::from_fn(|i| {
            if spreads[i] > 1e-4 { direction[i] / spreads[i] } else { 0.0 }
        }))
    };
    let axis = |feature| scaled(std::array::from_fn(|i| f32::from(i == feature)));
    let (mut weights, mut gain) = (axis(0), f64::MIN);
    for _ in 0..MAX_ROUNDS {
        let gain_before = gain;
        let random =
            (0..RANDOM_DIRECTIONS).map(|_| scaled(std::array::from_fn(|_| rng.f32() - 0.5)));
        let mut directions: Vec<_> = (0..FEATURES.len()).map(axis).chain(random).collect();
        rng.shuffle(&mut directions);
        for direction in &directions {
            let (step, new_gain) = line_search(lists, &weights, direction);
            if new_gain > gain + 1e-9 {
                (weights, gain) = (moved(&weights, direction, step), new_gain);
                // Only the weights' direction matters. One length makes runs fit to be averaged.
                let squares = weights.0.iter().zip(spreads).map(|(w, spread)| (w * spread).powi(2));
                let length = squares.sum::<f32>().sqrt().max(f32::EPSILON);
                weights.0.iter_mut().for_each(|weight| *weight /= length);
            }
        }
        if gain == gain_before {
            break;
        }
    }
    weights
}

/// `weights + step · direction`
fn moved(weights: &Weights, direction: &Weights, step: f32) -> Weights {
    Weights(std::array::from_fn(|i| weights.0[i] + step * direction.0[i]))
}

/// The step along `direction` with the greatest total gain, and that gain. It is exact: each list's
/// choice changes only where the upper envelope of its candidates' scores has a corner.
pub fn line_search(lists: &[&List], weights: &Weights, direction: &Weights) -> (f32, f64) {
    let (mut gain, mut changes) = (0.0, Vec::new());
    for list in lists {
        let envelope = upper_envelope(list, weights, direction);
        gain += envelope[0].gain;
        changes
            .extend(envelope.windows(2).map(|pair| (pair[1].start, pair[1].gain - pair[0].gain)));
    }
    changes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let (mut best_step, mut best_gain) = (changes.first().map_or(0.0, |first| first.0 - 1.0), gain);
    for (index, &(start, change)) in changes.iter().enumerate() {
        gain += change;
        let end = changes.get(index + 1).map_or(start + 2.0, |next| next.0);
        if end > start && gain > best_gain {
            (best_step, best_gain) = (f64::midpoint(start, end), gain);
        }
    }
    (best_step as f32, best_gain)
}

/// A candidate's score as a function of the step.
struct Line {
    slope: f64,
    intercept: f64,
    gain: f64,
    /// The step from which it is the highest.
    start: f64,
}

fn upper_envelope(list: &List, weights: &Weights, direction: &Weights) -> Vec<Line> {
    let line = |(features, &gain): (&Features, &f64)| Line {
        slope: direction.score(features).into(),
        intercept: weights.score(features).into(),
        gain,
        start: f64::NEG_INFINITY,
    };
    let mut lines: Vec<_> = list.features.iter().zip(&list.gains).map(line).collect();
    lines.sort_by(|a, b| a.slope.total_cmp(&b.slope).then(b.intercept.total_cmp(&a.intercept)));
    lines.dedup_by_key(|line| line.slope);

    let mut envelope: Vec<Line> = Vec::new();
    for mut line in lines {
        while let Some(last) = envelope.last() {
            line.start = (last.intercept - line.intercept) / (line.slope - last.slope);
            if line.start > last.start {
                break;
            }
            envelope.pop();
        }
        envelope.push(line);
    }
    envelope
}
