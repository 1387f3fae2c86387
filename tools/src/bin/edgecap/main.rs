//! The `edgecap` command.

mod arguments;
mod batch;
mod bench;
mod describe;
mod devices;
mod heatmap;
mod inputs;
mod json;
mod models;
mod outcome;
mod speech;
mod view;
mod watch;
mod words;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use edgecap_tools::report;

use self::arguments::{Command, Models};

const PROGRAM: &str = "edgecap";

fn main() -> ExitCode {
    // With no desktop session, Mesa's device-selection layer has no say but prints errors.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    report::show_warnings();
    let mut code = ExitCode::SUCCESS;
    let result = match Command::parse() {
        Command::Describe(arguments) => describe::run(&arguments, &mut code),
        Command::Words(arguments) => words::run(&arguments),
        Command::Watch(arguments) => watch::run(&arguments),
        Command::Models { action } => models::run(action.unwrap_or(Models::List)),
        Command::Devices(job) => devices::run(&job),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Completions { shell } => print_completions(shell),
        Command::Manual { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Command::command(), &folder))
            .with_context(|| format!("cannot write in {}", folder.display())),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => report::exit_code(PROGRAM, Err(error)),
        _ => code,
    }
}

/// Whoever was reading has all that they want, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // Given the output itself, it would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), PROGRAM, &mut script);
    Ok(io::stdout().write_all(&script)?)
}
