//! `edgecap describe`.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::Result;
use clap::error::ErrorKind;
use edgecap::{Captioner, Description, Options};
use edgecap_tools::{
    files::STANDARD_INPUT,
    report::{complain, escape_controls, progress},
};
use indicatif::ProgressBar;

use crate::{
    PROGRAM,
    arguments::Describe,
    batch,
    inputs::{self, Input},
    json,
    outcome::Outcome,
    speech,
};

/// Sets `code` as soon as an input fails, so that it stands even if the output is closed later.
pub fn run(arguments: &Describe, code: &mut ExitCode) -> Result<()> {
    let Describe { paths, files_from, alternatives, output, view, engine, .. } = arguments;
    let names_paths = files_from.is_some() || paths.len() > 1 || paths.iter().any(|p| p.is_dir());
    let (inputs, count) = gather(arguments)?;
    let model = engine.model()?;
    let options = Options { alternatives: alternatives.unwrap_or(0), ..output.options(engine) };
    // A list in a pipe is answered one photo at a time, as it arrives.
    let options = count.map_or(options, |photos| options.for_batch(photos));
    let start = |_| Captioner::new(&model, options);
    let captioners: Vec<_> =
        (0..options.workload.captioners).map(start).collect::<Result<_, _>>()?;
    let decoder = view.decoder(engine, &model);

    let describe = |captioner: &mut Captioner, Input { path, fault }| {
        let start = Instant::now();
        let photo = fault.map_or_else(|| view.apply(inputs::open(&path, &decoder)?), Err);
        (path, Outcome::of(captioner, photo, start))
    };
    // Where the answers are on the terminal they show the progress, and a bar would be read aloud.
    let shows_bar = |&count: &usize| count > 1 && !io::stdout().is_terminal();
    let bar = count.filter(shows_bar).map_or(ProgressBar::hidden(), |n| progress("describing", n));
    let mut out = io::stdout().lock();
    batch::in_order(captioners, inputs, describe, |(path, outcome)| {
        let result = &outcome.result;
        bar.inc(1);
        if result.is_err() {
            *code = ExitCode::FAILURE;
        }
        match result {
            _ if output.json => {
                let line = json::Description::new(&outcome, model.name(), alternatives.is_some());
                json::write_line(
                    &mut out,
                    &json::Described { path: path.to_string_lossy(), line },
                )?;
            }
            Ok(description) => write_plain(&mut out, names_paths.then_some(&path), description)?,
            Err(error) => {
                bar.suspend(|| {
                    complain(PROGRAM, &anyhow::anyhow!("{}: {error:#}", path.display()))
                });
            }
        }
        match result {
            _ if !output.speak => Ok(()),
            Ok(description) => texts(description).try_for_each(speech::say_and_wait),
            // Someone who pressed a key must hear that it did something.
            Err(error) => speech::say_and_wait(&format!("Cannot describe it: {error:#}")),
        }
    })
}

type Inputs = Box<dyn Iterator<Item = Input> + Send>;

/// The inputs, and how many they are unless they arrive through a pipe.
fn gather(arguments: &Describe) -> Result<(Inputs, Option<usize>)> {
    let mut paths = arguments.paths.clone();
    if paths.is_empty() && arguments.files_from.is_none() {
        if io::stdin().is_terminal() {
            let message = "name a photo or a folder, or pipe a photo in\n";
            clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit();
        }
        paths.push(STANDARD_INPUT.into());
    }
    let mut known = Vec::from_iter(paths.into_iter().flat_map(inputs::expand));
    if let Some(list) = &arguments.files_from {
        let listed = inputs::listed(list, if arguments.null { 0 } else { b'\n' })?;
        if list == Path::new(STANDARD_INPUT) || !list.is_file() {
            return Ok((Box::new(known.into_iter().chain(listed)), None));
        }
        known.extend(listed);
    }
    let count = known.len();
    Ok((Box::new(known.into_iter()), Some(count)))
}

fn write_plain(
    out: &mut impl Write,
    path: Option<&PathBuf>,
    description: &Description,
) -> io::Result<()> {
    let label = path.map_or_default(|path| escape_controls(&path.to_string_lossy()) + ": ");
    texts(description).try_for_each(|text| writeln!(out, "{label}{text}"))
}

fn texts(description: &Description) -> impl Iterator<Item = &str> {
    std::iter::once(&*description.text).chain(description.alternatives.iter().map(|a| &*a.text))
}
