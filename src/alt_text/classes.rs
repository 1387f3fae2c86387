//! The few classes of words that the wording rules need.

use super::neutral_word;
use crate::text::is_among;

/// Whether a word ends the noun phrase before it.
pub fn is_link(word: &str) -> bool {
    const LINKS: &str = "a an the and or is are has have that who as while in on at with to of by \
        for from near next into over under behind up down out";
    is_among(LINKS, word)
}

/// Whether a word names one or more children.
pub fn is_child(word: &str) -> bool {
    is_among("child children kid kids baby babies toddler teenager", neutral_word(word))
}

/// Whether a word names one or more people, of any age.
pub fn is_person(word: &str) -> bool {
    const PEOPLE: &str = "person people someone adult family couple friend parent partner player \
        athlete catcher skier surfer skater skateboarder snowboarder rider biker \
        officer worker chef student";
    let neutral = neutral_word(word);
    is_child(word) || is_among("male female", word) || is_among(PEOPLE, neutral.trim_suffix('s'))
}

/// Whether a word names one or more animals.
pub fn is_animal(word: &str) -> bool {
    const ANIMALS: &str =
        "animal dog puppy cat kitten bird duck horse cow sheep bear elephant giraffe zebra lion";
    is_among(ANIMALS, word.trim_suffix('s'))
}

/// Whether the first creature that these words name is a person, if they name any.
pub fn is_about_a_person(words: &[&str]) -> Option<bool> {
    let first = words.iter().position(|word| is_person(word) || is_animal(word))?;
    // As in "a baby elephant".
    Some(!words[first..].iter().take(2).any(|word| is_animal(word)))
}

/// Whether an adjective may be said of anyone.
pub fn is_harmless(adjective: &str) -> bool {
    is_among("young little small tiny old older elderly adult smiling happy", adjective)
}
