//! Which words take "an". Many people type "a elephant", so being written is not enough here.

use edgecap::text::Lexicon;
use edgecap_format::WordId;

pub struct Articles<'a> {
    lexicon: &'a Lexicon,
    /// By token. Above zero stands for "an".
    votes: Vec<i32>,
}

impl<'a> Articles<'a> {
    /// The first letter has the casting vote.
    pub fn new(lexicon: &'a Lexicon) -> Self {
        let guess =
            |word: &String| if word.starts_with(['a', 'e', 'i', 'o', 'u']) { 4 } else { -4 };
        let mut votes: Vec<_> = lexicon.words.iter().map(guess).collect();
        votes.resize(lexicon.tokens(), 0);
        Self { lexicon, votes }
    }

    pub fn count(&mut self, previous: WordId, token: WordId) {
        self.votes[usize::from(token)] += self.vote(previous);
    }

    pub fn suit(&self, previous: WordId, token: WordId) -> bool {
        self.vote(previous) * self.votes[usize::from(token)] >= 0
    }

    /// Of the two mistakes, "a" for "an" is by far the commoner, so it counts for less.
    fn vote(&self, previous: WordId) -> i32 {
        match self.lexicon.words.get(usize::from(previous)).map(String::as_str) {
            Some("an") => 3,
            Some("a") => -1,
            _ => 0,
        }
    }
}
