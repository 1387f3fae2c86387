//! A pack whose checksums are right and whose contents are not gives a caption or an error.

#[path = "../../weights-format/tests/small/mod.rs"]
mod small;

use edgecap::{Captioner, Model, Options, Photo};
use edgecap_format::{Document, Pack};
use serde_json::json;

#[test]
fn no_lie_in_a_pack_gets_past_the_reader_to_cause_a_panic() {
    let (mut rng, bytes) = (fastrand::Rng::with_seed(0), small::pack().to_bytes().unwrap());
    let photo = Photo::from_rgb(5, 4, Vec::from_iter((0..60).map(|i| i * 4))).unwrap();
    let options =
        Options { threads: 1.try_into().ok(), always: true, alternatives: 1, ..Options::default() };
    let mut captioned = 0;
    for _ in 0..6000 {
        let (mut manifest, data) = small::split(&bytes);
        let (mut numbers, mut data) = (small::numbers(&mut manifest), data.to_vec());
        for _ in 0..rng.usize(0..3) {
            let lies =
                [json!(rng.u8(..20)), json!(1_u64 << rng.u8(..64)), json!(-1e30), json!(0.0)];
            **rng.choice(&mut numbers).unwrap() = rng.choice(lies).unwrap();
        }
        for _ in 0..rng.usize(0..8) {
            let lies = [0, 0x7f, 0xff, rng.u8(..)];
            *rng.choice(&mut data).unwrap() = rng.choice(lies).unwrap();
        }
        let model = Pack::copy_from(&small::join(1, &manifest, &data))
            .map_err(Into::into)
            .and_then(Model::from_pack);
        let described = model.and_then(|model| Captioner::new(&model, options)?.describe(&photo));
        captioned += usize::from(described.is_ok_and(|description| description.caption.is_some()));
    }
    assert!(captioned > 1000, "only {captioned} got as far as a caption");
}
