//! The `edgecap` and `edgecap-convert` programs, run as a user would run them.

#[path = "../../tests/common/mod.rs"]
mod common;
mod programs;

use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Stdio},
};

use image::{RgbImage, imageops};
use programs::{CAT, COFFEE, Run, command, edgecap};
use serde_json::{Value, json};

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../models/tiny.ecap");

fn here() -> &'static Path {
    Path::new(".")
}

#[test]
fn the_readme_shows_real_output() {
    let run = edgecap(here(), &["describe", CAT]);
    assert_eq!((run.code, run.errors.as_str(), run.out.lines().count()), (0, "", 1));
    assert!(include_str!("../../README.md").contains(&format!("\n{}", run.out)), "{}", run.out);
}

#[test]
fn a_pipe_and_a_pack_file_give_the_same_caption() {
    let expected = edgecap(here(), &["describe", CAT]).out;
    assert_eq!(
        edgecap(here(), &["describe", "--model", TINY, "--threads", "3", CAT]).out,
        expected
    );
    for arguments in [&["describe"][..], &["describe", "-"]] {
        assert_eq!(
            Run::of(command(here(), arguments).stdin(File::open(CAT).unwrap())).out,
            expected
        );
    }
}

#[test]
fn a_folder_is_answered_in_order_and_a_bad_file_stops_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("more")).unwrap();
    for (name, bytes) in [
        ("b.jpg", b"not a photo".into()),
        ("a.JPG", fs::read(CAT).unwrap()),
        ("more/really-a-jpeg.png", fs::read(CAT).unwrap()),
        ("notes.txt", Vec::new()),
        ("._a.JPG", Vec::new()),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    image::RgbImage::new(40, 30).save(folder.path().join("c.png")).unwrap();

    let run = edgecap(folder.path(), &["describe", "--json", "."]);
    let lines = run.lines();
    let outcomes: Vec<_> = lines
        .iter()
        .map(|line| json!([line["status"], line["reason"], line["caption"].is_string()]))
        .collect();
    let expected = [
        json!(["described", null, true]),
        json!(["error", "unknown_format", false]),
        json!(["declined", "dark", false]),
        json!(["described", null, true]),
    ];
    assert_eq!((run.code, outcomes), (1, expected.into()));

    let cat = &lines[0];
    assert_eq!([&cat["model"], &cat["device"], &cat["words"][0]["word"]], ["tiny", "cpu", "cat"]);
    assert_eq!(cat["words"][0]["box"].as_array().unwrap().len(), 4);
    assert!(
        ["decode", "detect", "generate", "rerank", "total"]
            .iter()
            .all(|stage| cat["ms"][stage].is_number())
    );
    assert!(
        edgecap(folder.path(), &["describe", "."]).out.contains("c.png: Too dark to describe.\n")
    );
}

#[test]
fn each_failure_is_one_line_that_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (mut pack, write) = (fs::read(TINY).unwrap(), |name, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap()
    });
    write("empty.jpg", b"");
    write("stub.jpg", &fs::read(CAT).unwrap()[..100]);
    write("half.jpg", &fs::read(CAT).unwrap()[..9000]);
    write("half.ecap", &pack[..pack.len() / 2]);
    pack[1 << 20] ^= 1;
    write("flipped.ecap", &pack);
    fs::create_dir(folder.path().join("bare")).unwrap();
    for (arguments, cause) in [
        (&["describe", "missing\n.jpg"][..], "missing\\n.jpg: "),
        (&["words", "missing.jpg"], "missing.jpg: "),
        (&["describe", "empty.jpg"], "empty.jpg: cannot decode the image: it is empty"),
        (&["describe", "stub.jpg"], "stub.jpg: cannot decode"),
        (&["describe", "half.jpg"], "half.jpg: cannot decode"),
        (&["describe", "bare"], "no photos in this folder"),
        (&["describe", "--max-pixels", "1000", CAT], "--max-pixels: the image is 451×300"),
        (&["describe", "--model", "half.ecap", CAT], "truncated"),
        (&["describe", "--model", "flipped.ecap", CAT], "damaged"),
        (&["describe", "--model", CAT, CAT], "not an .ecap pack"),
        (&["describe", "--device", "vulkan:99", CAT], "device vulkan:99 is not available"),
        (&["words", CAT, "--heatmap", "nowhere/heat.png"], "cannot write nowhere/heat.png"),
        (&["words", CAT, "--heatmap", "heat.jpg"], "a heatmap is a PNG"),
    ] {
        edgecap(folder.path(), arguments).assert_fails_saying(cause);
    }
    for wrong_call in
        [&["describe", "--device", "tpu", CAT][..], &["describe", "--threads", "0"], &["words"]]
    {
        assert_eq!(edgecap(folder.path(), wrong_call).code, 2);
    }
}

