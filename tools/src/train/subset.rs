//! Choosing the photos that teach most, when there is time for only a few.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::dataset::Dataset;
use crate::captions::Example;

/// Keeps `count` training photos, and leaves the others' captions to the language model.
///
/// Each word's examples pay less and less, so the choice covers many subjects. At random, a set
/// that is mostly of people would keep too few giraffes to learn from.
pub fn keep_most_varied(dataset: &mut Dataset, count: usize) {
    let mut frequencies = FxHashMap::<&str, f64>::default();
    for word in dataset.caption_sets().flatten().flatten() {
        *frequencies.entry(word).or_default() += 1.0;
    }
    let photos: Vec<_> = dataset.training.iter().map(word_counts).collect();
    let mut seen = FxHashMap::<&str, f64>::default();
    // Gains are never negative, so their bits sort as they do.
    let gain = |photo: usize, seen: &FxHashMap<&str, f64>| {
        let of_word = |(word, uses): (&&str, &f64)| {
            frequencies[word].sqrt() * (uses / (1.0 + seen.get(word).unwrap_or(&0.0))).ln_1p()
        };
        photos[photo].iter().map(of_word).sum::<f64>().to_bits()
    };

    // A gain only ever falls, so just the best of the stale ones has to be worked out again.
    let mut waiting: BinaryHeap<_> = (0..photos.len()).map(|p| (gain(p, &seen), p)).collect();
    let mut is_kept = vec![false; photos.len()];
    while photos.len() - waiting.len() < count {
        let Some((stale, photo)) = waiting.pop() else { break };
        let fresh = gain(photo, &seen);
        if fresh < stale {
            waiting.push((fresh, photo));
            continue;
        }
        is_kept[photo] = true;
        photos[photo].iter().for_each(|(word, uses)| *seen.entry(word).or_default() += uses);
    }
    let mut is_kept = is_kept.into_iter();
    let dropped = dataset.training.extract_if(.., |_| is_kept.next() == Some(false));
    dataset.text_only.extend(dropped.map(|example| example.captions));
}

fn word_counts(example: &Example) -> FxHashMap<&str, f64> {
    let mut counts = FxHashMap::default();
    for word in example.captions.iter().flatten() {
        *counts.entry(word.as_str()).or_default() += 1.0;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_subject_is_kept_before_yet_another_common_one() {
        let subjects = (0..40).map(|index| if index % 10 == 0 { "giraffe" } else { "man" });
        let example =
            |word: &str| Example { captions: vec![vec![word.into()]], ..Example::default() };
        let mut dataset =
            Dataset { training: subjects.map(example).collect(), ..Dataset::default() };
        keep_most_varied(&mut dataset, 8);
        let giraffes = dataset.training.iter().filter(|e| e.captions[0][0] == "giraffe").count();
        assert_eq!((dataset.training.len(), giraffes, dataset.text_only.len()), (8, 2, 32));
    }
}
