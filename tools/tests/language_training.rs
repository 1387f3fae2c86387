//! The trainer's Rust stages, each against brute force or a known truth. They need no Python.

use edgecap::{
    detect::{Evidence, precision},
    generate::{BeamSearch, Predictor, Prefix},
    rerank::{FEATURES, Weights},
    text::{Lexicon, tokenize},
};
use edgecap_tools::train::{
    SEARCH, calibration,
    cider::Cider,
    coco::{self, Caption},
    corpus::{self, HeldOut},
    mert::{self, List},
    nce,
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
    let lexicon = Lexicon::new(&vocabulary::build(captions.iter().map(Vec::as_slice), 100, 100));
    let encoder = Encoder::new(&lexicon);
    let id = |word: &str| encoder.encode(&[word.into()])[0];
    assert_eq!(lexicon.used_up_by(id("dog")).collect::<Vec<_>>(), [id("dog"), id("puppy")]);
    assert_eq!(lexicon.used_up_by(id("beach")).count(), 1);

    let logits: Vec<_> = (0..1200).map(|index| noisy_logits(&lexicon, index, &mut rng)).collect();
    let photos: Vec<HeldOut> =
        logits.iter().zip(&captions).map(|(l, c)| (&l[..], encoder.encode_all(c))).collect();
    let calibration = calibration::fit(&photos, 0.5);
    // One of three captions says "puppy" with chance 1 - (3/4)³.
    assert!((precision(&calibration, id("puppy"), 0.7) - 0.578).abs() < 0.07);
    assert!(
        precision(&calibration, id("beach"), 0.7) > 0.95
            && precision(&calibration, id("beach"), 0.01) < 0.01
    );

    let text_only =
        captions[1200..].iter().flat_map(|captions| encoder.encode_all(captions)).collect();
    let sentences = corpus::build(&lexicon, &calibration, &photos, text_only, 0);
    let model = nce::train(&lexicon, &sentences, 10_000, 0);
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

#[test]
fn cider_matches_pycocoevalcap() {
    let references = [
        vec!["a dog runs on the beach", "a brown dog running on sand by the sea"],
        vec!["two cats sleep on a bed", "cats on a bed", "a pair of cats lying on a blanket"],
        vec!["a man rides a horse on the beach"],
    ]
    .map(|captions| captions.into_iter().map(tokenize).collect::<Vec<_>>());
    let cider = Cider::new(&references.each_ref().map(Vec::as_slice));
    let ours = ["a dog running on the beach", "cats cats on a bed", "a horse"];
    for (photo, expected) in [2.5379508, 3.7420505, 1.4985900].into_iter().enumerate() {
        assert!((cider.score(photo, &tokenize(ours[photo])) - expected).abs() < 1e-6);
    }
}

#[test]
fn coco_files_read_the_same_however_they_were_saved() {
    let read = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        coco::read(file.path()).map_err(|error| format!("{error:#}"))
    };
    let clean = r#"{"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
        "annotations": [{"image_id": 2, "caption": "A café."}, {"image_id": 1, "caption": " "}]}"#;
    let expected = Ok(vec![("b.jpg".to_string(), vec![tokenize("a café")])]);
    for text in [
        clean.into(),
        clean.replace('é', "e\u{301}"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("_id\": 2", "_id\": \"2\""),
    ] {
        assert_eq!(read(&text), expected);
    }
    assert!(read(&clean.replace("_id\": 2", "_id\": 3")).unwrap_err().contains("id 3"));
    assert!(read(&clean.replace("\"id\": 2", "\"id\": 1")).unwrap_err().contains("two images"));
    assert!(read("[]").unwrap_err().contains("COCO"));
}
