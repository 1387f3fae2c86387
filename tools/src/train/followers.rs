//! Which tokens may follow a run of words: those that several people wrote after it.
//!
//! Nearly every broken sentence of the language model holds three or four words that nobody has
//! ever put together, and few good ones do.

use edgecap::{detect::Evidence, generate::Context, text::Lexicon};
use edgecap_format::{FeatureRows, WordId};
use rustc_hash::FxHashMap;

use super::{aliases, articles::Articles, corpus::steps, things};

/// What one person wrote may be a slip.
const MIN_WRITERS: u32 = 2;
/// A history is restricted only if it was written this often, and its followers are at least half
/// of what came after it. Otherwise too much of what may follow is still unseen.
const MIN_SIGHTINGS: u32 = 5;
/// Where people wrote a plural this many times as often, the singular is a slip: "two zebra".
const PLURAL_MAJORITY: u32 = 4;

#[derive(Default)]
struct History {
    previous: WordId,
    followers: FxHashMap<WordId, u32>,
}

/// Lists the followers of each history that was seen often enough to know them.
pub fn find(lexicon: &Lexicon, captions: &[Vec<WordId>]) -> FeatureRows {
    let (mut histories, mut articles) =
        (FxHashMap::<_, History>::default(), Articles::new(lexicon));
    let no_evidence = Evidence::default();
    for (prefix, token) in captions.iter().flat_map(|words| steps(lexicon, &no_evidence, words)) {
        let previous = prefix.history(lexicon)[2];
        articles.count(previous, token);
        for context in Context::histories(lexicon, &prefix) {
            let history = histories.entry(context.key).or_default();
            history.previous = previous;
            *history.followers.entry(token).or_default() += 1;
        }
    }
    let (may_end, plurals) = (last_words(lexicon, captions), aliases::plurals(lexicon));
    let plurals = FxHashMap::from_iter(plurals);

    let mut pairs = Vec::new();
    for (key, History { previous, mut followers }) in histories {
        let total: u32 = followers.values().sum();
        followers.retain(|_, &mut count| count >= MIN_WRITERS);
        if total < MIN_SIGHTINGS || 2 * followers.values().sum::<u32>() < total {
            continue;
        }
        let reads_well = |&(&token, &count): &(&WordId, &u32)| {
            let as_plural = plurals.get(&token).and_then(|plural| followers.get(plural));
            articles.suit(previous, token)
                && as_plural.is_none_or(|&as_plural| as_plural < PLURAL_MAJORITY * count)
                && (token != lexicon.boundary() || may_end[usize::from(previous)])
        };
        pairs.extend(followers.iter().filter(reads_well).map(|(&token, _)| (key, token)));
    }
    FeatureRows::new(pairs)
}

/// By token, whether a sentence may end on it. People end on "white" in "dressed in black and
/// white", but the model would in "holding a brown and white" too. So a word that names no thing
/// may come last only if that is usual for it, as for "it".
fn last_words(lexicon: &Lexicon, captions: &[Vec<WordId>]) -> Vec<bool> {
    let (mut uses, mut endings) = (vec![0; lexicon.tokens()], vec![0; lexicon.tokens()]);
    captions.iter().flatten().for_each(|&word| uses[usize::from(word)] += 1);
    captions.iter().flat_map(|c| c.last()).for_each(|&word| endings[usize::from(word)] += 1);
    let is_thing = things::find(lexicon, captions.iter());
    (0..lexicon.tokens()).map(|word| is_thing[word] || 4 * endings[word] >= uses[word]).collect()
}
