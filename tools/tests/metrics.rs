//! The metrics, against pycocoevalcap's figures and against their definitions.

mod programs;

use std::{fs, process::Command};

use edgecap_tools::metrics::{
    CaptionScores, benchmark_tokens, tokenize_references,
    words::{Judgement, WordScores},
};
use fastrand::Rng;
use programs::{CAT, COFFEE, Run, edgecap};
use serde_json::{Value, json};

#[test]
fn caption_scores_match_pycocoevalcap() {
    let references = [
        vec!["A dog runs on the beach.", "A brown dog's running on sand, by the sea"],
        vec![
            "Two cats sleep on a bed",
            "cats on a bed",
            "A pair of black-and-white cats lying on a blanket.",
        ],
        vec!["a man rides a horse on the beach"],
        vec!["A red bus"],
    ]
    .map(|texts| Vec::from_iter(texts.into_iter().map(String::from)));
    let captions = ["a dog's running on the beach", "cats cats on a bed", "a horse", ""];
    let references = tokenize_references(references.iter().map(Vec::as_slice));
    let CaptionScores { bleu, rouge_l, cider } =
        CaptionScores::measure(&captions.map(String::from), &references);
    let expected = [0.563_207_0, 0.557_268_0, 0.490_102_6, 0.392_778_9, 0.527_734_9, 2.040_962_0];
    for (found, expected) in bleu.into_iter().chain([rouge_l, cider]).zip(expected) {
        assert!((found - expected).abs() < 1e-6, "{found}, not {expected}");
    }
}

#[test]
fn tokens_match_the_benchmarks() {
    let text = r#"A man's T-shirt, at 10:30; it doesn't fit -- "well"... The dogs' toys & a tv/dvd player."#;
    let expected = "a man 's t-shirt at 10:30 it does n't fit well the dogs toys & a tv/dvd player";
    assert_eq!(benchmark_tokens(text).join(" "), expected);
    assert_eq!(benchmark_tokens(&text.replace(' ', "\u{a0}")), benchmark_tokens(text));
}

/// The oracle leaves each caption out in turn, and counts.
#[test]
fn word_scores_match_leaving_each_caption_out() {
    for mut rng in (0..200).map(Rng::with_seed) {
        let captions = rng.usize(2..=5);
        let photos: Vec<_> = (0..rng.usize(1..12))
            .map(|_| Judgement {
                score: rng.u8(..6).into(),
                uses: rng.usize(..=captions) * rng.usize(..2),
                captions,
            })
            .collect();
        // In each turn: the score, how many other captions use the word, and whether this one does.
        let turn = |photo: &Judgement, turn| {
            (photo.score, photo.uses - usize::from(turn < photo.uses), turn < photo.uses)
        };
        let turns: Vec<_> =
            photos.iter().flat_map(|p| (0..captions).map(move |n| turn(p, n))).collect();
        let hits = |is_said: &dyn Fn(f32, bool) -> bool| {
            turns.iter().filter(|t| is_said(t.0, t.2)).map(|t| t.1).sum::<usize>() as f64
        };
        let all = hits(&|_, _| true);
        let Some(found) = WordScores::measure(photos.clone()) else {
            assert_eq!(all, 0.0);
            continue;
        };

        let point = |least: f32| {
            let misses = turns.iter().filter(|t| t.0 >= least && t.1 == 0).count() as f64;
            let hits = hits(&|score, _| score >= least);
            (hits / all, hits / (hits + misses))
        };
        let thresholds =
            (0..6_u8).rev().map(f32::from).filter(|&s| photos.iter().any(|p| p.score == s));
        let curve: Vec<_> = thresholds.map(point).collect();
        let best_from =
            |recall| curve.iter().filter(|p| p.0 >= recall).map(|p| p.1).fold(0.0, f64::max);
        let area = (1..=all as usize).map(|n| best_from(n as f64 / all)).sum::<f64>() / all;
        let human_recall = hits(&|_, is_in_caption| is_in_caption) / all;
        let at_human_recall = curve.iter().find(|point| point.0 >= human_recall).unwrap().1;
        assert!((found.average_precision - area).abs() < 1e-9);
        assert!((found.precision_at_human_recall - at_human_recall).abs() < 1e-9);
    }
}

#[test]
fn evaluate_scores_the_captions_that_describe_gives() {
    let folder = tempfile::tempdir().unwrap();
    let described =
        edgecap(folder.path(), &["describe", "--json", "--always", "--gendered", CAT, COFFEE]);
    let results: Vec<_> = (described.lines().iter().zip([json!(7), json!("x")]))
        .map(|(line, id)| json!({"image_id": id, "caption": line["caption"]}))
        .collect();
    let images = json!([{"id": 7, "file_name": CAT}, {"id": "x", "file_name": COFFEE}]);
    let captions = json!({"images": images, "annotations": results}).to_string();
    fs::write(folder.path().join("captions.json"), &captions).unwrap();
    fs::write(folder.path().join("lost.json"), captions.replace("coffee.jpg", "lost.jpg")).unwrap();
    fs::write(folder.path().join("tags.txt"), "\u{feff}Cat, NN, 9\r\n\r\nzebra\tNN\r\n").unwrap();
    let evaluate = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_edgecap-train"));
        command.current_dir(&folder).args([
            "evaluate",
            "--model",
            "tiny",
            "--photos",
            ".",
            "--captions",
        ]);
        Run::of(command.args(arguments))
    };

    let run = evaluate(&[
        "captions.json",
        "--json",
        "--parts-of-speech",
        "tags.txt",
        "--results",
        "out.json",
    ]);
    let report = &run.succeeded().lines()[0];
    assert_eq!((&report["bleu"], &report["rouge_l"]), (&json!([1.0, 1.0, 1.0, 1.0]), &json!(1.0)));
    let cat = json!({"words": 1, "average_precision": 1.0, "precision_at_human_recall": 1.0});
    assert_eq!(report["words"]["NN"], cat);
    assert!((1.0..10.0).contains(&report["perplexity"].as_f64().unwrap()), "{report}");
    let written: Value =
        serde_json::from_slice(&fs::read(folder.path().join("out.json")).unwrap()).unwrap();
    assert_eq!(written, json!(results));

    evaluate(&["lost.json"]).assert_fails_saying("lost.jpg");
    evaluate(&["captions.json", "--results", "captions.json"]).assert_fails_saying("is the input");
}
