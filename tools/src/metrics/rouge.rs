//! ROUGE-L: an F-measure of the longest common subsequence.

/// How much more recall counts than precision.
const BETA: f64 = 1.2;

/// Precision and recall each take their best reference.
pub fn rouge_l(caption: &[String], references: &[Vec<String>]) -> f64 {
    let (mut precision, mut recall) = (0.0, 0.0);
    for reference in references {
        let common = longest_common_subsequence(caption, reference) as f64;
        precision = f64::max(precision, common / caption.len().max(1) as f64);
        recall = f64::max(recall, common / reference.len().max(1) as f64);
    }
    let weight = BETA * BETA;
    (1.0 + weight) * precision * recall / (recall + weight * precision).max(f64::MIN_POSITIVE)
}

fn longest_common_subsequence(a: &[String], b: &[String]) -> usize {
    let mut row = vec![0; b.len() + 1];
    for word in a {
        let mut diagonal = 0;
        for (index, other) in b.iter().enumerate() {
            let best = if word == other { diagonal + 1 } else { row[index].max(row[index + 1]) };
            diagonal = std::mem::replace(&mut row[index + 1], best);
        }
    }
    row[b.len()]
}
