//! The trainer's Rust stages, each against brute force or a known truth. They need no Python.

use edgecap::{
    detect::{Evidence, absence, precision},
    format::{FeatureRows, Search},
    generate::{BeamSearch, Context, Predictor, Prefix},
    rerank::{Assessor, FEATURES, Weights},
    text::{Lexicon, tokenize},
};
use edgecap_tools::captions::Caption;
use edgecap_tools::train::{
    SEARCH,
    audit::Auditor,
    calibration, confidence,
    corpus::{self, HeldOut},
    followers,
    mert::{self, List},
    nce, risk,
    vocabulary::{self, Encoder},
};
use fastrand::Rng;

const ANIMALS: [[&str; 2]; 4] =
    [["dog", "puppy"], ["cat", "kitten"], ["cow", "bull"], ["bird", "crow"]];
const PLACES: [&str; 3] = ["field", "beach", "road"];

/// Photos of one animal in one place. Three writers in four use the animal's first name.
fn made_up_captions(count: usize, rng: &mut Rng) -> Vec<Vec<Caption>> {
    let photo = |index: usize| {
        let (names, place) = (ANIMALS[index % 4], PLACES[index / 4 % 3]);
        let mut caption =
            || tokenize(&format!("a {} on the {place}", names[usize::from(rng.u8(..4) == 0)]));
        vec![caption(), caption(), caption()]
    };
    (0..count).map(photo).collect()
}

fn noisy_logits(lexicon: &Lexicon, index: usize, rng: &mut Rng) -> Vec<f32> {
    let is_there = |word: &str| ANIMALS[index % 4].contains(&word) || word == PLACES[index / 4 % 3];
    lexicon.words.iter().map(|word| if is_there(word) { 1.0 } else { -5.0 } + rng.f32()).collect()
}

#[test]
fn the_language_stages_learn_a_made_up_world() {
    let mut rng = Rng::with_seed(3);
    let captions = made_up_captions(2400, &mut rng);
    let lexicon =
        Lexicon::new(&vocabulary::build(captions.iter().map(Vec::as_slice), &[], 100, 100));
    let encoder = Encoder::new(&lexicon);
    let id = |word: &str| encoder.encode(&[word.into()])[0];
    assert_eq!(lexicon.used_up_by(id("dog")).collect::<Vec<_>>(), [id("dog"), id("puppy")]);
    assert_eq!(lexicon.used_up_by(id("beach")).count(), 1);

    let logits: Vec<_> = (0..1200).map(|index| noisy_logits(&lexicon, index, &mut rng)).collect();
    let photos: Vec<HeldOut> =
        logits.iter().zip(&captions).map(|(l, c)| (&l[..], encoder.encode_all(c))).collect();
    let calibration = calibration::fit(&lexicon, &Auditor::new(&lexicon, &photos), &photos, 0.5);
    assert!(absence(&calibration, id("dog"), 0.02) > 0.95);
    assert!(absence(&calibration, id("dog"), 1.0) < 0.01);
    // One of three captions says "puppy" with chance 1 - (3/4)³.
    assert!((precision(&calibration, id("puppy"), 0.7) - 0.578).abs() < 0.07);
    assert!(
        precision(&calibration, id("beach"), 0.7) > 0.95
            && precision(&calibration, id("beach"), 0.01) < 0.01
    );

    let text_only =
        captions[1200..].iter().flat_map(|captions| encoder.encode_all(captions)).collect();
    let sentences = corpus::build(&lexicon, &calibration, &photos, text_only, 0);
    let model =
        nce::train(&lexicon, &sentences, &|_| true, 10_000, 0).to_model(&FeatureRows::default());
    // The only doubt is over the name, once in six tokens, so the best possible is 1.098.
    assert!(nce::perplexity(&model, &lexicon, &sentences[..3600]) < 1.12);

    let (mut search, mut predictor) =
        (BeamSearch::new(&model, &lexicon), Predictor::new(&model, &lexicon));
    for index in 0..12 {
        let mut evidence = Evidence::default();
        evidence.observe(
            &corpus::probabilities(&noisy_logits(&lexicon, index, &mut rng)),
            &lexicon,
            &calibration,
        );
        let (animal, place) = (ANIMALS[index % 4][0], PLACES[index / 4]);
        let best = search.run(&lexicon, &evidence, &SEARCH)[0];
        assert_eq!(lexicon.spell(best.sentence.words()), format!("a {animal} on the {place}"));

        predictor.set_photo(&lexicon, &evidence);
        let after_a = Prefix::default().followed_by(id("a"), &lexicon, &evidence);
        let chance =
            predictor.predict(&lexicon, &evidence, &after_a).log_probability(id(animal)).exp();
        assert!((chance - 0.75).abs() < 0.1, "{animal}: {chance}");
    }
}

