//! Cutting the work into submissions that are short on this GPU.
//!
//! A small GPU's watchdog ends a job after half a second, and a screen that shares the GPU freezes
//! for as long as one runs.

use std::{ops::Range, time::Duration};

/// Layers differ in speed, so this leaves room under 100 ms.
const TARGET: Duration = Duration::from_millis(40);
/// What the slowest GPUs do in that time, in multiply-adds.
const FIRST_BUDGET: f64 = 2e7;
/// A wait that is long whatever is submitted must not cut the work into crumbs.
const MIN_BUDGET: f64 = FIRST_BUDGET / 4.0;
const MIN_GROUPS: u32 = 2;
const MAX_GROWTH: f64 = 3.0;
pub const MAX_GROUPS: u32 = 65_535;

/// The size of a dispatch.
#[derive(Clone, Copy)]
pub struct Work {
    pub groups: u32,
    /// About the multiply-adds of each.
    pub cost: f64,
}

/// Some groups of the dispatch with an index.
pub type Piece = (usize, Range<u32>);

/// How much one submission may hold. It is kept from photo to photo, so a fast GPU soon takes a
/// whole network in one.
pub struct Pace {
    budget: f64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { budget: FIRST_BUDGET }
    }
}

impl Pace {
    /// The pieces that follow `last`, or start a photo. There are none once all the work is done.
    pub fn next(&self, work: &[Work], last: Option<&Piece>) -> Vec<Piece> {
        let (first, mut start) = last.map_or((0, 0), |(index, groups)| (*index, groups.end));
        let (mut pieces, mut left) = (Vec::new(), self.budget);
        for (index, Work { groups, cost }) in work.iter().enumerate().skip(first) {
            let affordable = ((left / cost) as u32)
                .clamp(if pieces.is_empty() { MIN_GROUPS } else { 0 }, MAX_GROUPS);
            let end = (start + affordable).min(*groups);
            pieces.extend((end > start).then_some((index, start..end)));
            if end < *groups {
                break;
            }
            (left, start) = (left - f64::from(end - start) * cost, 0);
        }
        pieces
    }

    /// Takes note of how long some pieces took.
    pub fn learn(&mut self, work: &[Work], pieces: &[Piece], time: Duration) {
        let done: f64 =
            pieces.iter().map(|(index, groups)| groups.len() as f64 * work[*index].cost).sum();
        let fitting = done * TARGET.div_duration_f64(time);
        // A short piece's time is mostly the wait for it, and says little of the GPU's speed.
        self.budget = if time > TARGET {
            fitting.max(MIN_BUDGET)
        } else {
            fitting.min(done * MAX_GROWTH).max(self.budget)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_gpu_still_gets_pieces_worth_sending() {
        let (work, mut pace) = ([Work { groups: 60_000, cost: 1e3 }], Pace::default());
        for _ in 0..50 {
            pace.learn(&work, &pace.next(&work, None), 2 * TARGET);
        }
        assert_eq!(pace.next(&work, None), [(0, 0..5000)]);
    }

    #[test]
    fn every_group_runs_once_in_order_and_no_submission_is_long() {
        let mut rng = fastrand::Rng::with_seed(0);
        for speed in [3e8, 1e10, 1e13] {
            let work = Vec::from_iter(
                (0..40).map(|_| Work { groups: rng.u32(1..90_000), cost: 1e4 * rng.f64() + 1.0 }),
            );
            // Some layers take twice as long for their cost.
            let slowness = Vec::from_iter(work.iter().map(|_| 1.0 + rng.f64()));
            let mut pace = Pace::default();
            let (mut done, mut last) = (vec![0; work.len()], None);
            while let pieces @ [.., end] = &pace.next(&work, last.as_ref())[..] {
                let mut seconds = 0.0;
                for (index, groups) in pieces {
                    assert!(groups.start == done[*index] && groups.len() <= 65_535);
                    assert!(*index == 0 || done[index - 1] == work[index - 1].groups);
                    done[*index] = groups.end;
                    seconds += groups.len() as f64 * work[*index].cost * slowness[*index] / speed;
                }
                assert!(seconds < 0.1 || last.is_none(), "{seconds} s at {speed}");
                pace.learn(&work, pieces, Duration::from_secs_f64(seconds + 1e-4));
                last = Some(end.clone());
            }
            assert!(done.iter().zip(&work).all(|(&done, work)| done == work.groups));
            assert!(pace.budget > speed * 0.01 || speed > 1e12, "it must not stay cautious");
        }
    }
}
