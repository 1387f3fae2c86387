//! The language model's features, defined once for training and for search.

use edgecap_format::WordId;

use super::{Prefix, Signal};
use crate::{detect::Evidence, text::Lexicon};

/// A kind of context. The numbers are stored in packs.
///
/// The paper gives each n-gram one weight for when its last word is a remaining detection (N-gram+)
/// and one for when it is not (N-gram−). Here N-gram− always counts, and N-gram+ holds the
/// difference. That is the same model, but a rare N-gram+ starts from what N-gram− has learnt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Template {
    /// The paper's N-gram−: up to three previous words.
    NgramMinus = 1,
    /// The paper's N-gram+. With no previous words, its shared weight is the paper's Attribute.
    NgramPlus = 2,
    /// The paper's Score.
    Score = 3,
    /// How many detections remain. With none, this is the paper's End.
    End = 4,
    /// How many words there are so far.
    Length = 5,
    /// The detector's view of every word, detected or not.
    Lift = 6,
    /// How far to trust that view after one or two given words.
    LiftAfter = 7,
    /// Saying something twice, after no given word or one.
    Repeat = 8,
    /// One of the likeliest detections.
    Topic = 9,
    /// One of the likeliest remaining detections, and one or two previous words.
    Goal = 10,
    /// The last content word before the previous word, and the previous word.
    Skip = 11,
    /// The first content word, and one or two previous words.
    Subject = 12,
    /// The last two function words before the previous word, and the previous word.
    Skeleton = 13,
    /// The first word, and one or two previous words. It keeps "a dog" from "each other".
    Opening = 14,
    /// Ending after one or two given words.
    EndAfter = 15,
    /// The function word that opened the phrase. It keeps "a" from "a hot dogs".
    Phrase = 16,
    /// Any earlier word, and the previous word. "Next to it" needs a "with" before it.
    Trigger = 17,
    /// All function words so far, and where content words stand between them.
    Outline = 18,
}

/// Which weights training gives a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One for each word that was seen after it.
    EachWord,
    /// The same, for function words and for ending alone.
    FunctionWords,
    /// One that all words share.
    Shared,
    /// Both of those.
    EachWordAndShared,
    /// One for ending the sentence.
    Ending,
}

impl Template {
    /// What its weights are multiplied by.
    pub fn signal(self) -> Signal {
        match self {
            Self::NgramPlus => Signal::Remaining,
            Self::Score => Signal::Score,
            Self::Lift | Self::LiftAfter => Signal::Lift,
            Self::Repeat => Signal::Said,
            _ => Signal::Always,
        }
    }

    /// Which weights it gets.
    pub fn scope(self) -> Scope {
        match self {
            Self::NgramPlus | Self::Lift | Self::Repeat => Scope::EachWordAndShared,
            Self::Score | Self::LiftAfter => Scope::Shared,
            Self::End | Self::Length | Self::EndAfter => Scope::Ending,
            Self::Trigger | Self::Outline => Scope::FunctionWords,
            _ => Scope::EachWord,
        }
    }
}

/// Something that is true of the photo and the prefix, and that has a row of weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// Its kind.
    pub template: Template,
    /// Its key in the pack's [`FeatureRows`](edgecap_format::FeatureRows).
    pub key: u64,
}

const TOPICS: usize = 4;
const GOALS: usize = 3;

impl Context {
    fn new(template: Template, fields: &[u16]) -> Self {
        let packed = fields.iter().fold(0, |packed, &field| packed << 16 | u64::from(field));
        Self { template, key: (template as u64) << 56 | (fields.len() as u64) << 48 | packed }
    }

    /// The last one, two and three words, as contexts of [`Template::NgramMinus`].
    pub fn histories(lexicon: &Lexicon, prefix: &Prefix) -> [Self; 3] {
        let history = prefix.history(lexicon);
        [1, 2, 3].map(|count| Self::new(Template::NgramMinus, &history[3 - count..]))
    }

    /// Shows `visit` the contexts that hold throughout a photo's sentences.
    pub fn of_photo(evidence: &Evidence, mut visit: impl FnMut(Self)) {
        visit(Self::new(Template::NgramMinus, &[]));
        visit(Self::new(Template::Lift, &[]));
        for &topic in evidence.detections.iter().take(TOPICS) {
            visit(Self::new(Template::Topic, &[topic]));
        }
    }

    /// Shows `visit` the other contexts that hold after a prefix.
    pub fn of_prefix(
        lexicon: &Lexicon,
        evidence: &Evidence,
        prefix: &Prefix,
        mut visit: impl FnMut(Self),
    ) {
        Self::histories(lexicon, prefix).into_iter().for_each(&mut visit);
        let mut visit = |template, fields: &[u16]| visit(Self::new(template, fields));
        let (words, history) = (prefix.words(), prefix.history(lexicon));
        let ([_, second_last, previous], last) = (history, |count: usize| &history[3 - count..]);

        (0..=3).for_each(|count| visit(Template::NgramPlus, last(count)));
        visit(Template::Score, &[]);
        visit(Template::End, &[(evidence.detections.len() - prefix.coverage()) as u16]);

        visit(Template::Length, &[words.len() as u16]);
        (1..=2).for_each(|count| visit(Template::LiftAfter, last(count)));
        (1..=2).for_each(|count| visit(Template::EndAfter, last(count)));
        (0..=1).for_each(|count| visit(Template::Repeat, last(count)));
        for goal in prefix.remaining(evidence).take(GOALS) {
            visit(Template::Goal, &[goal, previous]);
            visit(Template::Goal, &[goal, second_last, previous]);
        }
        let earlier = &words[..words.len().saturating_sub(1)];
        let mut content = earlier.iter().copied().filter(|&word| lexicon.is_content(word));
        if let Some(latest) = content.next_back() {
            visit(Template::Skip, &[latest, previous]);
        }
        if let Some(first) = content.next() {
            visit(Template::Subject, &[first, previous]);
            visit(Template::Subject, &[first, second_last, previous]);
        }
        let mut links = earlier.iter().copied().filter(|&word| !lexicon.is_content(word)).rev();
        if let (Some(latest), Some(before)) = (links.next(), links.next()) {
            visit(Template::Skeleton, &[before, latest, previous]);
        }
        if let [first, _, _, _, ..] = *words {
            visit(Template::Opening, &[first, previous]);
            visit(Template::Opening, &[first, second_last, previous]);
        }
        if let Some(opener) = words.iter().rposition(|&word| !lexicon.is_content(word))
            && opener + 1 < words.len()
        {
            visit(Template::Phrase, &[words[opener], (words.len() - opener - 1).min(3) as u16]);
        }
        let distant = &words[..words.len().saturating_sub(2)];
        for (index, &word) in distant.iter().enumerate() {
            if !distant[..index].contains(&word) {
                visit(Template::Trigger, &[word, previous]);
            }
        }
        visit(Template::Outline, &outline(lexicon, words));
    }
}

/// A hash of the function words, in which each run of content words counts as one boundary token.
fn outline(lexicon: &Lexicon, words: &[WordId]) -> [u16; 2] {
    let runs = words.chunk_by(|&a, &b| lexicon.is_content(a) && lexicon.is_content(b));
    let tokens =
        runs.map(|run| if lexicon.is_content(run[0]) { lexicon.boundary() } else { run[0] });
    let hash = tokens.fold(0_u32, |hash, token| {
        hash.wrapping_add(u32::from(token) + 1).wrapping_mul(0x9e37_79b1)
    });
    [(hash >> 16) as u16, hash as u16]
}
