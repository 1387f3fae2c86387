//! Sentences whose every few words are common, and that still make no sense as a whole.

use super::classes::is_link;
use crate::text::is_among;

const COLOURS: &str = "black white red green blue yellow orange brown gray grey pink purple silver";

/// Whether a sentence is free of the faults that span more words than the followers see.
pub fn makes_sense(words: &[&str]) -> bool {
    let is_broken_at = |index: usize| match words[index..] {
        // "A tv sitting on top of it" has nothing for "it" to mean.
        ["of" | "on" | "in" | "to", "it" | "them" | "him" | "her"] => {
            !words[..index].iter().any(|word| is_among("with has have and while", word))
        }
        ["top", "of", "each", "other", ..] => {
            !words.iter().any(|word| is_among("stacked stack piled pile", word))
        }
        // "A blue and orange", and "a red and yellow flowers".
        ["a" | "an", first, "and", second, ref rest @ ..] => {
            let is_plural = |noun: &str| {
                noun.ends_with('s') && !["ss", "us", "is"].iter().any(|end| noun.ends_with(end))
            };
            let lacks_its_noun = match rest {
                [noun] => is_plural(noun),
                [noun, next, ..] => is_link(noun) || is_plural(noun) && is_link(next),
                [] => true,
            };
            is_among(COLOURS, first) && is_among(COLOURS, second) && lacks_its_noun
        }
        _ => false,
    };
    !(0..words.len()).any(is_broken_at)
}
