//! Wording that does not guess anyone's gender.

/// The neutral form of a word: itself, unless it names a gender. It is empty for an adjective that
/// says nothing else.
pub fn neutral_word(word: &str) -> &str {
    match word {
        "man" | "woman" | "guy" | "lady" | "gentleman" | "businessman" | "bride" | "groom" => {
            "person"
        }
        "men" | "women" | "guys" | "ladies" | "gentlemen" | "males" | "females" => "people",
        "man's" | "woman's" | "mans" | "womans" => "person's",
        "men's" | "women's" | "mens" | "womens" => "people's",
        "boy" | "girl" | "son" | "daughter" => "child",
        "boys" | "girls" => "children",
        "boy's" | "girl's" => "child's",
        "mother" | "father" | "mom" | "dad" => "parent",
        "policeman" => "officer",
        "he" | "she" => "they",
        "his" | "her" => "their",
        "him" => "them",
        "himself" | "herself" => "themselves",
        "male" | "female" => "",
        _ => word,
    }
}

/// Rewrites a caption in neutral words, and mends the grammar around them.
pub fn neutral_caption(caption: &str) -> String {
    let original: Vec<&str> = caption.split(' ').collect();
    let mut words: Vec<&str> = Vec::new();
    for (index, &word) in original.iter().enumerate() {
        let previous = index.checked_sub(1).map(|before| original[before]);
        let following = &original[index + 1..];
        let neutral = match (previous, word) {
            (_, "her") if following.first().is_none_or(|next| is_link(next)) => "them",
            (_, "male" | "female") if is_noun_before(following) => "person",
            // "A male and female giraffe" loses all three words.
            (Some("male" | "female"), "and") if is_adjective_pair(&original[index..]) => "",
            (Some("he" | "she"), verb) => plural_verb(verb),
            _ => neutral_word(word),
        };
        if !neutral.is_empty() {
            words.push(neutral);
            merge_twins(&mut words);
        }
    }
    // Rewriting may have changed the sound after an article.
    for index in 1..words.len() {
        let is_new = !original.windows(2).any(|pair| pair == &words[index - 1..=index]);
        if is_new && matches!(words[index - 1], "a" | "an") {
            let is_vowel = words[index].starts_with(['a', 'e', 'i', 'o', 'u']);
            words[index - 1] = if is_vowel { "an" } else { "a" };
        }
    }
    words.join(" ")
}

fn is_link(word: &str) -> bool {
    const LINKS: &str =
        "a an the and or is has that who as while in on at with to of by for from near next";
    LINKS.split(' ').any(|link| link == word)
}

/// Whether "male" or "female" is a noun, as in "a male holds", when these words follow it.
fn is_noun_before(following: &[&str]) -> bool {
    let Some(next) = following.first() else { return true };
    let is_verb = ["ing", "ed", "s"].iter().any(|ending| next.ends_with(ending))
        && *next != "tennis"
        && !next.ends_with("ers");
    (is_link(next) || is_verb) && !is_adjective_pair(following)
}

fn is_adjective_pair(following: &[&str]) -> bool {
    matches!(following, ["and", "male" | "female", rest @ ..] if !is_noun_before(rest))
}

/// "holds" becomes "hold", and "watches" "watch".
fn plural_verb(verb: &str) -> &str {
    let takes_es = |stem: &&str| ["ch", "sh", "ss", "x", "o"].iter().any(|end| stem.ends_with(end));
    match verb {
        "is" => "are",
        "has" => "have",
        "was" => "were",
        "carries" => "carry",
        "flies" => "fly",
        "tries" => "try",
        _ => verb.strip_suffix("es").filter(takes_es).or(verb.strip_suffix('s')).unwrap_or(verb),
    }
}

/// Mends the last words where two different ones have become the same.
fn merge_twins(words: &mut Vec<&str>) {
    let (replaced, replacement): (usize, &[&str]) = match words[..] {
        [.., "a", "person", "and", "a", "person"] => (5, &["two", "people"]),
        [.., "a", "person", "and", "person"] => (4, &["two", "people"]),
        [.., "a", "child", "and", "a", "child"] => (5, &["two", "children"]),
        [.., "a", "child", "and", "child"] => (4, &["two", "children"]),
        [.., "people", "and", "people"] => (3, &["people"]),
        [.., "children", "and", "children"] => (3, &["children"]),
        [.., "person", "and", "person"] => (1, &["another", "person"]),
        [.., "child", "and", "child"] => (1, &["another", "child"]),
        [ref before @ .., "a", "person"] if before.contains(&"person") => {
            (2, &["another", "person"])
        }
        [ref before @ .., "a", "child"] if before.contains(&"child") => (2, &["another", "child"]),
        _ => return,
    };
    words.truncate(words.len() - replaced);
    words.extend(replacement);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captions_lose_their_guesses_and_keep_their_grammar() {
        for (gendered, neutral) in [
            ("a man riding his bike", "a person riding their bike"),
            ("a man and a woman on a bench", "two people on a bench"),
            ("a man and woman cutting a cake", "two people cutting a cake"),
            ("a young boy and girl eating", "a young child and another child eating"),
            ("a group of men and women", "a group of people"),
            ("a man standing next to a woman", "a person standing next to another person"),
            ("a woman and a little girl", "a person and a little child"),
            ("a woman with a dog next to her", "a person with a dog next to them"),
            ("a female athlete", "an athlete"),
            ("an adult male in a suit", "an adult person in a suit"),
            ("a man smiles as he watches tv", "a person smiles as they watch tv"),
            ("a girl laughs while she is eating", "a child laughs while they are eating"),
            ("a female holds a racket", "a person holds a racket"),
            ("a male that is surfing", "a person that is surfing"),
            ("a male tennis player", "a tennis player"),
            ("two female skiers", "two skiers"),
            ("a male and female giraffe", "a giraffe"),
            ("a male and female on a bench", "two people on a bench"),
            ("a bride cutting her wedding cake", "a person cutting their wedding cake"),
            ("a boy runs as he flies a kite", "a child runs as they fly a kite"),
            ("a unicorn in a manhole", "a unicorn in a manhole"),
        ] {
            assert_eq!(neutral_caption(gendered), neutral);
        }
    }
}
