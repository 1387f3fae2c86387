//! Wording that does not guess anyone's gender.

use super::{
    classes::{is_about_a_person, is_animal, is_link, is_person},
    twins,
};

/// The neutral form of a word: itself, unless it names a gender. It is empty for an adjective that
/// says nothing else.
pub fn neutral_word(word: &str) -> &str {
    match word {
        "man" | "woman" | "guy" | "lady" | "gentleman" | "businessman" | "businesswoman"
        | "bride" | "groom" | "dude" => "person",
        "men" | "women" | "guys" | "ladies" | "gentlemen" | "businessmen" | "businesswomen"
        | "males" | "females" => "people",
        "man's" | "woman's" | "mans" | "womans" | "lady's" => "person's",
        "men's" | "women's" | "mens" | "womens" => "people's",
        "boy" | "girl" | "son" | "daughter" | "schoolboy" | "schoolgirl" => "child",
        "boys" | "girls" | "sons" | "daughters" => "children",
        "boy's" | "girl's" => "child's",
        "mother" | "father" | "mom" | "mum" | "dad" => "parent",
        "grandmother" | "grandfather" | "grandma" | "grandpa" => "grandparent",
        "brother" | "sister" => "sibling",
        "brothers" | "sisters" => "siblings",
        "husband" | "wife" | "boyfriend" | "girlfriend" => "partner",
        "policeman" | "policewoman" => "officer",
        "policemen" => "officers",
        "fireman" => "firefighter",
        "firemen" => "firefighters",
        "fisherman" => "fisher",
        "fishermen" => "fishers",
        "waiter" | "waitress" => "server",
        "actress" => "actor",
        "cowboy" | "cowgirl" => "rider",
        "cowboys" => "riders",
        "he" | "she" => "they",
        "his" | "her" => "their",
        "hers" => "theirs",
        "him" => "them",
        "himself" | "herself" => "themselves",
        "male" | "female" => "",
        _ => word,
    }
}

/// Rewrites a caption in neutral words, and mends the grammar around them.
pub fn rewrite<'a>(original: &[&'a str]) -> Vec<&'a str> {
    let mut words: Vec<&str> = Vec::new();
    for (index, &word) in original.iter().enumerate() {
        let (before, following) = (&original[..index], &original[index + 1..]);
        let is_object = following.first().is_none_or(|next| is_link(next) || is_participle(next));
        let is_of_an_animal = is_about_a_person(before) == Some(false)
            && !before.iter().skip_while(|word| !is_animal(word)).any(|word| is_person(word));
        let neutral = match (before, word) {
            (_, "him" | "her") if is_object && is_of_an_animal => "it",
            (_, "her") if is_object => "them",
            (_, "his" | "her") if is_of_an_animal => "its",
            (_, "himself" | "herself") if is_of_an_animal => "itself",
            (_, "cowboy") if matches!(following, ["hat" | "hats" | "boots", ..]) => word,
            ([.., "baby" | "toddler"], "boy" | "girl") | ([.., "adult"], "male" | "female") => "",
            (_, "male" | "female") if is_noun_before(following) => "person",
            // "A male and a female giraffe" loses all four words.
            ([.., "male" | "female"], "and") if is_adjective_pair(&original[index..]) => "",
            ([.., "male" | "female", "and"], "a") if is_adjective_pair(&original[index - 1..]) => {
                ""
            }
            ([.., "he" | "she"], verb) if neutral_word(verb) == verb => plural_verb(verb),
            _ => neutral_word(word),
        };
        if !neutral.is_empty() {
            words.push(neutral);
            if following.first() != Some(&"'s") {
                twins::mend(&mut words);
            }
        }
    }
    words
}

/// Of the verbs that follow a pronoun. Others, such as "wedding", more often start a noun phrase.
fn is_participle(word: &str) -> bool {
    matches!(word, "looking" | "holding" | "standing" | "sitting" | "watching" | "smiling")
}

/// Whether "male" or "female" is a noun, as in "a male holds", when these words follow it.
fn is_noun_before(following: &[&str]) -> bool {
    let Some(next) = following.first() else { return true };
    let is_verb = ["ing", "ed", "s"].iter().any(|ending| next.ends_with(ending))
        && !["ss", "is", "ers"].iter().any(|ending| next.ends_with(ending))
        && !is_person(next)
        && !is_animal(next);
    (is_link(next) || is_verb) && !is_adjective_pair(following)
}

fn is_adjective_pair(following: &[&str]) -> bool {
    match following {
        ["and", "male" | "female", rest @ ..] | ["and", "a", "male" | "female", rest @ ..] => {
            !is_noun_before(rest)
        }
        _ => false,
    }
}

/// "holds" becomes "hold", and "watches" "watch".
fn plural_verb(verb: &str) -> &str {
    let takes_es = |stem: &&str| ["ch", "sh", "ss", "x", "o"].iter().any(|end| stem.ends_with(end));
    match verb {
        "is" => "are",
        "'s" => "'re",
        "has" => "have",
        "was" => "were",
        "carries" => "carry",
        "flies" => "fly",
        "tries" => "try",
        _ => verb.strip_suffix("es").filter(takes_es).unwrap_or(verb.trim_suffix('s')),
    }
}
