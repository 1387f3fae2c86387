//! Mending what people typed carelessly, and the language model learnt from them.

use super::classes::{is_about_a_person, is_link};
use crate::text::is_among;

/// A screen reader has already said that it is an image.
pub fn without_preamble<'a, 'b>(words: &'a [&'b str]) -> &'a [&'b str] {
    let subject = match words {
        ["this" | "there" | "here", "is", rest @ ..] => rest,
        _ => words,
    };
    let subject = subject.strip_prefix(&["a"]).unwrap_or(subject.trim_prefix(&["an"]));
    // "A picture of a man hanging on a wall" is a photo of a picture.
    let is_on_show = words.iter().any(|word| is_among("hanging hangs wall frame", word));
    match subject {
        ["image" | "picture" | "photo" | "photograph", "of", rest @ ..]
            if !rest.is_empty() && !is_on_show =>
        {
            rest
        }
        _ => words,
    }
}

/// Makes each possessive ending a word of its own, `'s`, also where its apostrophe was left out.
pub fn with_apostrophes<'a>(words: &[&'a str]) -> Vec<&'a str> {
    const NEVER_PLURAL: &str = "mans womans childs mens womens childrens someones ladys babys";
    const NOT_PLURAL_AFTER_A: &str = "persons boys girls kids dogs cats horses giraffes elephants";
    let mut mended = Vec::new();
    for (index, &word) in words.iter().enumerate() {
        let previous = words[..index].last().copied();
        let owns_something = words.get(index + 1).is_some_and(|next| !is_link(next));
        let lacks_apostrophe = is_among(NEVER_PLURAL, word)
            || matches!(words[..index], [.., "a" | "an"] | [.., "a", "little" | "young" | "small"])
                && owns_something
                && is_among(NOT_PLURAL_AFTER_A, word);
        let opens_clause = previous.is_none_or(|w| is_among("as while when because that and", w));
        let is_of_a_person = is_about_a_person(&words[..index]) == Some(true)
            && matches!(words[index + 1..], ["teeth" | "hand" | "hands" | "hair", ..]);
        match (word, word.strip_suffix("'s")) {
            ("its" | "it's", _) if is_of_a_person && !opens_clause => mended.push("their"),
            ("it's", _) if !opens_clause => mended.push("its"),
            ("s", _) if previous.is_some_and(|owner| !is_link(owner)) => mended.push("'s"),
            (_, Some(owner)) => mended.extend([owner, "'s"]),
            _ if lacks_apostrophe => mended.extend([&word[..word.len() - 1], "'s"]),
            _ => mended.push(word),
        }
    }
    mended
}

/// Chooses between "a" and "an" wherever the next word's spelling settles it.
pub fn mend_articles(words: &mut [&str]) {
    for index in 1..words.len() {
        if let ("a" | "an", Some(takes_an)) = (words[index - 1], takes_an(words[index])) {
            words[index - 1] = if takes_an { "an" } else { "a" };
        }
    }
}

/// `None` for numbers and for letters that are read one by one, as in "an lcd" and "a tv".
fn takes_an(word: &str) -> Option<bool> {
    const WITH_AN: &str = "unid unim unin hour honest honor honour heir suv";
    const WITH_A: &str = "uni usa usb use usu ute uti uri uku ufo eu ewe once";
    let starts_as = |list: &str| list.split(' ').any(|start| word.starts_with(start));
    let is_vowel = |letter| "aeiou".contains(letter);
    match word {
        _ if starts_as(WITH_AN) => Some(true),
        _ if starts_as(WITH_A) || is_among("one u us uk", word) => Some(false),
        _ if word.starts_with(is_vowel) => Some(true),
        _ if word.starts_with(|letter: char| letter.is_ascii_alphabetic()) => {
            word.contains(|letter| is_vowel(letter) || letter == 'y').then_some(false)
        }
        _ => None,
    }
}

/// With spaces, but for the words that are written as one.
pub fn join(words: &[&str]) -> String {
    let mut caption = String::new();
    for (index, &word) in words.iter().enumerate() {
        caption += match (words[..index].last(), word) {
            (None, _) | (_, "'s" | "'re") => "",
            (Some(&"t"), "shirt" | "shirts") => "-",
            _ => " ",
        };
        caption += word;
    }
    caption
}
