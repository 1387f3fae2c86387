//! What a listener hears from the built-in model, for pictures that are drawn or spoilt here.

mod programs;

use std::{collections::BTreeSet, path::Path};

use edgecap::{Captioner, Description, Model, Options, Photo, Reason, Status, format::Pack};
use embedded_graphics::{
    mock_display::MockDisplay,
    mono_font::{MonoTextStyle, ascii::FONT_7X13},
    pixelcolor::BinaryColor,
    prelude::*,
    text::{Baseline, Text},
};
use image::{Rgb, RgbImage, imageops};
use programs::{CAT, COFFEE, edgecap};

const WHITE: Rgb<u8> = Rgb([255; 3]);
const BLACK: Rgb<u8> = Rgb([0; 3]);

fn sample(path: &str) -> RgbImage {
    image::open(path).unwrap().into_rgb8()
}

fn describe(model: &Model, picture: &RgbImage, options: Options) -> Description {
    let photo = Photo::from_rgb(picture.width(), picture.height(), &picture.as_raw()[..]).unwrap();
    Captioner::new(model, options).unwrap().describe(&photo).unwrap()
}

fn by_default(picture: &RgbImage) -> Description {
    describe(&Model::tiny().unwrap(), picture, Options::default())
}

fn changed(edit: impl FnOnce(&mut Pack)) -> Model {
    let mut pack = Model::tiny().unwrap().pack().clone();
    edit(&mut pack);
    Model::from_pack(pack).unwrap()
}

fn with_levels(mut picture: RgbImage, change: fn(f32) -> f32) -> RgbImage {
    picture.iter_mut().for_each(|level| *level = change(f32::from(*level)) as u8);
    picture
}

fn write(picture: &mut RgbImage, left: u32, top: u32, text: &str, ink: Rgb<u8>) {
    for (index, letter) in (0..).zip(text.chars()) {
        let (mut cell, style) =
            (MockDisplay::new(), MonoTextStyle::new(&FONT_7X13, BinaryColor::On));
        let letter = letter.to_string();
        Text::with_baseline(&letter, Point::zero(), style, Baseline::Top).draw(&mut cell).unwrap();
        for point in cell.bounding_box().points().filter(|&point| cell.get_pixel(point).is_some()) {
            picture.put_pixel(left + 7 * index + point.x as u32, top + point.y as u32, ink);
        }
    }
}

fn page(paper: Rgb<u8>, ink: Rgb<u8>) -> RgbImage {
    let mut page = RgbImage::from_pixel(800, 600, paper);
    let lines = include_str!("../../LICENSE-APACHE").lines().skip(8).take(32);
    (0..).zip(lines).for_each(|(row, line)| write(&mut page, 40, 30 + 17 * row, line, ink));
    page
}

fn bar_chart() -> RgbImage {
    let heights = [120, 260, 190, 330, 80];
    let mut chart = RgbImage::from_fn(600, 440, |x, y| match (x, y) {
        (59, 40..=400) | (59..=560, 400) => BLACK,
        (60..560, ..400) if (x - 60) % 100 > 25 && 400 - y < heights[(x as usize - 60) / 100] => {
            Rgb([40, 110, 190])
        }
        _ => WHITE,
    });
    for (step, month) in (0..).zip(["May", "June", "July", "August", "Sept"]) {
        write(&mut chart, 105 + 100 * step, 408, month, BLACK);
        write(&mut chart, 25, 394 - 80 * step, &format!("{:3}-", 25 * step), BLACK);
    }
    chart
}

/// A white triangle on a red disc.
fn play_button() -> RgbImage {
    RgbImage::from_fn(96, 96, |x, y| {
        let (x, y) = (x as i32 - 48, y as i32 - 48);
        let is_triangle = x > -14 && 2 * y.abs() < 26 - x;
        if x * x + y * y < 44 * 44 && !is_triangle { Rgb([220, 40, 40]) } else { WHITE }
    })
}

