//! Telling the names of things from actions, counts and colours, by where captions put them.

use edgecap::text::{Lexicon, is_among};
use edgecap_format::WordId;

const OPENERS: &str = "a an the some another his her their its of with";
/// These come after adjectives and amounts too: "a red and white", "a group of", "a close up".
const JOINERS: &str = "and or of up";

/// How often a word was used, and in each of the places that mark a thing.
#[derive(Clone, Copy, Default)]
struct Places {
    uses: f32,
    /// As a phrase by itself: "on a *table* with".
    alone: f32,
    /// As the head of a longer one: "a red *sparrow* perched".
    head: f32,
    last: f32,
}

/// By token.
pub fn find<'a>(lexicon: &Lexicon, captions: impl Iterator<Item = &'a Vec<WordId>>) -> Vec<bool> {
    let spelling = |token: WordId| lexicon.words.get(usize::from(token)).map_or("", String::as_str);
    let is_link = |token| token < lexicon.boundary() && !lexicon.is_content(token);
    let is_participle = |token| ["ing", "ed"].iter().any(|end| spelling(token).ends_with(end));
    let mut places = vec![Places::default(); lexicon.tokens()];
    for caption in captions {
        for (index, &word) in caption.iter().enumerate() {
            let (mut before, next) =
                (caption[..index].iter().copied(), caption.get(index + 1).copied());
            let is_closed =
                next.is_none_or(|next| is_link(next) && !is_among(JOINERS, spelling(next)));
            let is_opened =
                before.clone().next_back().is_some_and(|w| is_among(OPENERS, spelling(w)));
            let has_article =
                before.rfind(|&w| is_link(w)).is_some_and(|w| is_among("a an the", spelling(w)));
            let places = &mut places[usize::from(word)];
            places.uses += 1.0;
            places.alone += f32::from(is_opened && is_closed);
            places.head += f32::from(has_article && (is_closed || next.is_some_and(is_participle)));
            places.last += f32::from(next.is_none());
        }
    }
    let is_thing = |(token, Places { uses, alone, head, last })| {
        let is_like_a_noun =
            last > 0.12 * uses || head > 0.5 * uses && !spelling(token).ends_with('s');
        lexicon.is_content(token)
            && (alone > 0.04 * uses || is_like_a_noun && !is_participle(token))
    };
    (0..).zip(places).map(is_thing).collect()
}