/// Every photo's captions name its animal. The likeliest single sentence names no animal, since
/// those that do are split between many wordings.
#[test]
fn minimising_risk_brings_the_sentence_that_most_people_agree_with_to_the_top() {
    let mut rng = Rng::with_seed(4);
    let captions = |index: usize| {
        let (animal, place) = (ANIMALS[index % 4][0], PLACES[index / 4 % 3]);
        let named = ["on", "by", "near"].map(|link| format!("a {animal} {link} the {place}"));
        let vague = ["a nice day".into(), "a nice day".into()];
        named.iter().chain(&vague).map(|text| tokenize(text)).collect::<Vec<_>>()
    };
    let captions: Vec<_> = (0..2400).map(captions).collect();
    let lexicon =
        Lexicon::new(&vocabulary::build(captions.iter().map(Vec::as_slice), &[], 100, 100));
    let encoder = Encoder::new(&lexicon);
    let logits: Vec<_> = (0..2400).map(|index| noisy_logits(&lexicon, index, &mut rng)).collect();
    let photos: Vec<HeldOut> =
        logits.iter().zip(&captions).map(|(l, c)| (&l[..], encoder.encode_all(c))).collect();
    let auditor = Auditor::new(&lexicon, &photos);
    let calibration = calibration::fit(&lexicon, &auditor, &photos, 0.5);
    let sentences = corpus::build(&lexicon, &calibration, &photos, Vec::new(), 0);
    let likeliest = |model| {
        let (mut search, settings) =
            (BeamSearch::new(&model, &lexicon), Search { coverage_target: 0, ..SEARCH });
        let evidence = corpus::observe(&logits[0], &lexicon, &calibration);
        lexicon.spell(search.run(&lexicon, &evidence, &settings)[0].sentence.words())
    };

    let mut learner = nce::train(&lexicon, &sentences, &|_| true, 10_000, 0);
    assert_eq!(likeliest(learner.to_model(&FeatureRows::default())), "a nice day");
    risk::minimise(
        &mut learner,
        &FeatureRows::default(),
        &lexicon,
        &auditor,
        &calibration,
        &photos,
        0,
    );
    let after = likeliest(learner.to_model(&FeatureRows::default()));
    assert!(after.starts_with("a dog ") && after.ends_with(" the field"), "{after}");
}

