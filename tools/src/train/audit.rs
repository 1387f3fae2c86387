//! Judging, from captions alone, whether a sentence names something that is not in its photo.

use edgecap::text::Lexicon;
use edgecap_format::WordId;

use super::{calibration::usual_caption_count, corpus::HeldOut, things};

/// A thing that people miss one time in nine is then as likely to be absent as overlooked.
const STRICTNESS: i32 = 6;

/// Knows how much it means that a photo's captions all leave a word out. That nobody said "wall"
/// means little, and that nobody said "giraffe" much. Only things count: people differ too much
/// over actions, counts and colours.
pub struct Auditor<'a> {
    lexicon: &'a Lexicon,
    /// By word: the chance that it is absent, given that no caption backs it.
    suspicions: Vec<f32>,
}

impl<'a> Auditor<'a> {
    /// A word that one person used is there. So count how often all the others missed it. With one
    /// caption for each photo nobody can be seen to miss anything, and every omission counts.
    pub fn new(lexicon: &'a Lexicon, photos: &[HeldOut]) -> Self {
        let enough = usual_caption_count(photos).max(2);
        let (mut misses, mut uses) = (vec![0.0; lexicon.tokens()], vec![1.0; lexicon.tokens()]);
        for (_, captions) in photos.iter().filter(|(_, captions)| captions.len() >= enough) {
            for &word in captions.iter().flatten().filter(|&&word| lexicon.is_content(word)) {
                let backers = captions.iter().filter(|caption| backs(lexicon, caption, word));
                misses[usize::from(word)] += f32::from(backers.count() == 1);
                uses[usize::from(word)] += 1.0;
            }
        }
        let is_thing = things::find(lexicon, photos.iter().flat_map(|(_, captions)| captions));
        let suspicion = |token: usize| {
            f32::from(is_thing[token]) * (1.0 - misses[token] / uses[token]).powi(STRICTNESS)
        };
        Self { lexicon, suspicions: (0..lexicon.tokens()).map(suspicion).collect() }
    }

    /// The chance that a word names something absent, given that no caption backs it.
    pub fn suspicion(&self, word: WordId) -> f32 {
        self.suspicions[usize::from(word)]
    }

    /// The chance that a sentence names something absent from the photo with these references.
    pub fn invention(&self, words: &[WordId], references: &[Vec<WordId>]) -> f32 {
        let is_backed = |word| references.iter().any(|caption| backs(self.lexicon, caption, word));
        let things = words.iter().copied().filter(|&word| self.suspicion(word) > 0.0);
        // A wall may go unsaid beside a giraffe, but not in a photo of nothing else.
        if things.clone().next().is_some() && !things.clone().any(is_backed) {
            return 1.0;
        }
        let doubtful = things.filter(|&word| !is_backed(word));
        1.0 - doubtful.map(|word| 1.0 - self.suspicion(word)).product::<f32>()
    }

    /// What a sentence loses for that, in CIDEr. One reference would make nearly every word costly.
    pub fn charge(&self, caution: f32, words: &[WordId], references: &[Vec<WordId>]) -> f64 {
        if references.len() > 1 {
            (caution * self.invention(words, references)).into()
        } else {
            0.0
        }
    }
}

fn backs(lexicon: &Lexicon, caption: &[WordId], word: WordId) -> bool {
    lexicon.synonyms(word).iter().any(|synonym| caption.contains(synonym))
}