#[test]
fn vulkan_without_a_driver_is_an_error_and_not_the_cpu() {
    let mut describe = command(here(), &["describe", "--device", "vulkan", CAT]);
    describe.env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json");
    Run::of(&mut describe).assert_fails_saying("device vulkan is not available");
}

#[test]
fn auto_looks_once_for_a_large_job_and_never_takes_a_software_renderer() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache");
    let run = |arguments: &[&str]| {
        Run::of(command(folder.path(), arguments).env("EDGECAP_CACHE", &cache)).succeeded()
    };
    let surveys = || {
        let files = cache.read_dir().into_iter().flatten().map(Result::unwrap);
        let surveys = files.filter(|file| file.file_name().to_string_lossy().starts_with("survey"));
        Vec::from_iter(surveys.map(|file| file.metadata().unwrap().modified().unwrap()))
    };
    assert_eq!(run(&["describe", "--json", CAT]).lines()[0]["device"], "cpu");
    assert!(!cache.exists(), "one photo is not worth waking a driver for");

    // Photos that are missing count towards the job, and take no time.
    std::fs::write(folder.path().join("list"), "missing.jpg\n".repeat(50_000)).unwrap();
    let large_job = || {
        let mut describe = command(folder.path(), &["describe", "--json", "--files-from", "list"]);
        let out = Run::of(describe.env("EDGECAP_CACHE", &cache)).out;
        serde_json::from_str::<Value>(out.lines().next().unwrap()).unwrap()["device"].clone()
    };
    let (device, first) = (large_job(), surveys());
    assert_eq!((large_job(), surveys(), first.len()), (device.clone(), first, 1));

    let listed = run(&["devices"]).out;
    let line = listed.lines().find(|line| line.starts_with(device.as_str().unwrap())).unwrap();
    assert!(!line.contains("software renderer"), "{listed}");
    assert!(listed.lines().last().unwrap().contains(&format!("on {}", device.as_str().unwrap())));
}

#[test]
fn a_gpu_gives_the_cpus_words_and_captions() {
    let listed = edgecap(here(), &["devices"]).out;
    let devices: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
    let ["cpu", gpu, .., "auto"] = devices[..] else {
        assert_eq!(devices, ["cpu", "auto"]);
        return common::skip("captioning on a GPU", "this machine has no GPU");
    };
    let describe = |device| {
        edgecap(
            here(),
            &["describe", "--json", "--precision=exact", "--device", device, CAT, COFFEE],
        )
        .lines()
    };
    let (on_cpu, on_gpu) = (describe("cpu"), describe(gpu));
    assert_eq!(on_gpu.len(), 2);
    for (on_cpu, on_gpu) in on_cpu.iter().zip(on_gpu) {
        assert_eq!((&on_gpu["device"], &on_gpu["caption"]), (&json!(gpu), &on_cpu["caption"]));
        let probability = |line: &Value| line["words"][0]["probability"].as_f64().unwrap();
        assert!((probability(on_cpu) - probability(&on_gpu)).abs() < 1e-3);
    }
}

#[test]
fn words_lists_the_detections_and_draws_them() {
    let folder = tempfile::tempdir().unwrap();
    let run = edgecap(folder.path(), &["words", COFFEE, "--heatmap", "heat.png"]);
    assert!(run.out.lines().nth(1).unwrap().starts_with("cup "), "{}", run.out);
    let picture = image::open(folder.path().join("heat.png")).unwrap().into_rgb8();
    assert!(picture.width() > 600 && picture.pixels().any(|pixel| pixel.0 == [255; 3]));

    let count = |flags: &[&str]| {
        let run = edgecap(here(), &[&["words", "--json", COFFEE], flags].concat());
        run.lines()[0]["words"].as_array().unwrap().len()
    };
    assert_eq!((count(&[]), count(&["--all"])), (run.out.lines().count() - 1, 1000));

    fs::copy(CAT, folder.path().join("cat.jpg")).unwrap();
    edgecap(folder.path(), &["words", "cat.jpg", "--heatmap", "./cat.jpg"])
        .assert_fails_saying("is the input");
}

