//! A small pack, and a second reader and writer of its file.

use edgecap_format::*;
use half::f16;
use serde_json::Value;

pub fn pack() -> Pack {
    let halves = |n: usize| (0..n).map(|i| f16::from_f32(i as f32 / 64.0)).collect();
    let conv = |input, inputs: usize, outputs: usize| {
        let weights: Vec<_> = (0..inputs * outputs).map(|i| i as f32).collect();
        let filter = Filter::new(Window::POINT, Activation::Relu, &weights, &vec![0.5; outputs]);
        Operator::Conv { input, filter, residual: None }
    };
    Pack {
        name: "small".into(),
        network: Network {
            input: Input {
                width: 4,
                height: 3,
                fit: Fit::Stretch,
                mean: [0.5; 3],
                deviation: [0.25; 3],
            },
            operators: vec![conv(0, 3, 2), Operator::NoisyOr { input: 1 }, conv(2, 2, 16)],
            outputs: Outputs { words: 2, regions: 1, embedding: 3, kinds: None },
            region_size: [0.25, 0.5],
        },
        text_tower: TextTower {
            trigrams: vec!["#a#".into(), "cat".into()],
            convolution: halves(2 * 3 * 16),
            convolution_bias: vec![0.0; 16].into(),
            projection: halves(16 * 16),
            projection_bias: vec![0.0; 16].into(),
        },
        language: Language {
            vocabulary: Vocabulary {
                words: ["a", "cat", "cats"].map(String::from).into(),
                function_words: vec![0],
                aliases: vec![(1, 2), (2, 1)],
                log_priors: vec![-0.1, -2.0].into(),
                agreements: vec![0.9, 0.8].into(),
            },
            calibration: Calibration {
                knots: vec![0.0, 1.0],
                precisions: halves(4),
                absences: Some(halves(6)),
                threshold: 0.5,
                min_detections: 1,
                max_detections: 2,
            },
            model: LanguageModel {
                rows: FeatureRows::new(vec![(7, 1), (7, ANY_WORD), (9, 4)]),
                weights: vec![1, -2, 3].into(),
                scale: 0.5,
                followers: FeatureRows::new(vec![(5, 2)]),
            },
            search: Search {
                beam: 2,
                candidates: 2,
                max_words: 4,
                coverage_target: 1,
                min_end_probability: 0.0,
            },
            reranker: [("length".into(), 1.0)].into(),
            confidence: Some(Confidence {
                weights: [("doubt".into(), -1.0)].into(),
                bias: 2.0,
                sure: 0.8,
            }),
        },
    }
}

/// The manifest and the data, found as SPEC.md says and not by the crate's code.
pub fn split(bytes: &[u8]) -> (Value, &[u8]) {
    let length = u64::from_le_bytes(bytes[8..16].try_into().unwrap()) as usize;
    (serde_json::from_slice(&bytes[64..64 + length]).unwrap(), &bytes[64 + length..])
}

/// A file made as SPEC.md says.
pub fn join(version: u32, manifest: &Value, data: &[u8]) -> Vec<u8> {
    let mut manifest = manifest.to_string().into_bytes();
    manifest.resize(manifest.len().div_ceil(64) * 64, b' ');
    let mut header = [*b"ECAP", version.to_le_bytes()].concat();
    header.extend([&manifest[..], data].iter().flat_map(|part| (part.len() as u64).to_le_bytes()));
    header
        .extend([&manifest[..], data].iter().flat_map(|part| crc32fast::hash(part).to_le_bytes()));
    header.resize(60, 0);
    header.extend(crc32fast::hash(&header).to_le_bytes());
    [&header, &manifest, data].concat()
}

pub fn numbers(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        Value::Number(_) => vec![value],
        _ => Vec::new(),
    }
}
