use super::*;
use crate::text::is_among;

#[track_caller]
fn assert_become(is_gendered: bool, cases: &[(&str, &str)]) {
    for (written, spoken) in cases {
        assert_eq!(caption(&Vec::from_iter(written.split(' ')), is_gendered), *spoken);
    }
}

#[test]
fn captions_lose_their_guesses_and_keep_their_grammar() {
    let cases = [
        ("a man riding his bike", "a person riding their bike"),
        ("a woman and a little girl", "a person and a little child"),
        ("a woman with a dog next to her", "a person with a dog next to them"),
        ("a dog with a ball in his mouth", "a dog with a ball in its mouth"),
        ("a dog and a man on his bike", "a dog and a person on their bike"),
        ("a black and white dog looking at himself", "a black and white dog looking at itself"),
        ("a baby elephant and his mother", "a baby elephant and its parent"),
        ("someone with a cat on her lap", "someone with a cat on their lap"),
        ("a baby boy brushing his teeth", "a baby brushing their teeth"),
        ("two female friends", "two friends"),
        ("a male and a female giraffe", "a giraffe"),
        ("a female athlete", "an athlete"),
        ("an adult male in a suit", "an adult in a suit"),
        ("a man smiles as he watches tv", "a person smiles as they watch tv"),
        ("a girl laughs while she is eating", "a child laughs while they are eating"),
        ("a boy runs as he flies a kite", "a child runs as they fly a kite"),
        ("a female holds a racket", "a person holds a racket"),
        ("a male that is surfing", "a person that is surfing"),
        ("a male tennis player", "a tennis player"),
        ("two female skiers", "two skiers"),
        ("a male and female giraffe", "a giraffe"),
        ("a bride cutting her wedding cake", "a person cutting their wedding cake"),
        ("a cowboy in a cowboy hat", "a rider in a cowboy hat"),
        ("a womans hand", "a person's hand"),
        ("a unicorn in a manhole", "a unicorn in a manhole"),
    ];
    assert_become(false, &cases);
}

#[test]
fn people_who_now_have_one_name_are_counted_or_told_apart() {
    let cases = [
        ("a man and a woman on a bench", "two people on a bench"),
        ("a man and woman cutting a cake", "two people cutting a cake"),
        ("the bride and the groom", "the two people"),
        ("a man woman and child", "two people and child"),
        ("men women and children", "people and children"),
        ("a bearded man and a woman", "a bearded person and another person"),
        ("a business man and woman", "a business person and another person"),
        ("a couple of men and a woman", "a couple of people and another person"),
        ("a male and female on a bench", "two people on a bench"),
        ("a young boy and girl eating", "two young children eating"),
        ("a young man and a young woman", "two young people"),
        ("an old man and a young woman", "two people"),
        ("two men and a woman", "three people"),
        ("a girl and two boys and a dog", "three children and a dog"),
        ("a group of men and women", "a group of people"),
        ("a group of men and a woman", "a group of people"),
        ("a man and some women", "several people"),
        ("a man standing next to a woman", "a person standing next to another person"),
        ("a young man with a young lady", "a young person with another young person"),
        ("a man next to two women", "a person next to two other people"),
    ];
    assert_become(false, &cases);
}

#[test]
fn nobody_is_judged_by_their_looks() {
    let cases = [
        ("a large black man on a large black horse", "a man on a large black horse"),
        ("an asian woman eating asian food", "a woman eating asian food"),
        ("a little old lady", "an older lady"),
        ("a little girl and an old truck", "a little girl and an old truck"),
        ("a black and white woman's hat", "a black and white woman's hat"),
        ("a black and white man", "a man"),
        ("a very large man and a very old lady", "a man and an older lady"),
        ("a black tennis player and a white baby", "a tennis player and a baby"),
        ("a brown baby bear", "a brown baby bear"),
        ("a large group of people", "a large group of people"),
    ];
    assert_become(true, &cases);
}

#[test]
fn slips_of_typing_and_preambles_are_not_spoken() {
    let cases = [
        ("an image of a cat", "a cat"),
        ("this is a picture of a airplane", "an airplane"),
        ("a black and white photo of a cat", "a black and white photo of a cat"),
        ("a picture of a man on a wall", "a picture of a man on a wall"),
        ("a baby brushing it's teeth", "a baby brushing their teeth"),
        ("a little girls room", "a little girl's room"),
        ("a picture of", "a picture of"),
        ("an dog in an uniform by a suv", "a dog in a uniform by an suv"),
        ("a hour with a unidentified owl", "an hour with an unidentified owl"),
        ("an lcd and a tv", "an lcd and a tv"),
        ("a cat with it's mouth open", "a cat with its mouth open"),
        ("a street when it's raining", "a street when it's raining"),
        ("a childs toy in a persons hand", "a child's toy in a person's hand"),
        ("a dogs head and two dogs", "a dog's head and two dogs"),
        ("a man s t shirt", "a man's t-shirt"),
    ];
    assert_become(true, &cases);
}

#[test]
fn no_run_of_words_keeps_a_gender_or_a_twin() {
    const GENDERED: &str = "man woman men women boy girl boys girls lady guy male female his her \
        he she him himself bride mans father";
    let others = "a an the and and two young old of with dog is hat person people s";
    let vocabulary = Vec::from_iter(GENDERED.split(' ').chain(others.split(' ')));
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..50_000 {
        let words = Vec::from_iter((0..rng.usize(1..9)).map(|_| *rng.choice(&vocabulary).unwrap()));
        let spoken = caption(&words, false);
        let is_gendered = spoken.split([' ', '\'']).any(|word| is_among(GENDERED, word));
        let twins = ["person and a person ", "person and person ", "the person and the person "];
        let has_twins = twins.iter().any(|twins| format!("{spoken} ").contains(twins));
        assert!(!is_gendered && !has_twins, "{words:?} became {spoken:?}");
        assert!(!spoken.contains("  ") && spoken.trim() == spoken, "{spoken:?}");
    }
}

#[test]
fn nonsense_is_told_from_its_sensible_twin() {
    for (broken, sound) in [
        ("a tv sitting on top of it", "a table with a tv on top of it"),
        ("a crowd standing in front of them", "people with plates in front of them"),
        ("two cats on top of each other", "bags stacked on top of each other"),
        ("a close up of a blue and orange", "an apple and orange"),
        ("a red and yellow flowers in a vase", "a red and yellow sports car"),
        ("a black and white cows", "a black and white bus"),
    ] {
        let judge = |text: &str| makes_sense(&Vec::from_iter(text.split(' ')));
        assert!(!judge(broken) && judge(sound), "{broken} / {sound}");
    }
}

#[test]
fn only_an_unsure_text_is_hedged() {
    assert_eq!([text("élan", true), text("a cat", false)], ["Élan.", "Possibly a cat."]);
}
