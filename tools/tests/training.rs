//! The real trainer, from made-up photos of coloured shapes to right captions.
//!
//! It needs PyTorch and the pretrained backbones, so it runs only when `EDGECAP_PYTHON` is set.

#[path = "../../tests/common/mod.rs"]
mod common;

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use edgecap::{
    Captioner, Model, Options, Photo, Precision, Reason, Status,
    format::{Operator, Pack},
    generate::Template,
    rerank::{FEATURES, PAPER_FEATURES, TextEncoder},
    text::tokenize,
};
use edgecap_tools::train::vocabulary::Encoder;
use fastrand::Rng;
use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

const SIDE: u32 = 128;
const COLOURS: [(&str, [u8; 3]); 3] =
    [("red", [220, 30, 30]), ("green", [30, 180, 50]), ("blue", [30, 60, 230])];
const SHAPES: [&str; 3] = ["circle", "square", "cross"];

struct Scene {
    path: PathBuf,
    colour: &'static str,
    shape: &'static str,
}

fn draw(folder: &Path, index: usize) -> Scene {
    let mut rng = Rng::with_seed(index as u64);
    let ((colour, rgb), shape) = (COLOURS[index % 3], SHAPES[index / 3 % 3]);
    let (centre_x, centre_y, radius) = (rng.i32(44..84), rng.i32(44..84), rng.i32(26..40));
    let background = rng.u8(190..240);
    let image = RgbImage::from_fn(SIDE, SIDE, |x, y| {
        let (x, y) = ((x as i32 - centre_x).abs(), (y as i32 - centre_y).abs());
        let is_inside = match shape {
            "circle" => x * x + y * y < radius * radius,
            "square" => x.max(y) < radius,
            _ => x.max(y) < radius && x.min(y) < radius / 4,
        };
        Rgb(if is_inside { rgb } else { [background; 3] }.map(|level| level + rng.u8(..12)))
    });
    let path = folder.join(format!("{index}.png"));
    image.save(&path).unwrap();
    Scene { path, colour, shape }
}

/// Writes the photos and their captions. Some photos are missing, and one is broken.
fn write_data_set(folder: &Path) {
    let (mut images, mut annotations) = (Vec::new(), Vec::new());
    for index in 0..290 {
        let Scene { path, colour, shape } = draw(folder, index);
        match index {
            270 => std::fs::write(&path, "not a photo").unwrap(),
            271.. => std::fs::remove_file(&path).unwrap(),
            _ => {}
        }
        images.push(json!({"id": index, "file_name": format!("{index}.png")}));
        for ending in ["", " on a grey wall.", " painted on a wall"] {
            annotations
                .push(json!({"image_id": index, "caption": format!("A {colour} {shape}{ending}")}));
        }
    }
    (0..30).for_each(|seed| draw_stripes(&folder.join(format!("kinds/chart/{seed}.png")), seed));
    let captions = json!({"images": images, "annotations": annotations});
    std::fs::write(folder.join("captions.json"), captions.to_string()).unwrap();
}

/// Stripes stand in for charts.
fn draw_stripes(path: &Path, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let (period, ink) = (rng.u32(6..20), [rng.u8(..99), rng.u8(..99), rng.u8(..99)]);
    let stripes = |x, _| Rgb(if x % period < period / 2 { ink } else { [250; 3] });
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    RgbImage::from_fn(SIDE, SIDE, stripes).save(path).unwrap();
}

fn trainer(folder: &Path, output: &str) -> Command {
    std::fs::create_dir_all(folder.join(output).parent().unwrap()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_edgecap-train"));
    command.current_dir(folder).args([
        "--captions",
        "captions.json",
        "--photos",
        ".",
        "-o",
        output,
    ]);
    command.args(["--seed", "7"]);
    command
}

fn mobilenet_trainer(folder: &Path, output: &str) -> Command {
    let mut command = trainer(folder, output);
    command.args(["--input-size", &SIDE.to_string(), "--epochs", "2", "--kinds", "kinds"]);
    command
}

/// The Python to train with, and a folder that holds the data set.
fn prepare() -> Option<(PathBuf, TempDir)> {
    let python = common::python("the trainer")?;
    let folder = tempfile::tempdir().unwrap();
    write_data_set(folder.path());
    Some((python, folder))
}

fn unseen_scenes(folder: &Path, count: usize) -> Vec<Scene> {
    (900..900 + count).map(|index| draw(folder, index)).collect()
}

/// Returns what the program said on standard error.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{log}");
    log
}

