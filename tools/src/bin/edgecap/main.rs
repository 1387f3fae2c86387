//! The `edgecap` command.

mod arguments;
mod describe;
mod heatmap;
mod inputs;
mod json;
mod models;
mod words;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use clap::Parser;
use edgecap::Device;
use edgecap_tools::report;

use self::arguments::{Command, Models};

const PROGRAM: &str = "edgecap";

fn main() -> ExitCode {
    // With no desktop session, Mesa's device-selection layer has no say but prints errors.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    let mut code = ExitCode::SUCCESS;
    let result = match Command::parse() {
        Command::Describe(arguments) => describe::run(arguments, &mut code),
        Command::Words(arguments) => words::run(&arguments),
        Command::Models { action } => models::run(action.unwrap_or(Models::List)),
        Command::Devices => list_devices(),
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

fn list_devices() -> Result<()> {
    let mut out = io::stdout().lock();
    for info in edgecap::devices() {
        let note = if info.device == Device::Cpu { " (chosen by auto)" } else { "" };
        writeln!(out, "{:<9} {:<18} {}{note}", info.device, info.kind, info.name)?;
    }
    Ok(())
}
