//! Builds the C programs against the header, with AddressSanitizer, and runs them and the Python one.

#![cfg(target_os = "linux")]

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
    sync::LazyLock,
};

use edgecap::Photo;
use serde_json::Value;
use tempfile::TempDir;

const CAT: &str = "../../samples/cat.jpg";

/// Cargo builds it for this test, and says where only if asked.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    // From the workspace's root, the features are those that `cargo test` has just built.
    let arguments = ["test", "--no-run", "--test=from_c", "--message-format=json"];
    let messages = output(Command::new(env!("CARGO")).args(arguments).current_dir("../.."));
    let files = |line| serde_json::from_str::<Value>(line).unwrap()["filenames"].take();
    let paths = |files| serde_json::from_value::<Vec<PathBuf>>(files).unwrap_or_default();
    messages
        .lines()
        .map(files)
        .flat_map(paths)
        .find(|path| path.ends_with("libedgecap_c.so"))
        .unwrap()
});

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The command that runs the program, and the folder that it is in.
fn built(source: &str) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let (program, installed) =
        (folder.path().join("program"), folder.path().join("libedgecap.so.0"));
    std::os::unix::fs::symlink(&*LIBRARY, &installed).unwrap();
    let flags =
        "-std=c11 -Wall -Wextra -Wpedantic -Werror -fsanitize=address -pthread -Iinclude -o";
    output(Command::new("cc").args(flags.split(' ')).arg(&program).arg(source).arg(installed));
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", folder.path());
    (command, folder)
}

#[test]
fn the_library_keeps_its_headers_promises() {
    let (mut interface, _folder) = built("tests/interface.c");
    output(interface.args(["../../models/tiny.ecap", CAT]));
}

#[test]
fn the_camera_example_describes_each_frame() {
    let (mut camera, folder) = built("examples/camera.c");
    let rgb = Photo::open(CAT).unwrap().to_rgb(320, 240);
    let luma =
        Vec::from_iter(rgb.chunks(3).map(|pixel| 16 + (u16::from(pixel[1]) * 219 / 255) as u8));
    let colourless = vec![128; luma.len() / 2];
    fs::write(
        folder.path().join("frames"),
        [&luma, &colourless, &vec![16; luma.len()], &colourless].map(|p| &p[..]).concat(),
    )
    .unwrap();
    let out = output(
        camera.args(["320", "240"]).stdin(File::open(folder.path().join("frames")).unwrap()),
    );
    assert!(out.contains(" cat") && out.ends_with(".\nToo dark to describe.\n"), "{out}");
}

#[test]
fn the_python_example_describes_a_photo() {
    let out =
        output(Command::new("python3").arg("examples/screen_reader.py").arg(&*LIBRARY).arg(CAT));
    assert!(out.contains(" cat"), "{out}");
}
