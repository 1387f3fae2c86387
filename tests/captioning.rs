//! The built-in model on real photos, through the public interface.

#![cfg(all(feature = "tiny", feature = "decode"))]

use std::assert_matches;

use edgecap::{
    Captioner, Error, Model, Options, Photo, Precision, Reason, Status, backend::ReferenceExecutor,
};

fn captioner(options: Options) -> Captioner {
    Captioner::new(&Model::tiny().unwrap(), options).unwrap()
}

fn sample(name: &str) -> Photo<'static> {
    Photo::open(format!("samples/{name}.jpg")).unwrap()
}

#[test]
fn captions_name_what_the_samples_show_whatever_came_before() {
    let mut captioner = captioner(Options::default());
    let [cat, coffee, cat_again] =
        ["cat", "coffee", "cat"].map(|name| captioner.describe(&sample(name)).unwrap());
    assert!(cat.text.contains(" cat") && cat.text.ends_with('.'), "{}", cat.text);
    assert_eq!(cat.words[0].word, "cat");
    assert!(coffee.text.contains("coffee") || coffee.text.contains("cup"), "{}", coffee.text);
    assert_eq!(cat.text, cat_again.text);
}

#[test]
fn the_whole_network_agrees_with_the_reference() {
    let (model, photo) = (Model::tiny().unwrap(), sample("coffee"));
    let reference = Box::new(ReferenceExecutor::new(&model.pack().network).unwrap());
    let mut reference = Captioner::with_executor(&model, Options::default(), reference).unwrap();
    let expected = reference.run_network(&photo).unwrap();
    let largest_error = |a: &[f32], b: &[f32]| {
        assert_eq!(a.len(), b.len());
        a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    };
    let mut exact = captioner(Options { precision: Precision::Exact, ..Options::default() });
    for (found, expected) in
        exact.run_network(&photo).unwrap().each().into_iter().zip(expected.each())
    {
        assert!(largest_error(found, expected) < 1e-3);
    }
    let mut fast = captioner(Options::default());
    assert!(largest_error(&fast.run_network(&photo).unwrap().words, &expected.words) < 0.06);
}

#[test]
fn a_cancelled_call_stops_and_the_next_does_not() {
    let (mut captioner, photo) = (captioner(Options::default()), sample("cat"));
    let (canceller, expected) = (captioner.canceller(), captioner.describe(&photo).unwrap().text);
    std::thread::scope(|scope| {
        let calls = scope.spawn(|| (0..1000).find_map(|_| captioner.describe(&photo).err()));
        while !calls.is_finished() {
            canceller.cancel();
            std::thread::yield_now();
        }
        assert_matches!(calls.join().unwrap(), Some(Error::Cancelled));
    });
    assert_eq!(captioner.describe(&photo).unwrap().text, expected);
}

#[test]
fn a_word_is_placed_on_the_side_where_it_is() {
    let (cat, coffee) = (sample("cat"), sample("coffee"));
    let rows = |photo: &Photo| {
        photo
            .to_rgb(photo.width(), photo.height())
            .chunks(photo.width() as usize * 3)
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    let both: Vec<u8> = rows(&coffee)
        .into_iter()
        .zip(rows(&cat))
        .flat_map(|(left, right)| [left, right].concat())
        .collect();
    let both = Photo::from_rgb(coffee.width() + cat.width(), cat.height(), both).unwrap();
    let words = captioner(Options::default()).words(&both).unwrap();
    let centre = |name: &str| {
        let bounds = words.iter().find(|word| word.word == name).unwrap().heatmap.bounds();
        bounds.x + bounds.width / 2.0
    };
    assert!(
        centre("cat") > 0.55 && centre("coffee") < 0.45,
        "{} {}",
        centre("cat"),
        centre("coffee")
    );
}

#[test]
fn an_empty_frame_is_declined_unless_a_caption_is_demanded() {
    let mut rng = fastrand::Rng::with_seed(0);
    for (level, reason) in [(0, Reason::Dark), (120, Reason::Blank), (245, Reason::Blank)] {
        let noise: Vec<u8> = (0..64 * 48 * 3).map(|_| level + rng.u8(..10)).collect();
        let photo = Photo::from_rgb(64, 48, noise).unwrap();
        let declined = captioner(Options::default()).describe(&photo).unwrap();
        assert_eq!((declined.status, declined.caption), (Status::Declined(reason), None));
        let forced =
            captioner(Options { always: true, ..Options::default() }).describe(&photo).unwrap();
        assert!(forced.status == Status::Unsure && forced.caption.is_some());
    }
}

#[test]
fn pictures_of_any_shape_are_answered() {
    let mut captioner = captioner(Options { always: true, ..Options::default() });
    for (width, height) in [(1, 1), (1, 5000), (5000, 1), (319, 321)] {
        let rgb: Vec<u8> = (0..width * height * 3).map(|i| (i * 37) as u8).collect();
        let description =
            captioner.describe(&Photo::from_rgb(width, height, &rgb[..]).unwrap()).unwrap();
        assert!(description.caption.is_some());
    }
}

#[test]
fn a_buffer_of_the_wrong_size_is_refused() {
    for (width, height, length) in [(2, 2, 11), (2, 2, 13), (0, 0, 0), (u32::MAX, u32::MAX, 3)] {
        assert_matches!(Photo::from_rgb(width, height, vec![0; length]), Err(Error::Frame(_)));
    }
}

#[test]
fn threads_share_one_model() {
    let model = Model::tiny().unwrap();
    let expected = captioner(Options::default()).describe(&sample("cat")).unwrap().text;
    std::thread::scope(|scope| {
        for threads in 1..=3 {
            let options =
                Options { threads: std::num::NonZero::new(threads), ..Options::default() };
            let (mut captioner, expected) = (Captioner::new(&model, options).unwrap(), &expected);
            scope.spawn(move || {
                assert_eq!(&captioner.describe(&sample("cat")).unwrap().text, expected)
            });
        }
    });
}
