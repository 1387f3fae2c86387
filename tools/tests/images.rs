//! Image files as people bring them, against Pillow, and files that are broken or too large.

#[path = "../../tests/common/mod.rs"]
mod common;
mod programs;

use std::{assert_matches, fs, io::Cursor, process::Command};

use edgecap::{Captioner, Decoder, Error, Model, Options, Photo};
use image::{ImageFormat, imageops::FilterType};
use programs::{CAT, Run};

fn mean_error(a: &[u8], b: &[u8]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / a.len() as f32
}

fn encoded(picture: &image::DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[test]
fn every_way_to_save_a_photo_gives_what_a_viewer_shows() {
    let Some(python) = common::python("the image formats") else { return };
    let folder = tempfile::tempdir().unwrap();
    Run::of(Command::new(python).args(["tests/make_images.py", CAT]).arg(folder.path()))
        .succeeded();
    let mut captioner = Captioner::new(&Model::tiny().unwrap(), Options::default()).unwrap();
    let (mut count, mut faults) = (0, Vec::new());
    for entry in folder.path().read_dir().unwrap() {
        let seen = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = seen.strip_suffix(".seen.png") else { continue };
        let expected = image::open(folder.path().join(&seen)).unwrap().into_rgb8();
        let photo =
            Photo::open(folder.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        let error = mean_error(&photo.to_rgb(expected.width(), expected.height()), &expected);
        let names_the_cat = !name.starts_with("colour")
            || captioner.describe(&photo).unwrap().words[0].word == "cat";
        if (photo.width(), photo.height()) != expected.dimensions() || error > 3.0 || !names_the_cat
        {
            faults.push(format!("{name}: off by {error}"));
        }
        count += 1;
    }
    assert!(count > 65 && faults.is_empty(), "{count} files: {faults:#?}");
}

#[test]
fn scaling_agrees_with_another_triangle_filter() {
    let (mut rng, cat) = (fastrand::Rng::with_seed(0), image::open(CAT).unwrap());
    for _ in 0..20 {
        let part = cat.crop_imm(150, 100, rng.u32(1..200), rng.u32(1..200)).into_rgb8();
        let (width, height) = (rng.u32(1..90), rng.u32(1..90));
        let expected = image::imageops::resize(&part, width, height, FilterType::Triangle);
        let found =
            Photo::from_rgb(part.width(), part.height(), &*part).unwrap().to_rgb(width, height);
        assert!(
            found.len() == expected.len()
                && found.iter().zip(&*expected).all(|(a, b)| a.abs_diff(*b) <= 1)
        );
    }
}

#[test]
fn a_large_jpeg_looks_the_same_at_its_reduced_size() {
    let model = Model::tiny().unwrap();
    for (width, height) in [(999, 701), (1931, 1285), (2563, 2569)] {
        let bytes = encoded(
            &image::open(CAT).unwrap().resize_exact(width, height, FilterType::Triangle),
            ImageFormat::Jpeg,
        );
        let whole = Decoder::default().decode(&bytes).unwrap().to_rgb(320, 320);
        for bytes in [&bytes[..], &bytes[..bytes.len() - 2]] {
            let reduced = Decoder::for_model(&model).decode(bytes).unwrap();
            assert_eq!((reduced.width(), reduced.height()), (width, height));
            assert!(mean_error(&reduced.to_rgb(320, 320), &whole) < 2.0);
        }
        let cut = Decoder::for_model(&model).decode(&bytes[..bytes.len() * 9 / 10]);
        assert_matches!(cut, Err(Error::Decode(_)));
    }
}

#[test]
fn a_jpeg_that_is_cut_short_is_refused_even_with_an_end_marker() {
    let mut picture =
        image::open(CAT).unwrap().resize_exact(1400, 900, FilterType::Triangle).into_rgb8();
    // A picture may really end in the grey that the decoder fills in.
    picture.rows_mut().skip(850).flatten().for_each(|pixel| pixel.0 = [128; 3]);
    let picture = image::DynamicImage::from(picture);
    for picture in [picture.to_luma8().into(), picture] {
        let bytes = encoded(&picture, ImageFormat::Jpeg);
        for decoder in [Decoder::default(), Decoder::for_model(&Model::tiny().unwrap())] {
            decoder.decode(&bytes).unwrap();
            for percent in [3, 20, 47, 71, 90] {
                let cut = [&bytes[..bytes.len() * percent / 100], b"\xff\xd9"].concat();
                assert_matches!(decoder.decode(&cut), Err(Error::Decode(_)), "{percent}%");
            }
        }
    }
}

#[test]
fn a_damaged_file_gives_a_picture_or_an_error_and_a_halved_one_an_error() {
    use ImageFormat::*;
    let (mut rng, picture) =
        (fastrand::Rng::with_seed(0), image::open(CAT).unwrap().thumbnail(48, 48));
    let decoder = Decoder { max_pixels: 1 << 20, min_side: Some(8) };
    for format in [Jpeg, Png, WebP, Gif, Bmp, Tiff, Ico] {
        let bytes = encoded(
            &if format == Ico { picture.to_rgba8().into() } else { picture.clone() },
            format,
        );
        assert!(
            decoder.decode(&bytes).is_ok() && decoder.decode(&bytes[..bytes.len() / 2]).is_err(),
            "{format:?}"
        );
        for _ in 0..300 {
            let mut damaged = bytes.clone();
            for _ in 0..rng.usize(1..4) {
                let reach = rng.choice([40, 200, bytes.len()]).unwrap();
                damaged[rng.usize(..reach)] = rng.u8(..);
            }
            if let Ok(photo) = decoder.decode(&damaged) {
                assert_eq!(photo.to_rgb(9, 7).len(), 9 * 7 * 3);
            }
        }
    }
}

/// One pixel, whose samples are the file's own first bytes.
fn tiff_of(samples: u16, colours: u16, compression: u16, is_planar: bool) -> Vec<u8> {
    let strips = if is_planar { samples } else { 1 };
    // Each is a tag, a count, and a byte that is repeated so often.
    let tags = [
        (256_u16, 1, 1),
        (257, 1, 1),
        (258, 1, 8),
        (259, 1, compression),
        (262, 1, colours),
        (273, strips, 0),
        (277, 1, samples),
        (279, strips, samples / strips),
        (284, 1, 1 + u16::from(is_planar)),
    ];
    let entry = |(tag, count, value)| [tag, 1, count, 0, value * 0x101, value * 0x101];
    let header = [0x4949, 42, 8, 0, tags.len() as u16];
    let shorts = header.into_iter().chain(tags.into_iter().flat_map(entry)).chain([0, 0]);
    shorts.flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_tiff_that_cannot_be_read_is_refused_by_name() {
    let [grey, rgb, cmyk, lab, plain, group_3] = [1, 2, 5, 8, 1, 3];
    let decode = |bytes: Vec<u8>| Decoder::default().decode(&bytes);
    assert_eq!(decode(tiff_of(3, rgb, plain, false)).unwrap().to_rgb(1, 1), b"II*");
    for (bytes, cause) in [
        (tiff_of(4, cmyk, plain, true), "save it as interleaved"),
        (tiff_of(1, grey, group_3, false), "Group 3 fax: save it with LZW"),
        (tiff_of(3, lab, plain, false), "CIELab"),
    ] {
        let message = decode(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_endless_stream_is_refused() {
    use std::io::Read;
    let (decoder, jpeg) = (Decoder { max_pixels: 1 << 20, min_side: None }, fs::read(CAT).unwrap());
    assert_matches!(decoder.read(jpeg.chain(std::io::repeat(0))), Err(Error::TooManyBytes { .. }));
    assert_matches!(decoder.read(std::io::repeat(0)), Err(Error::UnknownFormat));
}

#[cfg(target_os = "linux")]
#[test]
fn a_header_that_asks_for_too_much_is_refused_under_a_memory_cap() {
    let folder = tempfile::tempdir().unwrap();
    let mut png = encoded(&image::open(CAT).unwrap(), ImageFormat::Png);
    for (size, cause) in [
        ([20_000_u32, 20_000], "--max-pixels"),
        ([200_000, 1], "no side"),
        ([15_000, 15_000], "no memory"),
    ] {
        png[16..24].copy_from_slice(size.map(u32::to_be_bytes).as_flattened());
        let checksum = crc32fast::hash(&png[12..29]);
        png[29..33].copy_from_slice(&checksum.to_be_bytes());
        fs::write(folder.path().join("huge.png"), &png).unwrap();
        let mut capped = Command::new("sh");
        capped.args([
            "-c",
            "ulimit -v 500000; exec \"$0\" describe --model tiny --threads 1 huge.png",
            env!("CARGO_BIN_EXE_edgecap"),
        ]);
        Run::of(capped.current_dir(&folder)).assert_fails_saying(cause);
    }
}