#[test]
fn followers_are_what_several_people_wrote_less_their_slips_and_dangling_words() {
    let texts = [
        ("an owl", 20),
        ("a owl", 25),
        ("a uniform", 30),
        ("an hour", 30),
        ("a dog", 30),
        ("an dog", 3),
        ("dog eats", 3),
        ("owl eats dog", 1),
        ("her dog", 20),
        ("by her", 4),
        ("by it", 6),
        ("two cats", 20),
        ("two cat", 3),
        ("white cat", 30),
        ("in white", 3),
    ];
    let captions: Vec<_> = texts.iter().flat_map(|&(text, n)| vec![tokenize(text); n]).collect();
    let lexicon = Lexicon::new(&vocabulary::build([&captions[..]].into_iter(), &[], 100, 100));
    let encoder = Encoder::new(&lexicon);
    let followers = followers::find(&lexicon, &encoder.encode_all(&captions));
    let after = |word: &str| {
        let prefix = Prefix::default().followed_by(
            encoder.encode(&[word.into()])[0],
            &lexicon,
            &Evidence::default(),
        );
        let row = followers.row(Context::histories(&lexicon, &prefix)[0].key);
        let spell =
            |&token| if token == lexicon.boundary() { "." } else { lexicon.spelling(token) };
        followers.words[row].iter().map(spell).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(["her", "it", "two", "white"].map(after), ["dog", ".", "cats", "cat"]);
    // "Eats" was seen too seldom to say what cannot follow it.
    assert_eq!(
        ["a", "an", "owl", "dog", "eats"].map(after),
        ["dog uniform", "owl hour", ".", "eats .", ""]
    );
}

#[test]
fn a_word_counts_as_invented_only_if_people_would_have_said_it() {
    let photo = |texts: [&str; 3]| Vec::from(texts.map(tokenize));
    let captions = [
        photo(["a large giraffe by a wall", "a large giraffe", "a large giraffe"]),
        photo(["a man", "a woman", "a woman"]),
    ];
    let captions = Vec::from_iter(captions.iter().cycle().take(200));
    let lexicon = Lexicon::new(&vocabulary::build(captions.iter().map(|c| &c[..]), &[], 100, 100));
    let encoder = Encoder::new(&lexicon);
    let photos = |count| -> Vec<HeldOut> {
        captions.iter().map(|c| (&[][..], encoder.encode_all(&c[..count]))).collect()
    };
    let invention = |auditor: &Auditor, text| {
        auditor.invention(&encoder.encode(&tokenize(text)), &[encoder.encode(&tokenize("a woman"))])
    };
    let auditor = Auditor::new(&lexicon, &photos(3));
    assert_eq!(["a giraffe", "a man"].map(|text| invention(&auditor, text)), [1.0, 0.0]);
    assert!(invention(&auditor, "a large woman by a wall") < 0.01);
    assert_eq!(invention(&auditor, "a wall"), 1.0);
    // With one caption each, nothing shows that a wall is often left unsaid.
    assert_eq!(invention(&Auditor::new(&lexicon, &photos(1)), "a woman by a wall"), 1.0);
}

#[test]
fn confidence_recovers_the_chances_behind_the_outcomes() {
    let mut rng = Rng::with_seed(6);
    let at = |name| FEATURES.iter().position(|&feature| feature == name).unwrap();
    let chance = |features: &[f32]| {
        1.0 / (1.0 + (2.0 + 1.5 * features[at("log_absence")] - 3.0 * features[at("anchor")]).exp())
    };
    let mut sentences = Vec::from_iter((0..20_000).map(|_| {
        let mut features = std::array::from_fn(|_| rng.f32());
        features[at("log_absence")] *= -4.0;
        (features, f32::from(rng.f32() < chance(&features)))
    }));
    let assessor = Assessor::new(&confidence::fit(&sentences, 0.8)).unwrap();
    assert!(sentences.iter().all(|(f, _)| (assessor.confidence(f) - chance(f)).abs() < 0.06));

    // Three sentences that were all true are no grounds for being sure.
    sentences.retain(|&(_, truth)| truth == 1.0);
    let lucky = Assessor::new(&confidence::fit(&sentences[..3], 0.8)).unwrap();
    assert!((0.5..0.8).contains(&lucky.confidence(&sentences[0].0)));
}

#[test]
fn insults_are_never_learnt() {
    let captions = vec![tokenize("An ugly, fat man and a dog"); 10];
    let vocabulary = vocabulary::build([&captions[..]].into_iter(), &[], 100, 100);
    assert_eq!(vocabulary.words, ["a", "an", "and", "dog", "man"]);
}

/// Small whole numbers make parallel lines and shared crossings, which are the hard cases.
fn random_weights(rng: &mut Rng, is_coarse: bool) -> Weights {
    let mut draw = || if is_coarse { f32::from(rng.i8(-2..=2)) } else { rng.f32() - 0.5 };
    Weights(std::array::from_fn(|feature| if feature < 3 { draw() } else { 0.0 }))
}

#[test]
fn merts_line_search_matches_brute_force() {
    for seed in 0..400 {
        let (mut rng, is_coarse) = (Rng::with_seed(seed), seed % 2 == 0);
        let list = |rng: &mut Rng| {
            let count = rng.usize(1..7);
            let features = (0..count).map(|_| random_weights(rng, is_coarse).0).collect();
            List { features, gains: (0..count).map(|_| rng.f64()).collect() }
        };
        let lists: Vec<_> = (0..rng.usize(1..5)).map(|_| list(&mut rng)).collect();
        let (weights, direction) =
            (random_weights(&mut rng, is_coarse), random_weights(&mut rng, is_coarse));
        let line =
            |features| (f64::from(weights.score(features)), f64::from(direction.score(features)));
        let gain_at = |step: f64| -> f64 {
            let gain = |list: &List| {
                let score = |i: usize| {
                    f64::from(weights.score(&list.features[i]))
                        + step * f64::from(direction.score(&list.features[i]))
                };
                let best =
                    (0..list.gains.len()).reduce(|a, b| if score(b) > score(a) { b } else { a });
                list.gains[best.unwrap()]
            };
            lists.iter().map(gain).sum()
        };

        // The gain can change only where two candidates' lines cross, so try between all of those.
        let mut crossings = vec![-1e9, 1e9];
        for lines in lists.iter().map(|list| list.features.iter().map(line).collect::<Vec<_>>()) {
            let pairs =
                lines.iter().flat_map(|a| lines.iter().map(move |b| (a.0 - b.0) / (b.1 - a.1)));
            crossings.extend(pairs.filter(|step| step.is_finite()));
        }
        crossings.sort_by(f64::total_cmp);
        crossings.dedup();
        let best =
            crossings.windows(2).map(|pair| gain_at(pair[0].midpoint(pair[1]))).fold(0.0, f64::max);

        let (step, gain) =
            mert::line_search(&lists.iter().collect::<Vec<_>>(), &weights, &direction);
        assert!((gain - best).abs() < 1e-9, "seed {seed}: {gain}, not {best}");
        assert!((gain_at(step.into()) - best).abs() < 1e-9, "seed {seed}: step {step}");
    }
}

#[test]
fn mert_finds_the_weights_behind_the_gains() {
    let mut rng = Rng::with_seed(5);
    let mut truth = Weights([0.0; FEATURES.len()]);
    (truth.0[1], truth.0[2]) = (2.0, -1.0);
    let list = |_| {
        let features: Vec<_> = (0..8).map(|_| random_weights(&mut rng, false).0).collect();
        List {
            gains: features.iter().map(|features| truth.score(features).into()).collect(),
            features,
        }
    };
    let lists: Vec<_> = (0..200).map(list).collect();
    let tuned = mert::tune(&lists, 0);
    let choices = lists.iter().zip(tuned.held_out_choices);
    let right =
        choices.filter(|(list, choice)| truth.best(&list.features) == Some(*choice)).count();
    assert!(right >= 190, "{right} of 200");
    assert!((tuned.weights.0[1] / tuned.weights.0[2] + 2.0).abs() < 0.2, "{:?}", tuned.weights);
}
