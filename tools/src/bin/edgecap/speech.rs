//! Speaking through speech-dispatcher, whose own client finds the server or starts it.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Returns once it has been said.
pub fn say_and_wait(text: &str) -> Result<()> {
    run(&["--wait"], text)
}

/// Returns at once. What was still being said of an earlier scene is dropped.
pub fn say(text: &str) -> Result<()> {
    run(&[], text)
}

fn run(options: &[&str], text: &str) -> Result<()> {
    // After `--`, and with neither `--ssml` nor `--pipe-mode`, nothing in it is a command.
    let output = Command::new("spd-say")
        .args(["--application-name", "edgecap", "--language", "en", "--priority", "text"])
        .args(options)
        .args(["--", text])
        .stdin(Stdio::null())
        // A server that it starts would keep a pipe open, and we would wait for that.
        .stdout(Stdio::null())
        .status()
        .context("--speak needs spd-say, which comes with speech-dispatcher")?;
    ensure!(output.success(), "speech-dispatcher did not take the text ({output})");
    Ok(())
}
