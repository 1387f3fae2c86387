//! Choosing the words.

use edgecap::text::is_among;
use edgecap_format::{Vocabulary, WordId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliases;
use crate::captions::Caption;

/// The paper's fifteen closed-class words, and the others that captions commonly use.
const FUNCTION_WORDS: &str = "a an the some this that these those each other another it its it's \
    he she they them his her their him there who which what and or but as while of on in with to \
    at by for from into onto near next over under above below behind beside between through across \
    along around against up down out off is are was were be been being has have having";

/// Words that insult a person, or that guess at their origin, faith or health.
const WITHHELD: &str = "fat obese overweight chubby skinny ugly creepy weird crazy stupid dumb \
    idiot nerd nerdy geek drunk homeless bum hobo thug retarded crippled handicapped disabled \
    midget dwarf sexy slut whore bitch hooker scantily busty gay lesbian queer transvestite asian \
    asians oriental african caucasian hispanic latino latina arab ethnic gypsy negro muslim jewish \
    hindu amish";

/// A word that is rarer than this has too few examples to be learnt.
const MIN_CAPTIONS: usize = 3;

/// Function words, and any withheld ones that another's detector has brought.
pub fn never_detected(words: &[String]) -> Vec<WordId> {
    let is_listed = |word| is_among(FUNCTION_WORDS, word) || is_among(WITHHELD, word);
    (0..).zip(words).filter(|(_, word)| is_listed(word)).map(|(id, _)| id).collect()
}

/// The `given` words, and then the commonest others of the captions, commonest first.
pub fn build<'a>(
    photos: impl Iterator<Item = &'a [Caption]> + Clone,
    given: &[String],
    detectable: usize,
    size: usize,
) -> Vocabulary {
    let mut counts = FxHashMap::<&str, usize>::default();
    for caption in photos.clone().flatten() {
        for word in caption.iter().collect::<FxHashSet<_>>() {
            *counts.entry(word).or_default() += 1;
        }
    }
    let given =
        Vec::from_iter(given.iter().map(|word| (&**word, counts.remove(&**word).unwrap_or(1))));
    counts.retain(|word, _| !is_among(WITHHELD, word));
    let mut counts: Vec<_> = counts.into_iter().filter(|&(_, n)| n >= MIN_CAPTIONS).collect();
    counts.sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
    counts.splice(..0, given);
    counts.truncate(size.max(detectable));

    let captions = photos.clone().flatten().count() as f32;
    let words = Vec::from_iter(counts.iter().map(|&(word, _)| word.into()));
    let mut vocabulary = Vocabulary {
        function_words: never_detected(&words),
        words,
        aliases: Vec::new(),
        agreements: Vec::new().into(),
        log_priors: counts
            .iter()
            .take(detectable)
            .map(|&(_, n)| (n as f32 / captions).ln())
            .collect(),
    };
    let encoder = Encoder::new(&vocabulary);
    let encoded: Vec<_> = photos.map(|captions| encoder.encode_all(captions)).collect();
    vocabulary.aliases = aliases::find(&vocabulary, &encoded);
    vocabulary.agreements = agreements(vocabulary.detectable(), &encoded).into();
    vocabulary
}

/// For each of the first `words`, the share of a photo's other captions that use it when one does.
fn agreements(words: usize, photos: &[Vec<Vec<WordId>>]) -> Vec<f32> {
    // One disagreement to start with gives 0 where photos have only one caption each.
    let (mut agreeing, mut pairs) = (vec![0; words], vec![1; words]);
    for captions in photos {
        let used: FxHashSet<_> =
            captions.iter().flatten().filter(|&&w| usize::from(w) < words).collect();
        for &word in used {
            let users = captions.iter().filter(|caption| caption.contains(&word)).count();
            agreeing[usize::from(word)] += users * (users - 1);
            pairs[usize::from(word)] += users * (captions.len() - 1);
        }
    }
    agreeing
        .into_iter()
        .zip(pairs)
        .map(|(agreeing, pairs)| agreeing as f32 / pairs as f32)
        .collect()
}

/// From words to their ids.
pub struct Encoder {
    ids: FxHashMap<String, WordId>,
    unknown: WordId,
}

impl Encoder {
    /// Indexes a vocabulary.
    pub fn new(vocabulary: &Vocabulary) -> Self {
        // Another's detector may know a withheld word, which the language model must not learn.
        let allowed = (0..).zip(&vocabulary.words).filter(|(_, word)| !is_among(WITHHELD, word));
        let ids = allowed.map(|(id, word)| (word.clone(), id)).collect();
        Self { ids, unknown: vocabulary.unknown() }
    }

    /// A caption's ids, with the unknown token for words that the vocabulary lacks.
    pub fn encode(&self, caption: &[String]) -> Vec<WordId> {
        caption.iter().map(|word| self.ids.get(word).copied().unwrap_or(self.unknown)).collect()
    }

    /// The ids of each caption.
    pub fn encode_all(&self, captions: &[Caption]) -> Vec<Vec<WordId>> {
        captions.iter().map(|caption| self.encode(caption)).collect()
    }
}
