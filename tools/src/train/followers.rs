//! Which tokens may follow a run of words: those that several people wrote after it.
//!
//! Nearly every broken sentence of the language model holds three or four words that nobody has
//! ever put together, and few good ones do.

use edgecap::{detect::Evidence, generate::Context, text::Lexicon};
use edgecap_format::{FeatureRows, WordId};
use rustc_hash::FxHashMap;

use super::corpus::steps;

/// What one person wrote may be a slip.
const MIN_WRITERS: u32 = 2;
/// A history is restricted only if it was written this often, and its followers are at least half
/// of what came after it. Otherwise too much of what may follow is still unseen.
const MIN_SIGHTINGS: u32 = 5;

/// Lists the followers of each history that was seen often enough to know them.
pub fn find(lexicon: &Lexicon, captions: impl Iterator<Item = Vec<WordId>>) -> FeatureRows {
    let mut histories = FxHashMap::<u64, History>::default();
    let mut articles = Articles::new(lexicon);
    let mut endings = vec![[0_u32; 2]; lexicon.tokens()];
    for caption in captions {
        for (prefix, token) in steps(lexicon, &Evidence::default(), &caption) {
            let previous = prefix.history(lexicon)[2];
            articles.count(previous, token);
            let [endings, uses] = &mut endings[usize::from(previous)];
            (*endings, *uses) = (*endings + u32::from(token == lexicon.boundary()), *uses + 1);
            for context in Context::histories(lexicon, &prefix) {
                let history = histories.entry(context.key).or_default();
                history.previous = previous;
                *history.followers.entry(token).or_default() += 1;
            }
        }
    }
    // People end on "her" in "a cake in front of her", but the model would in "sitting in front of
    // her" too. So a function word may end a sentence only if that is usual for it, as for "it".
    let is_dangling = |word: WordId| {
        let [endings, uses] = endings[usize::from(word)];
        !lexicon.is_content(word) && 4 * endings < uses
    };
    let mut pairs = Vec::new();
    for (key, History { previous, mut followers }) in histories {
        let total: u32 = followers.values().sum();
        followers.retain(|_, &mut count| count >= MIN_WRITERS);
        if total >= MIN_SIGHTINGS && 2 * followers.values().sum::<u32>() >= total {
            let reads_well = |&token: &WordId| {
                articles.suit(previous, token)
                    && (token != lexicon.boundary() || !is_dangling(previous))
            };
            pairs.extend(followers.into_keys().filter(reads_well).map(|token| (key, token)));
        }
    }
    FeatureRows::new(pairs)
}

#[derive(Default)]
struct History {
    previous: WordId,
    followers: FxHashMap<WordId, u32>,
}

/// Which words take "an". Many people type "a elephant", so being written is not enough here.
struct Articles<'a> {
    lexicon: &'a Lexicon,
    /// By token. Above zero stands for "an".
    votes: Vec<i32>,
}

impl<'a> Articles<'a> {
    /// The first letter has the casting vote.
    fn new(lexicon: &'a Lexicon) -> Self {
        let guess =
            |word: &String| if word.starts_with(['a', 'e', 'i', 'o', 'u']) { 4 } else { -4 };
        let mut votes: Vec<_> = lexicon.words.iter().map(guess).collect();
        votes.resize(lexicon.tokens(), 0);
        Self { lexicon, votes }
    }

    fn count(&mut self, previous: WordId, token: WordId) {
        self.votes[usize::from(token)] += self.vote(previous);
    }

    fn suit(&self, previous: WordId, token: WordId) -> bool {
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
