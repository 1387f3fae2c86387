//! Adjectives that suit a horse or a truck, and that would insult a person or guess at their race.

use super::classes::{is_animal, is_child, is_harmless, is_person};
use crate::text::is_among;

const UNSAID: &str = "black white brown yellow dark colored asian african indian chinese japanese \
    mexican american french large big huge giant heavy thin skinny fat short ugly dirty messy \
    funny pretty beautiful cute fake dead very";
/// Words that come between an adjective and its noun, as in "a black tennis player".
const TRADES: &str = "tennis baseball soccer basketball football business police";

/// Drops or softens them where they stand before a word for a person.
pub fn soften<'a>(original: &[&'a str]) -> Vec<&'a str> {
    let mut words = Vec::new();
    for (index, &word) in original.iter().enumerate() {
        // In "a white woman's hat" and "a brown baby bear", the colour is not a person's.
        let only_qualifies = original
            .get(index + 1)
            .is_some_and(|&next| is_animal(next) || is_among("'s room of", next));
        if is_person(word) && !only_qualifies {
            let (adjectives, is_adult) =
                (words.split_off(start_of_adjectives(&words)), !is_child(word));
            words.extend(adjectives.into_iter().filter_map(|adjective| match adjective {
                "old" | "elderly" if is_adult => Some("older"),
                "little" | "small" | "tiny" if is_adult => None,
                "and" => None,
                _ => (!is_among(UNSAID, adjective)).then_some(adjective),
            }));
        }
        words.push(word);
    }
    words
}

/// Where the run of them that ends these words begins.
fn start_of_adjectives(words: &[&str]) -> usize {
    let is_unsaid = |word| is_among(UNSAID, word);
    match words {
        [before @ .., first, "and", second] if is_unsaid(first) && is_unsaid(second) => {
            start_of_adjectives(before)
        }
        [before @ .., last] if is_unsaid(last) || is_harmless(last) || is_among(TRADES, last) => {
            start_of_adjectives(before)
        }
        _ => words.len(),
    }
}
