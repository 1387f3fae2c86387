//! Deciding when a scene has really changed.
//!
//! Captions of the same scene differ from frame to frame, so they are not what is compared. The
//! detector's probabilities are, and a new scene must be seen twice running.

use edgecap::{Description, Photo, Status, detect::Evidence, format::WordId, text::Lexicon};

const THUMBNAIL_SIDE: u32 = 16;
/// The root mean square change in a thumbnail's levels that noise stays under.
const NOISE: f32 = 3.0;
/// The cosine between two sights' words, from which they are of the same scene.
const SAME_SCENE: f32 = 0.6;

/// What was made of one frame.
pub struct Sight {
    text: String,
    is_declined: bool,
    /// A unit vector.
    words: Vec<f32>,
}

impl Sight {
    pub fn new(description: &Description, lexicon: &Lexicon, evidence: &Evidence) -> Self {
        let weigh = |(word, log_probability): (WordId, &f32)| {
            if lexicon.is_content(word) {
                log_probability.exp() * lexicon.rarity(word)
            } else {
                0.0
            }
        };
        let mut words = Vec::from_iter((0..).zip(&evidence.log_probabilities).map(weigh));
        let length = words.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
        words.iter_mut().for_each(|weight| *weight /= length.max(f32::MIN_POSITIVE));
        let is_declined = matches!(description.status, Status::Declined(_));
        Self { text: description.text.clone(), is_declined, words }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.text == other.text
            || self.words.iter().zip(&other.words).map(|(a, b)| a * b).sum::<f32>() >= SAME_SCENE
    }
}

pub struct Scenes<Report> {
    /// Of the last frame that was worth a look.
    thumbnail: Vec<u8>,
    announced: Option<(Sight, Report)>,
    /// Unlike that, and seen once.
    glimpsed: Option<(Sight, Report)>,
}

impl<Report> Scenes<Report> {
    pub fn new() -> Self {
        Self { thumbnail: Vec::new(), announced: None, glimpsed: None }
    }

    /// Whether a frame could tell anything new. A still camera costs no network.
    pub fn is_worth_a_look(&mut self, photo: &Photo) -> bool {
        let thumbnail = photo.to_rgb(THUMBNAIL_SIDE, THUMBNAIL_SIDE);
        let square = |(&a, &b): (&u8, &u8)| f32::from(a.abs_diff(b)).powi(2);
        let change = thumbnail.iter().zip(&self.thumbnail).map(square).sum::<f32>();
        let is_worth = self.announced.is_none()
            || self.glimpsed.is_some()
            || change > NOISE * NOISE * thumbnail.len() as f32;
        if is_worth {
            self.thumbnail = thumbnail;
        }
        is_worth
    }

    /// The report to announce, if this sight confirms a new scene.
    pub fn observe(&mut self, sight: Sight, report: Report) -> Option<&Report> {
        let glimpsed = self.glimpsed.take();
        // A scene that comes into focus is news. One that slips out of it is not.
        let is_old = |(said, _): &(Sight, _)| {
            said.is_like(&sight) && (sight.is_declined || !said.is_declined)
        };
        if self.announced.as_ref().is_some_and(is_old) {
            None
        } else if glimpsed.is_some_and(|(glimpsed, _)| glimpsed.is_like(&sight)) {
            Some(&self.announced.insert((sight, report)).1)
        } else {
            self.glimpsed = Some((sight, report));
            None
        }
    }

    /// The report for a stream that ended before it had shown anything twice.
    pub fn finish(self) -> Option<Report> {
        self.glimpsed.filter(|_| self.announced.is_none()).map(|(_, report)| report)
    }
}
