//! Running the programs as a user would.

#![allow(dead_code, reason = "each test file uses some of it")]

use std::{path::Path, process::Command};

use serde_json::Value;

pub const CAT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/cat.jpg");
pub const COFFEE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/coffee.jpg");

pub struct Run {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Self { code: output.status.code().unwrap(), out, errors }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.errors);
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_fails_saying(&self, cause: &str) {
        assert_eq!(
            (self.code, self.out.as_str(), self.errors.lines().count()),
            (1, "", 1),
            "{}",
            self.errors
        );
        assert!(self.errors.contains(cause), "{}", self.errors);
    }
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_edgecap"));
    command.current_dir(folder).args(arguments).env_remove("NODEVICE_SELECT");
    // Or a `base` that this user has installed would be the default.
    command.env("EDGECAP_MODELS", "no models");
    command
}

pub fn edgecap(folder: &Path, arguments: &[&str]) -> Run {
    Run::of(&mut command(folder, arguments))
}
