//! Holds the language model and the beam search to brute force, on small random models.

use std::collections::HashMap;

use edgecap::{
    detect::Evidence,
    format::{ANY_WORD, FeatureRows, LanguageModel, Search, Vocabulary, WordId},
    generate::{BeamSearch, Context, Predictor, Prefix, Signal},
    text::Lexicon,
};
use fastrand::Rng;

const WORDS: [&str; 6] = ["a", "dog", "dogs", "ball", "red", "rare"];
const DETECTABLE: usize = 5;
const BOUNDARY: WordId = 6;
const TOKENS: WordId = 8;
const MAX_WORDS: usize = 4;

/// A photo, and a model with random weights for half of the features that its sentences could use.
struct World {
    lexicon: Lexicon,
    evidence: Evidence,
    weights: HashMap<(u64, WordId), f64>,
    /// The tokens that may follow some runs of one to three tokens.
    followers: HashMap<Vec<WordId>, Vec<WordId>>,
    model: LanguageModel,
}

/// A sentence and its log likelihood.
type Scored = (Vec<WordId>, f64);

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut logs = || (0..DETECTABLE).map(|_| -4.0 * rng.f32()).collect::<Vec<_>>();
        let (log_priors, log_probabilities) = (logs().into(), logs());
        let lexicon = Lexicon::new(&Vocabulary {
            words: WORDS.map(String::from).into(),
            function_words: vec![0],
            aliases: vec![(1, 2), (2, 1)],
            log_priors,
            agreements: vec![0.5; DETECTABLE].into(),
        });
        let mut detections = vec![1, 2, 3, 4];
        rng.shuffle(&mut detections);
        detections.truncate(rng.usize(..=4));
        let evidence = Evidence { log_probabilities, detections };

        let mut keys: Vec<_> = all_sequences()
            .iter()
            .flat_map(|words| contexts(&lexicon, &evidence, words))
            .map(|c| c.key)
            .collect();
        keys.sort_unstable();
        keys.dedup();
        let features =
            keys.iter().flat_map(|&key| (0..TOKENS).chain([ANY_WORD]).map(move |word| (key, word)));
        let rows = FeatureRows::new(features.filter(|_| rng.bool()).collect());
        let (stored, scale): (Vec<_>, _) = (rows.features().map(|_| rng.i16(..)).collect(), 2e-5);
        let weights =
            rows.features().zip(stored.iter().map(|&w| f64::from(w) * f64::from(scale))).collect();
        let mut followers = HashMap::<_, Vec<_>>::new();
        for _ in 0..seed * 10 {
            let history: Vec<_> = (0..rng.usize(1..=3)).map(|_| rng.u16(..=BOUNDARY)).collect();
            followers.insert(history, (0..TOKENS).filter(|&t| t == 0 || rng.u8(..4) > 0).collect());
        }
        let listed = followers.iter().flat_map(|(history, tokens)| {
            let key = key(1, &Vec::from_iter(history.iter().map(|&word| u64::from(word))));
            tokens.iter().map(move |&token| (key, token))
        });
        let listed = FeatureRows::new(listed.collect());
        let model = LanguageModel { rows, weights: stored.into(), scale, followers: listed };
        Self { lexicon, evidence, weights, followers, model }
    }

    fn may_follow(&self, said: &[WordId], token: WordId) -> bool {
        let padded = [&[BOUNDARY; 3], said].concat();
        let listed = [3, 2, 1].iter().find_map(|n| self.followers.get(&padded[padded.len() - n..]));
        listed.is_none_or(|tokens| tokens.contains(&token))
    }

    fn is_used_up(word: WordId, said: &[WordId]) -> bool {
        let stem = |word| if word == 2 { 1 } else { word };
        said.iter().any(|&other| stem(other) == stem(word))
    }

    fn signal(&self, signal: Signal, said: &[WordId], word: WordId) -> f64 {
        let log_probability = self.evidence.log_probabilities.get(usize::from(word)).copied();
        let remains = self.evidence.detections.contains(&word) && !Self::is_used_up(word, said);
        f64::from(match signal {
            Signal::Always => 1.0,
            Signal::Lift => log_probability
                .map_or(0.0, |p| (p - self.lexicon.log_priors[usize::from(word)]) / 4.0),
            Signal::Remaining => f32::from(remains),
            Signal::Score => log_probability.filter(|_| remains).unwrap_or(0.0),
            Signal::Said => f32::from(Self::is_used_up(word, said)),
        })
    }

    /// The model's formula, one feature at a time.
    fn log_probabilities(&self, said: &[WordId]) -> Vec<f64> {
        let contexts = contexts(&self.lexicon, &self.evidence, said);
        let weight =
            |context: &Context, word| self.weights.get(&(context.key, word)).unwrap_or(&0.0);
        let score = |word| -> f64 {
            let term = |c: &Context| {
                self.signal(c.template.signal(), said, word)
                    * (weight(c, word) + weight(c, ANY_WORD))
            };
            contexts.iter().map(term).sum()
        };
        let total: f64 = (0..TOKENS).map(|word| score(word).exp()).sum();
        (0..TOKENS).map(|word| score(word) - total.ln()).collect()
    }

    /// The paper's algorithm with no shortcuts: every extension is scored and sorted.
    fn search(&self, search: &Search) -> Vec<Scored> {
        let likeliest_first = |a: &Scored, b: &Scored| b.1.total_cmp(&a.1);
        let (mut beam, mut finished): (Vec<Scored>, Vec<Scored>) =
            (vec![(Vec::new(), 0.0)], Vec::new());
        for _ in 0..=search.max_words {
            let mut extended = Vec::new();
            for (said, so_far) in &beam {
                let next = self.log_probabilities(said);
                let ending = next[usize::from(BOUNDARY)];
                if !said.is_empty()
                    && ending.exp() >= search.min_end_probability.into()
                    && self.may_follow(said, BOUNDARY)
                {
                    finished.push((said.clone(), so_far + ending));
                }
                let is_allowed = |&word: &WordId| {
                    (word == 0 || !Self::is_used_up(word, said)) && self.may_follow(said, word)
                };
                for word in (0..BOUNDARY).filter(is_allowed) {
                    extended.push(([said, &[word][..]].concat(), so_far + next[usize::from(word)]));
                }
            }
            extended.sort_by(likeliest_first);
            extended.truncate(search.beam);
            beam = extended;
        }
        finished.sort_by(likeliest_first);
        let mut target = search.coverage_target;
        loop {
            let covers = |(said, _): &&Scored| {
                self.evidence
                    .detections
                    .iter()
                    .filter(|&&word| Self::is_used_up(word, said))
                    .count()
                    >= target
            };
            let list: Vec<_> =
                finished.iter().filter(covers).take(search.candidates).cloned().collect();
            if list.len() == search.candidates || target == 0 {
                return list;
            }
            target -= 1;
        }
    }
}

