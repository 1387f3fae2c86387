//! From a caption to what a listener hears, and when to say that there is nothing to describe.

mod neutral;

pub use neutral::{neutral_caption, neutral_word};

/// Why a picture was not described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is black, or nearly so, all over.
    Dark,
    /// It is one colour all over.
    Blank,
    /// The language model found no sentence that ends.
    NoSentence,
}

impl Reason {
    /// A name that will not change, for programs.
    pub fn code(self) -> &'static str {
        match self {
            Self::Dark => "dark",
            Self::Blank => "blank",
            Self::NoSentence => "no_sentence",
        }
    }

    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::Dark => "Too dark to describe.",
            Self::Blank => "A blank picture.",
            Self::NoSentence => "No description.",
        }
    }
}

/// Recognises a frame with nothing in it, for which the detector would invent a scene.
pub fn emptiness(rgb: &[u8]) -> Option<Reason> {
    // Wide enough for sensor noise and JPEG artefacts. One small bird in a clear sky exceeds it.
    const MAX_SPREAD: u8 = 16;
    const MAX_DARK: u8 = 32;
    let (mut lowest, mut highest) = ([u8::MAX; 3], [u8::MIN; 3]);
    for pixel in rgb.as_chunks::<3>().0 {
        for channel in 0..3 {
            lowest[channel] = lowest[channel].min(pixel[channel]);
            highest[channel] = highest[channel].max(pixel[channel]);
            if highest[channel] - lowest[channel] > MAX_SPREAD && highest[channel] > MAX_DARK {
                return None;
            }
        }
    }
    Some(if highest.iter().all(|&level| level <= MAX_DARK) { Reason::Dark } else { Reason::Blank })
}

/// A caption with a capital and a full stop.
pub fn sentence(caption: &str) -> String {
    let mut letters = caption.chars();
    let capital = letters.next().into_iter().flat_map(char::to_uppercase);
    capital.chain(letters).chain(['.']).collect()
}
