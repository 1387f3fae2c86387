//! The paper's measures of captions and of detected words.

mod bleu;
mod cider;
mod rouge;
mod tokens;
pub mod words;

pub use cider::Cider;
use serde::Serialize;
pub use tokens::benchmark_tokens;

/// BLEU and CIDEr look at runs of up to this many words.
const MAX_ORDER: usize = 4;

/// The COCO benchmark's scores for a set of captions, as pycocoevalcap computes them.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CaptionScores {
    /// BLEU-1 to BLEU-4.
    pub bleu: [f64; MAX_ORDER],
    /// ROUGE-L.
    pub rouge_l: f64,
    /// CIDEr-D.
    pub cider: f64,
}

/// Each photo's references, cut into the benchmark's tokens.
pub fn tokenize_references<'a>(
    photos: impl Iterator<Item = &'a [String]>,
) -> Vec<Vec<Vec<String>>> {
    photos.map(|texts| texts.iter().map(|text| benchmark_tokens(text)).collect()).collect()
}

impl CaptionScores {
    /// Scores one caption for each photo. Every photo has a reference.
    pub fn measure(captions: &[String], references: &[Vec<Vec<String>>]) -> Self {
        let captions: Vec<_> = captions.iter().map(|text| benchmark_tokens(text)).collect();
        let cider = Cider::new(references);
        let mean = |score: &dyn Fn(usize) -> f64| {
            (0..captions.len()).map(score).sum::<f64>() / captions.len() as f64
        };
        Self {
            bleu: bleu::corpus_bleu(&captions, references),
            rouge_l: mean(&|photo| rouge::rouge_l(&captions[photo], &references[photo])),
            cider: mean(&|photo| cider.score(photo, &captions[photo])),
        }
    }
}