fn prefix(lexicon: &Lexicon, evidence: &Evidence, words: &[WordId]) -> Prefix {
    words
        .iter()
        .fold(Prefix::default(), |prefix, &word| prefix.followed_by(word, lexicon, evidence))
}

fn contexts(lexicon: &Lexicon, evidence: &Evidence, words: &[WordId]) -> Vec<Context> {
    let mut contexts = Vec::new();
    Context::of_photo(evidence, |context| contexts.push(context));
    Context::of_prefix(lexicon, evidence, &prefix(lexicon, evidence, words), |c| contexts.push(c));
    contexts
}

fn key(template: u64, fields: &[u64]) -> u64 {
    let packed: u64 = fields.iter().rev().zip([0, 16, 32]).map(|(field, by)| field << by).sum();
    (template << 56) + ((fields.len() as u64) << 48) + packed
}

fn all_sequences() -> Vec<Vec<WordId>> {
    let of_length = |length: u32| {
        (0..BOUNDARY.pow(length))
            .map(move |n| (0..length).map(|i| n / BOUNDARY.pow(i) % BOUNDARY).collect())
    };
    (0..=MAX_WORDS as u32).flat_map(of_length).collect()
}

#[test]
fn every_probability_matches_the_formula() {
    for world in (0..8).map(World::new) {
        let World { lexicon, evidence, model, .. } = &world;
        let mut predictor = Predictor::new(model, lexicon);
        predictor.set_photo(lexicon, &World::new(99).evidence);
        predictor.set_photo(lexicon, evidence);
        for said in all_sequences() {
            let next = predictor.predict(lexicon, evidence, &prefix(lexicon, evidence, &said));
            for (token, expected) in (0..).zip(world.log_probabilities(&said)) {
                let found = f64::from(next.log_probability(token));
                assert!(
                    (found - expected).abs() < 1e-4,
                    "{token} after {said:?}: {found}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn the_m_best_list_matches_brute_force() {
    for seed in 0..24 {
        let (world, mut rng) = (World::new(seed), Rng::with_seed(seed));
        let mut beam_search = BeamSearch::new(&world.model, &world.lexicon);
        // The widest beam holds every sentence, so that search is exhaustive.
        for beam in [1, 2, 5, 17, all_sequences().len()] {
            let search = Search {
                beam,
                candidates: rng.usize(1..40),
                max_words: rng.usize(2..=MAX_WORDS),
                coverage_target: rng.usize(..=4),
                min_end_probability: rng.choice([0.0, 0.02]).unwrap(),
            };
            let (found, expected) =
                (beam_search.run(&world.lexicon, &world.evidence, &search), world.search(&search));
            assert_eq!(found.len(), expected.len(), "seed {seed}, {search:?}");
            for (found, (words, log_likelihood)) in found.iter().zip(&expected) {
                assert_eq!(found.sentence.words(), words, "seed {seed}, {search:?}");
                assert!((f64::from(found.log_likelihood) - log_likelihood).abs() < 1e-3);
            }
        }
    }
}

/// Stored packs mean nothing without these keys, and the oracle above takes them on trust.
#[test]
fn contexts_have_the_keys_that_the_specification_gives() {
    let World { lexicon, mut evidence, .. } = World::new(0);
    evidence.detections = vec![2, 3, 1];
    // "a red a dog rare a", which leaves "ball".
    let mut keys: Vec<_> =
        contexts(&lexicon, &evidence, &[0, 4, 0, 1, 5, 0]).iter().map(|c| c.key).collect();
    let specified: [&[&[u64]]; 18] = [
        &[&[], &[0], &[5, 0], &[1, 5, 0]],
        &[&[], &[0], &[5, 0], &[1, 5, 0]],
        &[&[]],
        &[&[1]],
        &[&[6]],
        &[&[]],
        &[&[0], &[5, 0]],
        &[&[], &[0]],
        &[&[2], &[3], &[1]],
        &[&[3, 0], &[3, 5, 0]],
        &[&[5, 0]],
        &[&[4, 0], &[4, 5, 0]],
        &[&[0, 0, 0]],
        &[&[0, 0], &[0, 5, 0]],
        &[&[0], &[5, 0]],
        &[],
        &[&[0, 0], &[4, 0], &[1, 0]],
        &[&[0xd191, 0x1c21]],
    ];
    let mut expected: Vec<_> = (1..)
        .zip(specified)
        .flat_map(|(template, all)| all.iter().map(move |fields| key(template, fields)))
        .collect();
    keys.sort_unstable();
    expected.sort_unstable();
    assert_eq!(keys, expected);

    let in_a_phrase = contexts(&lexicon, &evidence, &[3, 0, 5, 1]);
    assert!(in_a_phrase.iter().any(|context| context.key == key(16, &[0, 2])));
    let first_trigram = key(1, &[BOUNDARY.into(); 2]);
    assert!(contexts(&lexicon, &evidence, &[]).iter().any(|context| context.key == first_trigram));
}