#[test]
fn a_turn_and_a_region_choose_what_is_described() {
    let folder = tempfile::tempdir().unwrap();
    let mut both = RgbImage::new(1051, 400);
    imageops::replace(&mut both, &image::open(COFFEE).unwrap().into_rgb8(), 0, 0);
    imageops::replace(&mut both, &image::open(CAT).unwrap().into_rgb8(), 600, 100);
    imageops::rotate90(&both).save(folder.path().join("both.png")).unwrap();
    let describe = |region| {
        edgecap(folder.path(), &["describe", "both.png", "--rotate", "-90", "--region", region])
    };
    assert!(describe("600,100,9999,9999").out.contains(" cat"));
    assert!(
        describe("0, 0, 600, 400").out.contains(" c")
            && !describe("0,0,600,400").out.contains(" cat")
    );
    describe("1051,0,5,5").assert_fails_saying("covers none of the 1051×400 picture");
    assert_eq!(describe("0,0,5").code, 2);
}

#[test]
fn bench_times_the_stages_and_the_layers() {
    let out = edgecap(here(), &["bench", "--layers"]).succeeded().out;
    let time = |stage| -> f32 {
        out.lines()
            .find_map(|line| line.strip_prefix(stage))
            .unwrap()
            .trim_end_matches(" ms")
            .trim()
            .parse()
            .unwrap()
    };
    assert!(0.0 < time("detect") && time("detect") < time("total"), "{out}");
    assert!(out.contains("depthwise 5×5") && out.contains("6×6×1000"), "{out}");
}

#[test]
fn completions_and_the_manual_cover_the_options() {
    let folder = tempfile::tempdir().unwrap();
    assert!(edgecap(here(), &["completions", "bash"]).out.contains("--files-from"));
    edgecap(folder.path(), &["manual", "."]).succeeded();
    assert!(fs::read_to_string(folder.path().join("edgecap-watch.1")).unwrap().contains("fps"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(command(here(), &["describe", CAT]).stdout(Stdio::from(writer)));
    assert_eq!((run.code, run.errors.as_str()), (0, ""));

    let mut after_a_failure = command(here(), &["describe", "missing.jpg", CAT]);
    assert_eq!(Run::of(after_a_failure.stdout(std::io::pipe().unwrap().1)).code, 1);
    let mut as_json = command(here(), &["describe", "--json", "missing.jpg"]);
    assert_eq!(Run::of(as_json.stdout(std::io::pipe().unwrap().1)).code, 1);
}

#[test]
fn a_jpeg_that_lacks_only_its_end_marker_is_whole() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), fs::read(CAT).unwrap());
    fs::write(folder.path().join("cat.jpg"), &bytes[..bytes.len() - 2]).unwrap();
    assert_eq!(
        edgecap(folder.path(), &["words", "cat.jpg"]).out,
        edgecap(here(), &["words", CAT]).out
    );
}

#[cfg(unix)]
#[test]
fn pipes_and_links_are_left_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::copy(CAT, at("cat.jpg")).unwrap();
    assert!(Command::new("mkfifo").arg(at("a pipe.jpg")).status().unwrap().success());
    assert_eq!(edgecap(folder.path(), &["describe", "."]).out.lines().count(), 1);

    fs::write(at("target"), "").unwrap();
    std::os::unix::fs::symlink("target", at("link")).unwrap();
    edgecap(folder.path(), &["words", CAT, "--heatmap", "link"]);
    assert!(at("link").is_symlink() && fs::read(at("target")).unwrap().starts_with(b"\x89PNG"));

    let mut from_stdin = command(folder.path(), &["words", "-", "--heatmap", "cat.jpg"]);
    Run::of(from_stdin.stdin(File::open(at("cat.jpg")).unwrap()))
        .assert_fails_saying("is the input");
}

#[test]
fn the_converter_runs_nothing_from_a_pickle_and_loses_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let convert = |arguments: &[&str]| {
        Run::of(
            Command::new(env!("CARGO_BIN_EXE_edgecap-convert"))
                .current_dir(&folder)
                .args(arguments),
        )
    };
    // Python's `pickle.load` would make the folder `made`.
    fs::write(folder.path().join("model.pt"), b"\x80\x02cos\nmkdir\nX\x04\0\0\0made\x85R.")
        .unwrap();
    fs::write(folder.path().join("model.ecap"), "an earlier pack").unwrap();
    convert(&["model.pt"]).assert_fails_saying("model.pt: ");
    convert(&["missing.pt"]).assert_fails_saying("missing.pt: ");
    convert(&["model.ecap"]).assert_fails_saying("is the input");
    assert!(!folder.path().join("made").exists());
    assert_eq!(fs::read_to_string(folder.path().join("model.ecap")).unwrap(), "an earlier pack");
}
