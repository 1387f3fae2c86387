//! `edgecap words`.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use edgecap::{Captioner, Rectangle};
use edgecap_tools::files;
use image::ImageFormat;

use crate::{arguments::Words, heatmap, inputs, json};

pub fn run(arguments: &Words) -> Result<()> {
    let Words { path, view, engine, .. } = arguments;
    let model = engine.model()?;
    let mut captioner = Captioner::new(&model, engine.options().for_batch(1))?;
    let photo =
        inputs::open(path, &view.decoder(engine, &model)).and_then(|photo| view.apply(photo));
    let photo = photo.with_context(|| path.display().to_string())?;
    let words = captioner.words(&photo)?;

    if let Some(output) = &arguments.heatmap {
        for input in [path].into_iter().chain(&engine.job.model) {
            files::ensure_distinct(input, output)?;
        }
        let format = ImageFormat::from_path(output).unwrap_or(ImageFormat::Png);
        ensure!(format == ImageFormat::Png, "a heatmap is a PNG, so end its name with .png");
        let detected: Vec<_> = words.iter().filter(|word| word.is_detected).collect();
        files::write_atomically(output, &heatmap::draw_png(&photo, &detected)?)?;
    }

    let listed = words.iter().filter(|word| word.is_detected || arguments.all);
    let mut out = io::stdout().lock();
    if arguments.json {
        let words = listed.map(Into::into).collect();
        return Ok(json::write_line(
            &mut out,
            &json::Words { path: path.to_string_lossy(), words },
        )?);
    }
    writeln!(out, "word           probability  precision  box (x, y, width, height)")?;
    for word in listed {
        let Rectangle { x, y, width, height } = word.heatmap.bounds();
        let bounds = format!("{x:.2} {y:.2} {width:.2} {height:.2}");
        writeln!(
            out,
            "{:<14} {:>11.3} {:>10.2}  {bounds}",
            word.word, word.probability, word.precision
        )?;
    }
    Ok(())
}
