//! Detectors that were trained elsewhere, against PyTorch.

#[path = "../../tests/common/mod.rs"]
mod common;
mod programs;

use std::{fs, path::Path, process::Command};

use programs::{CAT, Run, edgecap};
use serde::Deserialize;

#[derive(Deserialize)]
struct Made {
    words: Vec<String>,
    /// A file, its options, and PyTorch's probabilities.
    cases: Vec<(String, String, Vec<f64>)>,
}

fn convert(folder: &Path, arguments: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_edgecap-convert"));
    Run::of(command.current_dir(folder).args(["-o", "out.ecap"]).args(arguments.split_whitespace()))
}

fn probabilities(folder: &Path, pack: &str, words: &[String]) -> Vec<f64> {
    let run =
        edgecap(folder, &["words", "--all", "--json", "--precision=exact", "--model", pack, CAT]);
    let found = run.succeeded().lines()[0]["words"].as_array().unwrap().clone();
    let of = |word: &String| {
        found.iter().find(|found| found["word"] == **word).unwrap()["probability"].as_f64()
    };
    words.iter().flat_map(of).collect()
}

#[test]
fn each_form_of_checkpoint_gives_pytorchs_words_and_can_learn_to_write() {
    let Some(python) = common::python("checkpoints") else { return };
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let made = Run::of(Command::new(&python).args(["tests/make_checkpoints.py", CAT]).arg(folder));
    let Made { words, cases } = serde_json::from_str(&made.succeeded().out).unwrap();
    for (name, options, expected) in cases.iter().rev() {
        convert(folder, &format!("{name} --vocabulary words.txt {options}")).succeeded();
        let found = probabilities(folder, "out.ecap", &words);
        assert!(
            expected.iter().any(|p| (0.05..0.95).contains(p)),
            "{name} tells nothing: {expected:?}"
        );
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01),
            "{name}: {found:?}, not {expected:?}"
        );
    }

    let before = fs::read(folder.join("out.ecap")).unwrap();
    fs::write(folder.join("few.txt"), "cat\ndog").unwrap();
    for (arguments, cause) in [
        ("bare.pt", "give --vocabulary"),
        ("bare.pt --vocabulary few.txt", "scores 8 words, and the vocabulary has 2"),
        ("two.pt --vocabulary words.txt", "under \"ema\", \"model\": choose one with --weights"),
        ("collision.pt --vocabulary words.txt", "the same name"),
        ("misshapen.pt --vocabulary words.txt", "features.6.weight has shape [384, 7, 3, 3]"),
        ("nan.pt --vocabulary words.txt", "classifier.4.bias holds NaN"),
        ("large.pt --vocabulary words.txt", "classifier.4.weight gives the weight"),
        ("missing.pt --vocabulary words.txt", "features.8.bias is missing"),
    ] {
        convert(folder, arguments).assert_fails_saying(cause);
    }
    assert!(fs::read(folder.join("out.ecap")).unwrap() == before);
    edgecap(folder, &["describe", "--model", "out.ecap", CAT]).assert_fails_saying("--detector");

    let mut table = String::from("image;caption\n");
    for index in 0..30 {
        fs::copy(CAT, folder.join(format!("{index}.jpg"))).unwrap();
        table += &format!(
            "{index}.jpg;A cat on a table.\n{index}.jpg;A cat on a mat.\n{index}.jpg;A fat cat.\n"
        );
    }
    fs::write(folder.join("captions.csv"), table).unwrap();
    let mut train = Command::new(env!("CARGO_BIN_EXE_edgecap-train"));
    train.args(
        "--detector out.ecap --captions captions.csv --photos . --epochs 1 -o whole.ecap"
            .split(' '),
    );
    Run::of(train.current_dir(folder)).succeeded();
    assert_eq!(
        probabilities(folder, "whole.ecap", &words),
        probabilities(folder, "out.ecap", &words)
    );
    let caption = edgecap(folder, &["describe", "--json", "--model", "whole.ecap", CAT]).lines()[0]
        ["caption"]
        .clone();
    assert!(caption == "a cat on a table" || caption == "a cat on a mat", "{caption}");
}
