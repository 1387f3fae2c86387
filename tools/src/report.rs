//! What the programs say on standard error.

use std::{borrow::Cow, io::Write, process::ExitCode};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Prints an error and its causes as one line.
pub fn complain(program: &str, error: &anyhow::Error) {
    // If standard error is closed, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{program}: {}", escape_controls(&format!("{error:#}")));
}

/// Prints the library's warnings, such as why a GPU was given up.
pub fn show_warnings() {
    struct Warnings;
    impl log::Log for Warnings {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            metadata.target().starts_with("edgecap")
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                complain("edgecap", &anyhow::anyhow!("{}", record.args()));
            }
        }

        fn flush(&self) {}
    }
    if log::set_logger(&Warnings).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// The exit status for a program's result, after printing its error.
pub fn exit_code(program: &str, result: anyhow::Result<()>) -> ExitCode {
    result
        .inspect_err(|error| complain(program, error))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Keeps a file's name from breaking a line or driving the terminal.
pub fn escape_controls(text: &str) -> String {
    escape_with(text, |character| character.escape_default().collect())
}

/// Replaces each character that a terminal, or a program that splits lines, could act on.
pub fn escape_with(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            escaped += &escape(character);
        } else {
            escaped.push(character);
        }
    }
    escaped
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
