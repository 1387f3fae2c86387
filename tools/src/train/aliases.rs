//! Finding words that name the same thing, so that saying one uses up the other.
//!
//! Two people who caption a photo write "plane" and "airplane", but one person seldom writes both.
//! So synonyms are pairs that are common across a photo's captions and rare within a caption.

use std::collections::BTreeSet;

use edgecap::text::Lexicon;
use edgecap_format::{Vocabulary, WordId};
use rustc_hash::FxHashMap;

/// How often another caption must use one word, given that a caption uses the other.
const MIN_SUBSTITUTION: f64 = 0.1;
/// How many times likelier than chance that must be.
const MIN_LIFT: f64 = 1.5;
/// How common a pair may be within captions, as a share of how common it is across them.
const MAX_TOGETHER: f64 = 0.15;
const MIN_SIGHTINGS: f64 = 10.0;

/// Sorted pairs, each in both orders. `photos` holds each photo's captions.
pub fn find(vocabulary: &Vocabulary, photos: &[Vec<Vec<WordId>>]) -> Vec<(WordId, WordId)> {
    let lexicon = Lexicon::new(vocabulary);
    let pairs = synonyms(&lexicon, photos).into_iter().chain(plurals(&lexicon));
    pairs.flat_map(|(a, b)| [(a, b), (b, a)]).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Pairs of a singular and its plural.
pub fn plurals(lexicon: &Lexicon) -> Vec<(WordId, WordId)> {
    let content = (0..lexicon.boundary()).filter(|&word| lexicon.is_content(word));
    let ids: FxHashMap<_, _> = content.map(|word| (lexicon.spelling(word), word)).collect();
    let mut pairs = Vec::new();
    for (spelling, &plural) in &ids {
        for (ending, singular_ending) in
            [("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("men", "man")]
        {
            let singular =
                spelling.strip_suffix(ending).map(|stem| format!("{stem}{singular_ending}"));
            pairs.extend(singular.and_then(|word| Some((*ids.get(word.as_str())?, plural))));
        }
    }
    pairs
}

#[derive(Default)]
struct Sightings {
    within: f64,
    /// Scaled so that, were a photo's captions independent, it would equal `within`.
    across: f64,
}

fn synonyms(lexicon: &Lexicon, photos: &[Vec<Vec<WordId>>]) -> Vec<(WordId, WordId)> {
    let mut pairs = FxHashMap::<_, Sightings>::default();
    let (mut uses, mut total) = (vec![0.0; lexicon.tokens()], 0.0);
    for captions in photos.iter().filter(|captions| captions.len() > 1) {
        let content = |caption: &Vec<WordId>| -> BTreeSet<WordId> {
            caption.iter().copied().filter(|&word| lexicon.is_content(word)).collect()
        };
        let captions: Vec<_> = captions.iter().map(content).collect();
        total += captions.len() as f64;
        for (index, &a) in
            captions.iter().enumerate().flat_map(|(i, c)| c.iter().map(move |a| (i, a)))
        {
            uses[usize::from(a)] += 1.0;
            for (other_index, other) in captions.iter().enumerate() {
                for &b in other.range(a + 1..) {
                    let sightings = pairs.entry((a, b)).or_default();
                    if index == other_index {
                        sightings.within += 1.0;
                    } else {
                        sightings.across += 1.0 / (captions.len() - 1) as f64;
                    }
                }
            }
        }
    }
    pairs.retain(|&(a, b), &mut Sightings { within, across }| {
        let (a, b): (f64, f64) = (uses[usize::from(a)], uses[usize::from(b)]);
        across >= MIN_SIGHTINGS
            && across >= MIN_SUBSTITUTION * a.min(b)
            && across >= MIN_LIFT * a * b / total
            && within <= MAX_TOGETHER * across
    });
    pairs.into_keys().collect()
}
