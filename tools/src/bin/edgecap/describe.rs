//! `edgecap describe`.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::error::ErrorKind;
use edgecap::{Captioner, Description, Options, Status};
use edgecap_tools::{
    files::STANDARD_INPUT,
    report::{complain, escape_controls},
};

use crate::{
    PROGRAM,
    arguments::Describe,
    inputs::{self, Input},
    json,
};

/// How one input went.
struct Outcome {
    result: Result<Description>,
    decode: Duration,
    total: Duration,
}

/// Sets `code` as soon as an input fails, so that it stands even if the output is closed later.
pub fn run(arguments: Describe, code: &mut ExitCode) -> Result<()> {
    let Describe { mut paths, json, always, gendered, alternatives, engine } = arguments;
    if paths.is_empty() {
        if io::stdin().is_terminal() {
            let message = "name a photo or a folder, or pipe a photo in\n";
            clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit();
        }
        paths.push(STANDARD_INPUT.into());
    }
    let names_paths = paths.len() > 1 || paths[0].is_dir();
    let model = engine.model()?;
    let (lists_alternatives, alternatives) = (alternatives.is_some(), alternatives.unwrap_or(0));
    let options = Options { always, gendered, alternatives, ..engine.options() };
    let mut captioner = Captioner::new(&model, options)?;
    let device = captioner.device().to_string();

    let mut out = io::stdout().lock();
    for Input { path, fault } in paths.into_iter().flat_map(inputs::expand) {
        let start = Instant::now();
        let photo = fault.map_or_else(|| inputs::open(&path, engine.max_pixels), Err);
        let decode = start.elapsed();
        let result = photo.and_then(|photo| Ok(captioner.describe(&photo)?));
        if result.is_err() {
            *code = ExitCode::FAILURE;
        }
        let outcome = Outcome { result, decode, total: start.elapsed() };

        if json {
            write_json(&mut out, &path, &outcome, model.name(), &device, lists_alternatives)?;
        }
        match outcome.result {
            Ok(_) if json => {}
            Ok(Description { text, alternatives, .. }) => {
                for text in [text].into_iter().chain(alternatives.into_iter().map(|a| a.text)) {
                    if names_paths {
                        write!(out, "{}: ", escape_controls(&path.to_string_lossy()))?;
                    }
                    writeln!(out, "{text}")?;
                }
            }
            Err(error) => complain(PROGRAM, &error.context(path.display().to_string())),
        }
    }
    Ok(())
}

fn write_json(
    out: &mut impl Write,
    path: &Path,
    outcome: &Outcome,
    model: &str,
    device: &str,
    lists_alternatives: bool,
) -> io::Result<()> {
    let (status, reason, text) = match &outcome.result {
        Ok(Description { status: Status::Declined(reason), text, .. }) => {
            ("declined", Some(reason.code()), text.clone())
        }
        Ok(Description { status: Status::Unsure, text, .. }) => ("unsure", None, text.clone()),
        Ok(Description { text, .. }) => ("described", None, text.clone()),
        Err(error) => ("error", Some(error_code(error)), format!("{error:#}")),
    };
    let description = outcome.result.as_ref().ok();
    let stages = description.map(|description| description.timings).unwrap_or_default();
    let confidence = description.and_then(|description| description.confidence);
    let others = description.iter().flat_map(|description| &description.alternatives);
    let line = json::Description {
        path: path.to_string_lossy(),
        status,
        text: &text,
        caption: description.and_then(|description| description.caption.as_deref()),
        confidence: confidence.map(|confidence| json::round(confidence.into(), 3)),
        reason,
        alternatives: lists_alternatives.then(|| others.map(|other| &*other.text).collect()),
        words: description
            .iter()
            .flat_map(|description| &description.words)
            .map(Into::into)
            .collect(),
        model,
        device,
        ms: json::Milliseconds::new(outcome.decode, stages, outcome.total),
    };
    json::write_line(out, &line)
}

fn error_code(error: &anyhow::Error) -> &'static str {
    use edgecap::Error;
    match error.downcast_ref() {
        Some(Error::Io(_)) | None => "unreadable",
        Some(Error::UnknownFormat) => "unknown_format",
        Some(Error::Decode(_) | Error::PixelCount { .. }) => "undecodable",
        Some(Error::TooManyPixels { .. }) => "too_many_pixels",
        Some(_) => "engine_failed",
    }
}
