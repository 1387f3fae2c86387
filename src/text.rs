//! Words: how text is cut into them, and what the vocabulary says of each.

use std::collections::BTreeSet;

use edgecap_format::{Vocabulary, WordId};
use rustc_hash::FxHashMap;

use crate::alt_text::neutral_word;

/// Cuts a caption into lowercase words. An apostrophe inside a word stays, as in "dog's".
pub fn tokenize(caption: &str) -> Vec<String> {
    caption
        .to_lowercase()
        .replace('’', "'")
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .map(|word| word.trim_matches('\''))
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// The letter trigrams of a word, as the DMSM reads it: "cat" is `#ca`, `cat` and `at#`.
pub fn letter_trigrams(word: &str) -> Vec<String> {
    let letters: Vec<char> = format!("#{word}#").chars().collect();
    letters.windows(3).map(String::from_iter).collect()
}

/// Whether a word is in a list of them with spaces between.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A [`Vocabulary`], indexed for the look-ups of the search's inner loop. It derefs to it.
#[derive(Clone)]
pub struct Lexicon {
    vocabulary: Vocabulary,
    is_content: Vec<bool>,
    /// Where each token's pairs start in `vocabulary.aliases`.
    alias_starts: Vec<usize>,
    /// By word.
    synonyms: Vec<Vec<WordId>>,
}

impl Lexicon {
    /// Indexes a valid vocabulary.
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let is_content = |word| {
            word < vocabulary.boundary() && vocabulary.function_words.binary_search(&word).is_err()
        };
        let alias_start = |word| vocabulary.aliases.partition_point(|&(first, _)| first < word);
        let tokens = vocabulary.tokens() as WordId;
        let mut lexicon = Self {
            vocabulary: vocabulary.clone(),
            is_content: (0..tokens).map(is_content).collect(),
            alias_starts: (0..=tokens).map(alias_start).collect(),
            synonyms: Vec::new(),
        };
        let neutral = || (0..).zip(vocabulary.words.iter().map(|word| broadest(word)));
        let mut twins = FxHashMap::<_, Vec<WordId>>::default();
        neutral().for_each(|(word, form)| twins.entry(form).or_default().push(word));
        let synonyms = |(word, form)| {
            let all = lexicon.used_up_by(word).chain(twins[form].iter().copied());
            Vec::from_iter(BTreeSet::from_iter(all))
        };
        lexicon.synonyms = neutral().map(synonyms).collect();
        lexicon
    }

    /// The spelling of a word, which must not be the boundary or the unknown token.
    pub fn spelling(&self, word: WordId) -> &str {
        &self.words[usize::from(word)]
    }

    /// Words as a caption: lowercase, with single spaces.
    pub fn spell(&self, words: &[WordId]) -> String {
        words.iter().map(|&word| self.spelling(word)).collect::<Vec<_>>().join(" ")
    }

    /// Whether a token is a word that says something of a picture, as "dog" and "red" do.
    pub fn is_content(&self, token: WordId) -> bool {
        self.is_content[usize::from(token)]
    }

    /// What saying a token uses up: itself, then its plurals and synonyms.
    pub fn used_up_by(&self, token: WordId) -> impl Iterator<Item = WordId> {
        let [start, end] = [0, 1].map(|next| self.alias_starts[usize::from(token) + next]);
        std::iter::once(token).chain(self.aliases[start..end].iter().map(|&(_, alias)| alias))
    }

    /// What a word uses up, and the words that differ from it only in whom they guess to be there.
    pub fn synonyms(&self, word: WordId) -> &[WordId] {
        &self.synonyms[usize::from(word)]
    }

    /// How surely people use a token for a photo that calls for it. 0 if it is not detectable.
    pub fn agreement(&self, token: WordId) -> f32 {
        self.agreements.get(usize::from(token)).copied().unwrap_or(0.0)
    }

    /// How rare a token is: its inverse document frequency. Words that are too rare to detect count
    /// as the last one that is not.
    pub fn rarity(&self, token: WordId) -> f32 {
        -self.log_priors[usize::from(token).min(self.detectable() - 1)]
    }
}

/// A word with no gender, and with no age or number if it is for people.
fn broadest(word: &str) -> &str {
    match neutral_word(word) {
        "people" | "child" | "children" => "person",
        other => other,
    }
}

impl std::ops::Deref for Lexicon {
    type Target = Vocabulary;

    fn deref(&self) -> &Vocabulary {
        &self.vocabulary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_and_case_are_dropped_but_inner_apostrophes_stay() {
        let words = tokenize(" A dog’s 'Black-and-white' café,\t2 cats.\r\n");
        assert_eq!(words, ["a", "dog's", "black", "and", "white", "café", "2", "cats"]);
    }

    #[test]
    fn trigrams_are_made_of_letters_not_bytes() {
        assert_eq!(letter_trigrams("café"), ["#ca", "caf", "afé", "fé#"]);
        assert_eq!(letter_trigrams("a"), ["#a#"]);
    }
}
