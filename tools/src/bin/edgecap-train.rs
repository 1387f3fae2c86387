//! `edgecap-train`: from captioned photos to a pack.

use std::process::ExitCode;

use clap::Parser;
use edgecap_tools::{report, train};

fn main() -> ExitCode {
    report::exit_code("edgecap-train", train::train(&train::Settings::parse()))
}
