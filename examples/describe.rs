//! Captions a photo, and shows the words behind the caption.
//!
//!     cargo run --release --example describe -- samples/cat.jpg

use edgecap::{Captioner, Decoder, Model, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a photo")?;

    let model = Model::tiny()?;
    let mut captioner = Captioner::new(&model, Options::default())?;
    let description = captioner.describe(&Decoder::for_model(&model).open(path)?)?;

    println!("{}", description.text);
    for word in &description.words {
        let bounds = word.heatmap.bounds();
        println!("  {} ({:.2}) in {bounds:.2?}", word.word, word.probability);
    }
    Ok(())
}
