//! Helpers that the tests of the library and of the tools share.

use std::io::Write;

/// Says that a test could not run. Where `EDGECAP_NO_SKIPS` is set, as in CI, that is a failure.
pub fn skip(test: &str, why: impl std::fmt::Display) {
    assert!(std::env::var_os("EDGECAP_NO_SKIPS").is_none(), "{test} cannot run: {why}");
    // The test harness hides what `eprintln!` prints for a test that passes.
    std::io::stderr().write_all(format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}
