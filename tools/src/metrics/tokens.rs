//! Words as the COCO benchmark counts them, which is not quite as the language model does.

use std::sync::LazyLock;

use regex_lite::Regex;

/// The Penn Treebank's conventions, as far as captions need them: punctuation goes, hyphens and
/// slashes join words, numbers keep their points, and a clitic such as "'s" is a token.
pub fn benchmark_tokens(caption: &str) -> Vec<String> {
    static CLITIC: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b('s|'re|'ve|'ll|'d|'m)\b|(n't)\b"));
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"'(s|re|ve|ll|d|m)\b|\d+([.,:]\d+)+|[^[:punct:]\s]+([-/'.&][^[:punct:]\s]+)*|[&/#$%()]",
        )
    });
    // The patterns know only ASCII's spaces.
    let text = caption.to_lowercase().replace('’', "'").replace(char::is_whitespace, " ");
    TOKEN.find_iter(&CLITIC.replace_all(&text, " $0")).map(|token| token.as_str().into()).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
