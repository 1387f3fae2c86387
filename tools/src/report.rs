//! What the programs say on standard error.

use std::{borrow::Cow, io::Write, process::ExitCode};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Prints an error and its causes as one line.
pub fn complain(program: &str, error: &anyhow::Error) {
    // If standard error is closed, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{program}: {}", escape_controls(&format!("{error:#}")));
}

/// The exit status for a program's result, after printing its error.
pub fn exit_code(program: &str, result: anyhow::Result<()>) -> ExitCode {
    result
        .inspect_err(|error| complain(program, error))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Keeps a file's name from breaking a line or driving the terminal.
pub fn escape_controls(text: &str) -> String {
    let escape =
        |c: char| if breaks_lines(c) { c.escape_default().collect() } else { String::from(c) };
    text.chars().map(escape).collect()
}

/// Whether a terminal or a program that splits lines could act on a character.
pub fn breaks_lines(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}')
}

/// A bar that shows only on a terminal, and goes when it is done.
pub fn progress(message: impl Into<Cow<'static, str>>, length: usize) -> ProgressBar {
    bar("  {msg} {wide_bar} {pos}/{len}, {eta} left", message, length as u64)
}

/// The same, for a download.
pub fn byte_progress(message: &'static str, bytes: u64) -> ProgressBar {
    bar("{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left", message, bytes)
}

fn bar(template: &str, message: impl Into<Cow<'static, str>>, length: u64) -> ProgressBar {
    ProgressBar::new(length)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear)
}
