//! Helpers that the tests of the library and of the tools share.

use std::io::Write;

/// Says that a test could not run. Where `EDGECAP_NO_SKIPS` is set, as in CI, that is a failure.
pub fn skip(test: &str, why: impl std::fmt::Display) {
    assert!(std::env::var_os("EDGECAP_NO_SKIPS").is_none(), "{test} cannot run: {why}");
    // The test harness hides what `eprintln!` prints for a test that passes.
    std::io::stderr().write_all(format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

/// The Python that has PyTorch and Pillow, unless the test must be skipped.
#[allow(dead_code, reason = "only some test files need it")]
pub fn python(test: &str) -> Option<std::path::PathBuf> {
    let python = std::env::var_os("EDGECAP_PYTHON");
    if python.is_none() {
        skip(test, "set EDGECAP_PYTHON to a Python with .ci/requirements.txt");
    }
    python.map(Into::into)
}
