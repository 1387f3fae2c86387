/// Why a pack could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened or mapped.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The bytes are some other kind of file.
    #[error("not an .ecap pack")]
    NotAPack,
    /// A later release wrote the pack.
    #[error(
        "the pack has format version {0} and this edgecap reads up to {max}: upgrade edgecap",
        max = crate::VERSION
    )]
    Newer(u32),
    /// The pack ends early, as an interrupted copy does.
    #[error("the pack is truncated: it has {found} bytes of {expected}")]
    Truncated {
        /// The length that the header calls for.
        expected: u64,
        /// The length that is there.
        found: u64,
    },
    /// The bytes are not the ones that were written.
    #[error("the pack is damaged: {0}")]
    Damaged(&'static str),
    /// Borrowed bytes start at an address where their tensors cannot be used in place.
    #[error("the pack's bytes are not aligned in memory: embed them with `include_pack!`")]
    Misaligned,
    /// The bytes are intact, but what they describe breaks a rule of the specification.
    #[error("the pack is invalid: {0}")]
    Invalid(String),
}

/// Returns [`Error::Invalid`] with a formatted message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
