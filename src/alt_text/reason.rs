//! Telling a photo from a picture for which the detector would invent a scene.

use edgecap_format::KINDS;

/// Why a picture was not described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is one colour, or nearly so.
    Blank,
    /// It is black, or nearly so.
    Dark,
    /// It is lost in glare or haze.
    WashedOut,
    /// It is badly out of focus, or shaken.
    Blurred,
    /// It is a screenshot or a page, or a photo of little else.
    ScreenOrText,
    /// It is a chart or a diagram.
    Chart,
    /// It is an icon, a logo or an abstract design.
    Icon,
    /// The language model found no sentence that ends, makes sense and is short enough.
    NoSentence,
}

impl Reason {
    /// The kinds of picture that a pack's network tells apart, in its order. `None` is a photo.
    pub const OF_KINDS: [Option<Self>; KINDS] = [
        None,
        Some(Self::Blank),
        Some(Self::Dark),
        Some(Self::WashedOut),
        Some(Self::Blurred),
        Some(Self::ScreenOrText),
        Some(Self::Chart),
        Some(Self::Icon),
    ];

    /// A name that will not change, for programs.
    pub fn code(self) -> &'static str {
        self.code_and_text().0
    }

    pub(crate) fn text(self) -> &'static str {
        self.code_and_text().1
    }

    fn code_and_text(self) -> (&'static str, &'static str) {
        match self {
            Self::Blank => ("blank", "A blank picture."),
            Self::Dark => ("dark", "Too dark to describe."),
            Self::WashedOut => ("washed_out", "Too washed out to describe."),
            Self::Blurred => ("blurred", "Too blurred to describe."),
            Self::ScreenOrText => ("screen_or_text", "A screenshot or a page of text."),
            Self::Chart => ("chart", "A chart or a diagram."),
            Self::Icon => ("icon", "An icon, a logo or a graphic."),
            Self::NoSentence => ("no_sentence", "No description."),
        }
    }
}

/// A trainer sets how strict a pack is by moving the logit of a photo.
const MIN_PHOTO_CHANCE: f32 = 0.5;

/// Whether a picture is a photo that can be described.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// The chance that it is.
    pub photo_chance: f32,
    /// The likeliest other kind, if that chance is too low.
    pub reason: Option<Reason>,
}

impl Verdict {
    /// From a picture's pixels, and from its logit for each kind where the pack gives those.
    pub fn new(rgb: &[u8], logits: &[f32]) -> Self {
        if let Some(reason) = emptiness(rgb) {
            return Self { photo_chance: 0.0, reason: Some(reason) };
        }
        let [photo, others @ ..] = logits else { return Self { photo_chance: 1.0, reason: None } };
        let photo_chance = 1.0 / logits.iter().map(|logit| (logit - photo).exp()).sum::<f32>();
        let likeliest = others.iter().zip(&Reason::OF_KINDS[1..]).max_by(|a, b| a.0.total_cmp(b.0));
        let reason =
            likeliest.and_then(|(_, &reason)| reason).filter(|_| photo_chance < MIN_PHOTO_CHANCE);
        Self { photo_chance, reason }
    }
}

/// Recognises a frame with nothing in it, which takes no training.
fn emptiness(rgb: &[u8]) -> Option<Reason> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubts_add_up_against_a_photo_that_is_the_likeliest_single_kind() {
        let judge =
            |chances: [f32; KINDS]| Verdict::new(&[0, 0, 0, 99, 99, 99], &chances.map(f32::ln));
        let split = judge([0.4, 0.0, 0.0, 0.25, 0.35, 0.0, 0.0, 0.0]);
        assert!((split.photo_chance - 0.4).abs() < 1e-6 && split.reason == Some(Reason::Blurred));
        assert_eq!(judge([0.51, 0.0, 0.0, 0.0, 0.49, 0.0, 0.0, 0.0]).reason, None);
        assert!(judge([0.49, 0.0, 0.0, 0.0, 0.51, 0.0, 0.0, 0.0]).reason.is_some());
    }
}
