//! What a sentence is worth to a listener: its CIDEr, less a charge for naming what is not there.

use edgecap::text::Lexicon;
use edgecap_format::WordId;

/// The usual charge, in CIDEr. More makes sentences say less, and hardly makes them truer.
pub const CAUTION: f32 = 2.0;

/// How many of a sentence's content words no reference backs, even by a synonym. Each counts by its
/// agreement squared: that nobody said "large" means little, and that nobody said "giraffe" much.
pub fn invented(lexicon: &Lexicon, words: &[WordId], references: &[Vec<WordId>]) -> f64 {
    let is_backed =
        |word| lexicon.used_up_by(word).any(|alias| references.iter().any(|r| r.contains(&alias)));
    let unbacked = words.iter().filter(|&&word| lexicon.is_content(word) && !is_backed(word));
    unbacked.map(|&word| f64::from(lexicon.agreement(word)).powi(2)).sum()
}