#[test]
fn the_trainer_learns_coloured_shapes() {
    let Some((python, temporary)) = prepare() else { return };
    let folder = temporary.path();
    let log = succeed(&mut mobilenet_trainer(folder, "whole/shapes.ecap"));
    assert!(log.contains("270.png: ") && log.contains("270 photos, and 20 missing"), "{log}");

    let (pack, checkpoint) =
        (folder.join("whole/shapes.ecap"), folder.join("whole/shapes.work/checkpoint.pt"));
    let unseen = unseen_scenes(folder, 36);
    let model = Model::open(&pack).unwrap();
    captions_are_right(&model, &unseen);
    unseen_stripes_are_declined(&model, folder);
    results_match_pytorch(&model, Command::new(&python), &checkpoint, &unseen);
    the_checkpoint_alone_gives_the_same_pack(&checkpoint, &pack, folder);
    broken_checkpoints_are_refused(&python, &checkpoint, &pack);
    an_interrupted_run_ends_in_the_same_pack(folder, &pack);
}

/// Trains on a few photos, and holds the pack to PyTorch. Returns the model and the losses.
fn train_briefly(
    python: &Path,
    folder: &Path,
    name: &str,
    options: &str,
    processes: usize,
) -> (Model, Vec<f32>) {
    let mut command = trainer(folder, &format!("{name}.ecap"));
    command.args(["--max-photos", "27", "--epochs", "1"]).args(options.split(' '));
    let mut torchrun = Command::new(python);
    torchrun.args([
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--no-python",
        "--nproc-per-node",
    ]);
    torchrun.arg(processes.to_string()).arg(command.get_program()).args(command.get_args());
    let log = succeed(if processes > 1 { torchrun.current_dir(folder) } else { &mut command });

    let model = Model::open(folder.join(format!("{name}.ecap"))).unwrap();
    let checkpoint = folder.join(format!("{name}.work/checkpoint.pt"));
    results_match_pytorch(&model, Command::new(python), &checkpoint, &unseen_scenes(folder, 2));
    let losses = log.lines().filter_map(|line| line.split_once(": loss ")?.1.parse().ok());
    (model, losses.collect())
}

#[test]
fn siglip_teaches_a_fine_tuned_mobilenet_on_one_process_or_two() {
    let Some((python, temporary)) = prepare() else { return };
    let folder = temporary.path();
    train_briefly(&python, folder, "teacher", "--backbone siglip", 1);

    let options = "--input-size 128 --fine-tune 1 --teacher teacher.work/scores.pt";
    let (student, alone) = train_briefly(&python, folder, "alone", options, 1);
    let (_, shared) =
        train_briefly(&python, folder, "shared", &format!("{options} --kinds kinds"), 2);
    // The fine-tuning, three folds, the detector and the DMSM. Only dropout and crops differ. The
    // first process then trains the kind head alone.
    assert_eq!((alone.len(), shared.len()), (6, 6 + 8));
    assert!(
        alone.iter().zip(&shared).all(|(a, b)| (a - b).abs() < 0.05 * a),
        "{alone:?} {shared:?}"
    );

    let stem = |model: &Model| match &model.pack().network.operators[0] {
        Operator::Conv { filter, .. } => filter.weights.to_vec(),
        other => panic!("{other:?}"),
    };
    let (frozen, _) =
        train_briefly(&python, folder, "frozen", "--input-size 128 --without regions", 1);
    assert_ne!(stem(&student), stem(&frozen), "the gradient must reach the first layer");
}

#[test]
fn vgg16_trains_with_only_the_papers_features() {
    let Some((python, folder)) = prepare() else { return };
    // Five halvings of 250 leave 8 cells if they round up, and 7 if they do not.
    let options = "--backbone vgg16 --input-size 250 --without extensions";
    let (model, _) = train_briefly(&python, folder.path(), "paper", options, 1);
    let Pack { network, language, .. } = model.pack();
    assert_eq!(network.shapes().unwrap()[network.outputs.regions].width, 2);
    assert!(language.model.rows.features().all(|(key, _)| key >> 56 <= Template::End as u64));
    assert!(FEATURES[PAPER_FEATURES..].iter().all(|&name| language.reranker[name] == 0.0));
}

fn captions_are_right(model: &Model, scenes: &[Scene]) {
    let mut captioner = Captioner::new(model, Options::default()).unwrap();
    for Scene { path, colour, shape } in scenes {
        let description = captioner.describe(&Photo::open(path).unwrap()).unwrap();
        let text = description.text;
        assert!(description.confidence.is_some_and(|chance| chance > 0.8), "{text}");
        let ending = text.strip_prefix(&format!("A {colour} {shape}"));
        let is_right = matches!(
            ending,
            Some(
                "." | " on a grey wall."
                    | " painted on a wall."
                    | " painted on a grey wall."
                    | " on a wall."
            )
        );
        assert!(is_right, "a {colour} {shape} got {text:?}");
    }
}

