//! A pack survives a round trip, and no damage to it gets past the reader.

mod small;

use std::assert_matches;

use edgecap_format::*;
use half::f16;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use small::{join, numbers, pack, split};

fn error(bytes: &[u8]) -> String {
    Pack::copy_from(bytes).expect_err("the pack should be refused").to_string()
}

#[test]
fn a_file_that_follows_the_specification_reads_back_whole() {
    let bytes = pack().to_bytes().unwrap();
    let (manifest, data) = split(&bytes);
    assert_eq!(Pack::copy_from(&join(1, &manifest, data)).unwrap().to_bytes().unwrap(), bytes);

    // Output 1's weight for input 2 is the sixth in PyTorch's order.
    let weights = &manifest["network"]["operators"][0]["conv"]["filter"]["weights"];
    assert_eq!((&weights["type"], &weights["length"]), (&json!("f16"), &json!(3 * 16)));
    let at = weights["offset"].as_u64().unwrap() as usize + 2 * (2 * 16 + 1);
    assert_eq!(f16::from_le_bytes([data[at], data[at + 1]]).to_f32(), 5.0);
}

#[test]
fn mapped_tensors_are_aligned() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, pack().to_bytes().unwrap()).unwrap();
    let tower = Pack::open(&file).unwrap().text_tower;
    assert_eq!(tower.projection[..], pack().text_tower.projection[..]);
    assert_eq!(tower.projection.as_ptr().addr() % ALIGNMENT, 0);
}

#[test]
fn static_bytes_are_borrowed_if_they_are_aligned() {
    let bytes = pack().to_bytes().unwrap();
    let placed = |misalignment: usize| -> &'static [u8] {
        let room = vec![0; bytes.len() + 2 * ALIGNMENT].leak();
        let start = room.as_ptr().align_offset(ALIGNMENT) + misalignment;
        room[start..][..bytes.len()].copy_from_slice(&bytes);
        &room[start..][..bytes.len()]
    };
    let aligned = placed(0);
    let tower = Pack::from_static(aligned).unwrap().text_tower;
    assert!(aligned.as_ptr_range().contains(&tower.projection.as_ptr().cast()));
    assert_matches!(Pack::from_static(placed(1)), Err(Error::Misaligned));
}

#[test]
fn every_truncation_is_called_one() {
    let bytes = pack().to_bytes().unwrap();
    (4..bytes.len()).for_each(|length| assert!(error(&bytes[..length]).contains("truncated")));
    (0..4).for_each(|length| assert_eq!(error(&bytes[..length]), "not an .ecap pack"));
}

#[test]
fn every_flipped_bit_is_called_damage() {
    let bytes = pack().to_bytes().unwrap();
    for bit in 32..bytes.len() * 8 {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(error(&damaged).contains("damaged"), "bit {bit}");
    }
    assert!(error(&[&bytes[..], b"\n"].concat()).contains("damaged"));
}

#[test]
fn a_newer_pack_asks_for_an_upgrade() {
    let message = error(&join(VERSION + 1, &json!({"unheard_of": true}), &[]));
    assert!(message.contains("version 2") && message.contains("upgrade"), "{message}");
}

#[test]
fn a_broken_rule_is_named() {
    let bytes = pack().to_bytes().unwrap();
    for (place, value, complaint) in [
        ("/network/operators/1/noisy_or/input", json!(2), "operator 1: it reads a later value"),
        ("/network/operators/1/noisy_or/input", json!(0), "may be the picture"),
        ("/network/operators/0/conv/filter/channels", json!(17), "there must be 96 weights"),
        ("/network/operators/0/conv/filter/window/stride", json!(0), "out of range"),
        ("/network/operators/2/conv/residual", json!(1), "the residual's shape"),
        ("/network/input/width", json!(1_000_000), "input size"),
        ("/network/outputs/words", json!(3), "the network scores 16 words"),
        ("/network/outputs/kinds", json!(3), "8 kinds of picture"),
        ("/network/outputs/kinds", json!(4), "names no operator"),
        ("/language/calibration/absences/length", json!(4), "an absence at each knot"),
        ("/language/confidence/sure", json!(1.5), "confidence model"),
        ("/text_tower/projection/offset", json!(2), "not aligned"),
        ("/text_tower/projection/length", json!(u64::MAX), "past the end"),
        ("/text_tower/projection/type", json!("f32"), "must hold f16"),
        ("/language/vocabulary/words/1", json!("cat\n"), "control character"),
        ("/language/vocabulary/aliases/1/1", json!(3), "outside the vocabulary"),
        ("/language/model/rows/starts/length", json!(2), "do not tile"),
        ("/language/search/beam", json!(0), "out of range"),
    ] {
        let (mut manifest, data) = split(&bytes);
        *manifest.pointer_mut(place).unwrap() = value;
        let message = error(&join(1, &manifest, data));
        assert!(message.contains(complaint), "{place}: {message}");
    }
}

/// Kernels index by these shapes, so a pack that broke one would be a crash.
#[test]
fn a_transformer_operator_of_the_wrong_shape_is_refused() {
    let ones = |count| Tensor::from(vec![1.0; count]);
    let norm = |count, epsilon| Norm { epsilon, gain: ones(count), bias: ones(count) };
    let attention = |keys, heads| Operator::Attention { queries: 3, keys, values: 3, heads };
    let with = |operator| {
        let mut network = pack().network;
        network.operators.push(operator);
        network.validate().map_err(|error| error.to_string())
    };
    assert_eq!(with(attention(3, 1)), Ok(()));
    for (operator, complaint) in [
        (attention(3, 0), "each head"),
        (attention(3, 2), "each head"),
        (attention(2, 1), "do not match"),
        (Operator::LayerNorm { input: 3, norm: norm(15, 0.1) }, "16 gains"),
        (Operator::LayerNorm { input: 3, norm: norm(16, 0.0) }, "epsilon"),
        (Operator::LayerNorm { input: 2, norm: norm(2, 0.1) }, "a multiple of 16"),
        (Operator::Positions { input: 1, embedding: ones(16) }, "192 numbers"),
        (Operator::Shift { input: 3, shift: 2 }, "one pixel of the same channels"),
        (Operator::MaxPool { input: 1, size: 0, stride: 0, rounds_down: false }, "out of range"),
    ] {
        let message = with(operator).unwrap_err();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn a_nan_is_never_written() {
    let mut pack = pack();
    pack.text_tower.projection_bias = vec![f32::NAN; 16].into();
    assert!(pack.to_bytes().unwrap_err().to_string().contains("NaN"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_number_in_the_manifest_gives_a_pack_or_a_complaint(
        place: prop::sample::Index,
        number in prop_oneof![0..70_u64, (0..64).prop_map(|bit| 1_u64 << bit), Just(u64::MAX)],
    ) {
        let bytes = pack().to_bytes().unwrap();
        let (mut manifest, data) = split(&bytes);
        **place.get_mut(&mut numbers(&mut manifest)) = json!(number);
        let result = Pack::copy_from(&join(1, &manifest, data));
        prop_assert!(matches!(result, Ok(_) | Err(Error::Invalid(_))));
    }

    #[test]
    fn each_context_finds_its_own_words(
        features in prop::collection::btree_set((1..200_u64, 0..6_u16), 0..300),
    ) {
        let rows = FeatureRows::new(features.iter().copied().collect());
        for key in 1..220 {
            let expected: Vec<_> = features.iter().filter(|f| f.0 == key).map(|f| f.1).collect();
            prop_assert_eq!(&rows.words[rows.row(key)], expected);
        }
    }
}
