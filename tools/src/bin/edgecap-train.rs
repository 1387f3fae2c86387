//! `edgecap-train`: from captioned photos to a pack, and from a pack to its scores.

use std::{io::Write, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Subcommand};
use edgecap_tools::{
    evaluate::Evaluation,
    report,
    train::{self, Settings},
};

#[derive(Subcommand)]
enum Other {
    Evaluate(Evaluation),
}

fn main() -> ExitCode {
    report::exit_code("edgecap-train", run())
}

fn run() -> Result<()> {
    let command = Other::augment_subcommands(Settings::command());
    let matches =
        command.args_conflicts_with_subcommands(true).subcommand_negates_reqs(true).get_matches();
    if matches.subcommand().is_none() {
        return train::train(&Settings::from_arg_matches(&matches)?);
    }
    let Other::Evaluate(evaluation) = Other::from_arg_matches(&matches)?;
    Ok(writeln!(std::io::stdout(), "{}", evaluation.run()?)?)
}
