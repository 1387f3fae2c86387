//! BLEU: the share of n-grams that a reference has too, with a penalty for brevity.

use super::MAX_ORDER;

/// BLEU-1 to BLEU-4. Counts are summed over the photos before any ratio is taken.
pub fn corpus_bleu(captions: &[Vec<String>], references: &[Vec<Vec<String>>]) -> [f64; MAX_ORDER] {
    let (mut matched, mut offered) = ([0.0; MAX_ORDER], [0.0; MAX_ORDER]);
    let mut reference_words = 0;
    for (caption, references) in captions.iter().zip(references) {
        let closest =
            references.iter().map(Vec::len).min_by_key(|&n| (n.abs_diff(caption.len()), n));
        reference_words += closest.unwrap_or(0);
        for order in 1..=MAX_ORDER {
            for (start, ngram) in caption.windows(order).enumerate() {
                let count = |words: &[String]| words.windows(order).filter(|&n| n == ngram).count();
                // An n-gram's kth use counts only if one reference uses it k times.
                let use_number = count(&caption[..start + order]);
                let is_matched = references.iter().any(|words| count(words) >= use_number);
                matched[order - 1] += f64::from(is_matched);
                offered[order - 1] += 1.0;
            }
        }
    }
    let brevity = (1.0 - reference_words as f64 / offered[0]).min(0.0).exp();
    std::array::from_fn(|last| {
        let product: f64 = (0..=last).map(|n| matched[n] / f64::max(offered[n], 1.0)).product();
        brevity * product.powf(1.0 / (last + 1) as f64)
    })
}