#[test]
fn what_is_not_a_usable_photo_is_named_for_what_it_is() {
    let mut cases = vec![
        (page(WHITE, BLACK), Reason::ScreenOrText),
        (page(BLACK, Rgb([80, 230, 80])), Reason::ScreenOrText),
        (bar_chart(), Reason::Chart),
        (play_button(), Reason::Icon),
        (RgbImage::from_fn(400, 300, |x, _| Rgb([150 + (x / 10) as u8; 3])), Reason::Blank),
        (with_levels(sample(CAT), |level| 220.0 + level * 0.13), Reason::WashedOut),
    ];
    for photo in [CAT, COFFEE].map(sample) {
        cases.push((imageops::fast_blur(&photo, 14.0), Reason::Blurred));
        cases.push((with_levels(photo, |level| 8.0 + level * 0.11), Reason::Dark));
    }
    for (picture, reason) in cases {
        let Description { status, caption, confidence, words, .. } = by_default(&picture);
        assert_eq!((status, caption, confidence), (Status::Declined(reason), None, None));
        assert!(words.is_empty());

        let always = Options { always: true, ..Options::default() };
        let forced = describe(&Model::tiny().unwrap(), &picture, always);
        assert!(forced.status == Status::Unsure && forced.confidence.unwrap() < 0.5, "{forced:?}");
        assert_eq!(forced.text, format!("Possibly {}.", forced.caption.unwrap()));
    }
}

#[test]
fn a_photo_with_mild_faults_keeps_its_caption() {
    let mut signed = sample(CAT);
    write(&mut signed, 10, 270, "MISSING SINCE 12 MAY - PLEASE CALL", WHITE);
    let grey = image::open(CAT).unwrap().grayscale().into_rgb8();
    let (dim, soft) = (with_levels(sample(CAT), |l| l * 0.5), imageops::blur(&sample(CAT), 1.0));
    for picture in [signed, grey, dim, soft, imageops::thumbnail(&sample(CAT), 180, 120)] {
        let Description { caption, text, .. } = by_default(&picture);
        assert!(caption.is_some_and(|caption| caption.contains("cat")), "{text}");
    }
}

#[test]
fn the_hedge_follows_the_packs_confidence() {
    let (cat, usual) = (sample(CAT), by_default(&sample(CAT)));
    let confidence = usual.confidence.unwrap();
    for (sure, status) in [(confidence, Status::Described), (confidence.next_up(), Status::Unsure)]
    {
        let model = changed(|pack| pack.language.confidence.as_mut().unwrap().sure = sure);
        let found = describe(&model, &cat, Options::default());
        assert_eq!((found.status, &found.caption), (status, &usual.caption));
        assert_eq!(found.text.starts_with("Possibly "), status == Status::Unsure);
    }
    let found =
        describe(&changed(|pack| pack.language.confidence = None), &cat, Options::default());
    assert_eq!((found.status, found.confidence), (Status::Described, None));
}

#[test]
fn long_words_give_way_to_a_sentence_that_fits() {
    let stretched = |letters: usize| {
        changed(|pack| {
            let words = pack.language.vocabulary.words.iter_mut();
            words.for_each(|word| *word = format!("{word:z<letters$}"));
        })
    };
    let options = Options { alternatives: 5, ..Options::default() };
    let found = describe(&stretched(12), &sample(CAT), options);
    assert!(found.caption.is_some() && found.text.len() <= 125, "{}", found.text);
    assert!(found.alternatives.iter().all(|other| other.text.len() <= 125));
    let hopeless = describe(&stretched(125), &sample(COFFEE), options);
    assert_eq!(hopeless.status, Status::Declined(Reason::NoSentence));
}

#[test]
fn alternatives_say_something_new_and_leave_the_caption_alone() {
    let run =
        |options: &[&str]| edgecap(Path::new("."), &[&["describe", COFFEE], options].concat());
    let lines = run(&["--alternatives", "3"]).succeeded().out;
    let lines: Vec<_> = lines.lines().collect();
    assert_eq!((lines.len(), lines[0]), (4, run(&[]).out.trim_end()));

    let words = |line: &str| BTreeSet::from_iter(edgecap::text::tokenize(line));
    for (index, line) in lines.iter().enumerate() {
        let is_new = |earlier: &&str| words(line).difference(&words(earlier)).count() >= 2;
        assert!(lines[..index].iter().all(is_new), "{lines:?}");
    }
    let json = &run(&["--json", "--alternatives", "3"]).lines()[0];
    assert_eq!(json["alternatives"], serde_json::json!(lines[1..]));
    assert!(json["confidence"].as_f64().is_some_and(|chance| (0.0..=1.0).contains(&chance)));
    assert!(run(&["--json"]).lines()[0].get("alternatives").is_none());
}