fn unseen_stripes_are_declined(model: &Model, folder: &Path) {
    let path = folder.join("kinds/stripes/0.png");
    draw_stripes(&path, 900);
    let mut captioner = Captioner::new(model, Options::default()).unwrap();
    let status = captioner.describe(&Photo::open(&path).unwrap()).unwrap().status;
    assert_eq!(status, Status::Declined(Reason::Chart));

    let refusal = mobilenet_trainer(folder, "misnamed.ecap").output().unwrap();
    let message = String::from_utf8_lossy(&refusal.stderr);
    assert!(!refusal.status.success() && message.contains("none of the folders"), "{message}");
    std::fs::remove_file(path).unwrap();
}

fn results_match_pytorch(model: &Model, mut python: Command, checkpoint: &Path, scenes: &[Scene]) {
    const SENTENCE: &str = "a red cross painted on a wall";
    python
        .arg("tests/oracle.py")
        .arg(checkpoint)
        .arg(SENTENCE)
        .args(scenes.iter().map(|s| &s.path));
    let oracle: Value =
        serde_json::from_slice(&python.stderr(Stdio::inherit()).output().unwrap().stdout).unwrap();
    let assert_within = |tolerance: f32, found: &[f32], expected: &Value| {
        let expected: Vec<f32> = serde_json::from_value(expected.clone()).unwrap();
        assert_eq!(found.len(), expected.len());
        assert!(
            found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < tolerance),
            "{found:?}\n{expected:?}"
        );
    };

    let exact = Options { precision: Precision::Exact, ..Options::default() };
    let mut captioner = Captioner::new(model, exact).unwrap();
    for (index, scene) in scenes.iter().enumerate() {
        let results = captioner.run_network(&Photo::open(&scene.path).unwrap()).unwrap();
        assert_within(0.01, &results.words, &oracle["photos"][index]["words"]);
        assert_within(0.01, &results.embedding, &oracle["photos"][index]["embedding"]);
        // Logits reach a few tens, so fp16 weights move them more than they do the other results.
        assert_within(0.1, &results.kinds, &oracle["photos"][index]["kinds"]);
    }
    let words = Encoder::new(model.lexicon()).encode(&tokenize(SENTENCE));
    let mut encoder = TextEncoder::new(&model.pack().text_tower);
    assert_within(0.01, encoder.encode(model.lexicon(), &words), &oracle["sentence"]);
}

fn converter() -> Command {
    Command::new(env!("CARGO_BIN_EXE_edgecap-convert"))
}

fn assert_same_bytes(a: &Path, b: &Path) {
    assert!(std::fs::read(a).unwrap() == std::fs::read(b).unwrap(), "{a:?} differs from {b:?}");
}

fn the_checkpoint_alone_gives_the_same_pack(checkpoint: &Path, pack: &Path, folder: &Path) {
    std::fs::copy(checkpoint, folder.join("alone.pt")).unwrap();
    succeed(converter().arg(folder.join("alone.pt")).env("PATH", ""));
    assert_same_bytes(&folder.join("alone.ecap"), pack);
}

fn broken_checkpoints_are_refused(python: &Path, checkpoint: &Path, pack: &Path) {
    let (before, broken) = (std::fs::read(pack).unwrap(), pack.with_extension("pt"));
    for (edit, complaint) in [
        ("del s['detector.fc7.bias']", "detector.fc7.bias is missing"),
        ("s['detector.fc8.weight'][0, 0] = torch.nan", "detector.fc8.weight holds NaN"),
        ("s['backbone.bn1.weight'] *= 1e7", "conv_stem.weight gives the weight"),
        ("s['image_tower.2.bias'] = torch.zeros(3)", "image_tower.2.bias has shape [3]"),
        ("c['config']['words'].reverse()", "different words"),
    ] {
        let script = format!(
            "import sys, torch; c = torch.load(sys.argv[1]); s = c['state_dict']; \
             {edit}; torch.save(c, sys.argv[2])"
        );
        succeed(Command::new(python).args(["-c", &script]).arg(checkpoint).arg(&broken));
        let output = converter().arg(&broken).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(complaint), "{message}");
        assert!(std::fs::read(pack).unwrap() == before);
    }
}

fn an_interrupted_run_ends_in_the_same_pack(folder: &Path, pack: &Path) {
    // Closing its standard error stops both halves of the trainer at their next line of progress.
    let mut running =
        mobilenet_trainer(folder, "resumed/shapes.ecap").stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(running.stderr.take().unwrap()).lines();
    assert!(lines.map(Result::unwrap).any(|line| line.contains("fold-1, epoch 2")));
    assert!(!running.wait().unwrap().success());

    let log = succeed(&mut mobilenet_trainer(folder, "resumed/shapes.ecap"));
    assert!(!log.contains("fold-2, epoch 1") && log.contains("fold-2, epoch 2"), "{log}");
    assert_same_bytes(&folder.join("resumed/shapes.ecap"), pack);
}
