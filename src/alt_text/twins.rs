//! Counting, or telling apart, people whom neutral wording has given the same name.

use super::classes::{is_harmless, is_link};
use crate::text::is_among;

const NUMBERS: [&str; 6] = ["one", "two", "three", "four", "five", "six"];

/// A phrase such as "two young people".
struct People<'a> {
    /// Where it starts among the words.
    start: usize,
    /// Whether that is really its start, and not the place of an adjective that is not known here.
    is_whole: bool,
    determiner: Option<&'a str>,
    adjectives: Vec<&'a str>,
    plural: &'static str,
    count: Option<usize>,
}

impl<'a> People<'a> {
    fn at_end_of(words: &[&'a str]) -> Option<Self> {
        let (&noun, before) = words.split_last()?;
        let plural = plural(noun)?;
        let adjectives = before.iter().rev().take_while(|word| is_harmless(word)).count();
        let (before, adjectives) = before.split_at(before.len() - adjectives);
        let determiner = before.last().copied().filter(|word| {
            NUMBERS.contains(word) || is_among("a an the another some several many", word)
        });
        let number = NUMBERS.iter().position(|&number| Some(number) == determiner);
        let is_open = before.last().is_none_or(|word| is_link(word));
        Some(Self {
            start: before.len() - usize::from(determiner.is_some()),
            is_whole: determiner.is_some() || is_open && !before.ends_with(&["couple", "of"]),
            determiner,
            adjectives: adjectives.into(),
            plural,
            count: if noun == plural { number.map(|index| index + 1) } else { Some(1) },
        })
    }

    /// One phrase for these people and those.
    fn and(self, others: &Self) -> Vec<&'a str> {
        let total = self.count.zip(others.count).and_then(|(a, b)| NUMBERS.get(a + b - 1));
        let mut phrase =
            Vec::from_iter(self.determiner.filter(|&d| d == "the" || self.count.is_none()));
        phrase.extend(self.count.map(|_| total.unwrap_or(&"several")));
        let is_bare = others.determiner.is_none() && others.adjectives.is_empty();
        if is_bare || self.adjectives == others.adjectives {
            phrase.extend(self.adjectives);
        }
        phrase.push(self.plural);
        phrase
    }
}

fn plural(noun: &str) -> Option<&'static str> {
    match noun {
        "person" | "people" => Some("people"),
        "child" | "children" => Some("children"),
        _ => None,
    }
}

/// Mends the last phrase if it names people as an earlier one does.
pub fn mend(words: &mut Vec<&str>) {
    let Some(second) = People::at_end_of(words) else { return };
    let before = &words[..second.start];
    // With no "and", a comma has been lost: "a man, woman and child".
    let joined = before.strip_suffix(&["and"]).or(second.determiner.is_none().then_some(before));
    let first = joined.and_then(People::at_end_of).filter(|first| first.plural == second.plural);
    let (follows_a_twin, is_one) = (first.is_some(), words.last() != Some(&second.plural));

    if let Some(first) = first.filter(|first| first.is_whole) {
        words.splice(first.start.., first.and(&second));
    } else if before.iter().any(|word| plural(word) == Some(second.plural)) {
        match second.determiner {
            Some("a" | "an") => words[second.start] = "another",
            Some("another") => {}
            Some(_) => words.insert(second.start + 1, "other"),
            None if !follows_a_twin => {}
            None => words.insert(second.start, if is_one { "another" } else { "other" }),
        }
    }
}
