//! `edgecap models`.

use std::{
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use edgecap_format::{Document, Fit, Input, Language, Pack};
use edgecap_tools::{
    models::{self, CATALOGUE, Listing, Store},
    report::escape_controls,
};
use indicatif::DecimalBytes;

use crate::arguments::Models;

pub fn run(action: Models) -> Result<()> {
    let (store, out) = (Store::of_user(), &mut io::stdout().lock());
    match action {
        Models::List => list(&store, out)?,
        Models::Get { name, .. } if store.is_current(name) => {
            writeln!(out, "{} is already {}", name.name, state(&store, name))?;
        }
        Models::Get { name, from } => {
            let path = store.install(name, from.as_deref());
            let path = path.with_context(|| format!("cannot install {}", name.name))?;
            let default = store.default_model().name;
            writeln!(out, "Installed {}. The default model is {default}.", shown(&path))?;
        }
        Models::Remove { name } if store.remove(name)? => writeln!(out, "Removed {}", name.name)?,
        Models::Remove { name } => writeln!(out, "{} was not installed", name.name)?,
        Models::Info { model } => info(&store, &model, out)?,
        Models::Verify { model } => {
            // Opening checks the checksums and the rules, and writing checks the numbers.
            store.open(&model)?.pack().to_bytes().with_context(|| shown(&model))?;
            writeln!(out, "{} is whole", shown(&model))?;
        }
    }
    Ok(())
}

fn list(store: &Store, out: &mut impl Write) -> io::Result<()> {
    for listing in &CATALOGUE {
        let mark = if listing.name == store.default_model().name { " (default)" } else { "" };
        writeln!(
            out,
            "{:<6} {:<20} {}",
            listing.name,
            state(store, listing) + mark,
            listing.summary
        )?;
    }
    Ok(())
}

fn state(store: &Store, listing: &Listing) -> String {
    match (&listing.parts, store.installed(listing)) {
        (None, _) => "built in".into(),
        (Some(_), Some(_)) => "installed".into(),
        (Some(parts), None) => format!("{:.0} to get", DecimalBytes(parts.backbone.bytes)),
    }
}

fn info(store: &Store, model: &Path, out: &mut impl Write) -> Result<()> {
    let mut row = |label: &str, value: String| writeln!(out, "{label:<15} {value}");
    let mut file = Some(model.to_owned());
    if let Some(listing) = models::find(model) {
        file = store.installed(listing);
        row("model", format!("{}: {}", listing.name, listing.summary))?;
        row("state", state(store, listing))?;
        if let Some(models::Parts { backbone, .. }) = &listing.parts {
            row("backbone", format!("{} ({})", backbone.repository, backbone.licence))?;
            row("revision", backbone.revision.into())?;
            if file.is_none() {
                return Ok(());
            }
        }
    }
    let opened = store.open(model)?;
    let Pack {
        name,
        network,
        language: Language { vocabulary, model, search, confidence, .. },
        ..
    } = opened.pack();
    if let Some(file) = file {
        row(
            "file",
            format!("{} ({name}, {:.0})", shown(&file), DecimalBytes(file.metadata()?.len())),
        )?;
    }
    let Input { width, height, fit, .. } = network.input;
    let fit = if fit == Fit::Stretch { "stretched" } else { "in proportion" };
    let regions = network.shapes()?[network.outputs.regions];
    row("input", format!("{width}×{height}, {fit}"))?;
    row(
        "detector",
        format!("{} words in {}×{} regions", regions.channels, regions.width, regions.height),
    )?;
    row(
        "language model",
        format!("{} words, {} features", vocabulary.words.len(), model.weights.len()),
    )?;
    row("search", format!("a beam of {}, {} candidates", search.beam, search.candidates))?;
    let declined = network.outputs.kinds.map_or("only empty frames", |_| "all but usable photos");
    row("declines", declined.into())?;
    let hedged = confidence.as_ref().map(|model| format!("below a confidence of {}", model.sure));
    Ok(row("hedges", hedged.unwrap_or("never: it has no model of its confidence".into()))?)
}

fn shown(path: &Path) -> String {
    escape_controls(&path.to_string_lossy())
}
