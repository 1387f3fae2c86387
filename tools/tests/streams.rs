//! The command as another program drives it: lists of paths, streams of frames, and speech.

mod programs;

use std::{
    fs,
    io::{BufRead, BufReader, Cursor, Write},
    path::Path,
    process::Stdio,
};

use image::{ImageFormat, RgbImage, imageops};
use programs::{CAT, COFFEE, Run, command, edgecap};

#[test]
fn each_path_is_answered_before_the_next_is_sent() {
    let mut describe = command(Path::new("."), &["describe", "--json", "--files-from", "-"]);
    let mut running = describe.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut paths, mut answers) =
        (running.stdin.take().unwrap(), BufReader::new(running.stdout.take().unwrap()).lines());
    for (path, expected) in
        [(CAT, " cat"), ("missing.jpg", "unreadable"), ("-", "unreadable"), (COFFEE, "cup")]
    {
        write!(paths, "\n{path}\r\n").unwrap();
        assert!(answers.next().unwrap().unwrap().contains(expected));
    }
    drop(paths);
    assert_eq!((answers.count(), running.wait().unwrap().code()), (0, Some(1)));
}

#[test]
fn many_threads_answer_in_order_and_as_one_does() {
    let paths = [CAT, COFFEE, "missing.jpg", COFFEE].repeat(8);
    let describe = |threads| {
        edgecap(Path::new("."), &[&["describe", "--threads", threads], &paths[..]].concat()).out
    };
    assert_eq!(describe("8"), describe("1"));
    assert_eq!(describe("3").lines().count(), 24);
}

#[cfg(target_os = "linux")]
#[test]
fn no_file_name_can_forge_a_line() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let folder = tempfile::tempdir().unwrap();
    let names = [&b"a\nb.jpg: A dog"[..], b"\x1b[2J\r", b"caf\xe9", "x\u{2028}y\u{85}".as_bytes()];
    for name in names {
        fs::copy(CAT, folder.path().join(OsStr::from_bytes(name))).unwrap();
    }
    fs::write(folder.path().join("list"), names.join(&0)).unwrap();
    for format in [&[][..], &["--json"]] {
        let out = edgecap(
            folder.path(),
            &[&["describe", "--null", "--files-from", "list"], format].concat(),
        )
        .succeeded()
        .out;
        assert_eq!(
            Vec::from_iter(out.matches(|c: char| c.is_control() || c == '\u{2028}')),
            ["\n"; 4]
        );
    }
}

/// Two seconds each of a cat, a cup, darkness and the cat again, at 8 frames a second, with shake
/// and noise. One frame of the cup cuts into the first cat.
fn film() -> Vec<RgbImage> {
    let mut rng = fastrand::Rng::with_seed(0);
    let [cat, cup] =
        [CAT, COFFEE].map(|path| image::open(path).unwrap().thumbnail_exact(340, 260).into_rgb8());
    let dark = RgbImage::new(340, 260);
    let frame = |index: usize| {
        let scene = if index == 8 { &cup } else { [&cat, &cup, &dark, &cat][index / 16] };
        let mut frame =
            imageops::crop_imm(scene, rng.u32(..20), rng.u32(..20), 320, 240).to_image();
        frame.iter_mut().for_each(|level| *level = level.saturating_add(rng.u8(..12)));
        frame
    };
    (0..64).map(frame).collect()
}

fn watch(stream: &[u8], options: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("film"), stream).unwrap();
    edgecap(folder.path(), &[&["watch", "film"], options].concat())
}

#[test]
fn watch_speaks_once_for_each_scene() {
    let (mut y4m, mut mjpeg) =
        (b"YUV4MPEG2 W320 H240 F8:1 Ip C444 XCOLORRANGE=FULL\n".to_vec(), Vec::new());
    for frame in film() {
        y4m.extend(b"FRAME\n");
        for (weights, offset) in [
            ([0.299, 0.587, 0.114], 0.0),
            ([-0.169, -0.331, 0.5], 128.0),
            ([0.5, -0.419, -0.081], 128.0),
        ] {
            y4m.extend(frame.pixels().map(|rgb| {
                (0..3).map(|c| weights[c] * f32::from(rgb[c])).fold(offset, |a, b| a + b) as u8
            }));
        }
        let mut jpeg = Cursor::new(Vec::new());
        frame.write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
        // As a web camera sends it, and with a thumbnail's markers inside a segment.
        mjpeg.extend(
            b"--frame\r\nContent-Type: image/jpeg\r\n\r\n\xff\xd8\xff\xe9\0\x06\xff\xd8\xff\xd9",
        );
        mjpeg.extend(&jpeg.get_ref()[2..]);
    }
    for (stream, options) in [(y4m, &["--json"][..]), (mjpeg, &["--json", "--fps", "8"])] {
        let lines = watch(&stream[..stream.len() - 100], options).succeeded().lines();
        assert_eq!(lines.len(), 4, "{lines:#?}");
        for ((line, start), subject) in
            lines.iter().zip([0.0, 2.0, 4.0, 6.0]).zip(["cat", "cup", "dark", "cat"])
        {
            assert!(
                (start..start + 0.6).contains(&line["time"].as_f64().unwrap())
                    && line.to_string().contains(subject),
                "{line}"
            );
        }
    }
}

#[test]
fn watch_names_what_is_wrong_with_a_stream() {
    assert!(watch(&fs::read(CAT).unwrap(), &[]).out.contains(" cat"));
    for (stream, cause) in [
        (&b""[..], "no frame"),
        (&vec![b'x'; 2 << 20], "neither Y4M nor MJPEG"),
        (b"\xff\xd8\xff\xd9", "cannot decode"),
        (b"YUV4MPEG2 W90000 H90000 F1:1\n", "--max-pixels"),
        (b"YUV4MPEG2 W2 H2 F1:1 C420p10\n", "-pix_fmt yuv420p"),
        (b"YUV4MPEG2 nonsense\n", "Y4M header"),
    ] {
        watch(stream, &[]).assert_fails_saying(cause);
    }
}

#[cfg(unix)]
#[test]
fn speech_dispatcher_gets_the_caption_as_one_argument_after_its_options() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let describe =
        |path| Run::of(command(folder.path(), &["describe", "--speak", CAT]).env("PATH", path));
    assert!(describe("/nowhere").errors.contains("comes with speech-dispatcher"));

    fs::write(folder.path().join("spd-say"), "#!/bin/sh\nprintf '%s\\n' \"$@\" > said").unwrap();
    fs::set_permissions(folder.path().join("spd-say"), fs::Permissions::from_mode(0o755)).unwrap();
    let out = describe(".").succeeded().out;
    assert!(
        fs::read_to_string(folder.path().join("said")).unwrap().ends_with(&format!("\n--\n{out}"))
    );
}
