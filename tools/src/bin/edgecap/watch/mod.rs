//! `edgecap watch`.

mod mjpeg;
mod sampler;
mod scenes;
mod source;

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    time::Instant,
};

use anyhow::{Context, Result, anyhow};
use clap::error::ErrorKind;
use edgecap::Captioner;
use edgecap_tools::files::STANDARD_INPUT;

use self::{
    sampler::{Sample, Sampler},
    scenes::{Scenes, Sight},
    source::Source,
};
use crate::{arguments::Watch, inputs, json, outcome::Outcome, speech};

/// A camera sends a broken frame now and then. This many in a row are something else.
const MAX_BROKEN_FRAMES: usize = 20;

pub fn run(arguments: &Watch) -> Result<()> {
    let Watch { path, fps, output, view, engine } = arguments;
    let is_piped = path == Path::new(STANDARD_INPUT);
    if is_piped && io::stdin().is_terminal() {
        clap::Error::raw(ErrorKind::MissingRequiredArgument, "pipe Y4M or MJPEG in\n").exit();
    }
    let name = || if is_piped { "the stream".into() } else { path.display().to_string() };
    let model = engine.model()?;
    let mut captioner = Captioner::new(&model, output.options(engine))?;
    let source = Source::open(inputs::stream(path)?, engine.max_pixels).with_context(name)?;
    let rate = fps.or(source.rate());
    let mut sampler = Sampler::start(source, rate, !is_piped && path.is_file());

    let announce = |(time, outcome): &(f64, Outcome)| {
        let (mut out, text) =
            (io::stdout().lock(), outcome.result.as_ref().map_or("", |d| &d.text));
        if output.json {
            let line = json::Description::new(outcome, model.name(), false);
            json::write_line(&mut out, &json::Watched { time: json::round(*time, 3), line })?;
        } else {
            writeln!(out, "{text}")?;
        }
        if output.speak { speech::say(text) } else { Ok(()) }
    };
    let (decoder, mut scenes) = (view.decoder(engine, &model), Scenes::new());
    let (mut broken, mut outcome) = (0, Err(anyhow!("it holds no frame of Y4M or MJPEG")));
    while let Some(Sample { time, picture }) = sampler.next().with_context(name)? {
        let start = Instant::now();
        let photo = match picture.photo(&decoder) {
            Ok(photo) => view.apply(photo)?,
            Err(error) if broken == MAX_BROKEN_FRAMES => return Err(error.context(name())),
            Err(error) => {
                (broken, outcome) = (broken + 1, outcome.or(Err(error)));
                continue;
            }
        };
        (broken, outcome) = (0, Ok(()));
        if scenes.is_worth_a_look(&photo) {
            let looked = Outcome::of(&mut captioner, Ok(photo), start);
            let Ok(description) = &looked.result else { return looked.result.map(drop) };
            let sight = Sight::new(description, model.lexicon(), captioner.evidence());
            scenes.observe(sight, (time, looked)).map(announce).transpose()?;
        }
    }
    outcome.with_context(name)?;
    scenes.finish().as_ref().map_or(Ok(()), announce)
}
