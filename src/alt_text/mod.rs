//! Stage 4: what a listener hears, and when to say that there is nothing to describe.

mod classes;
mod neutral;
mod reason;
mod sense;
mod speech;
mod tact;
mod twins;

pub use neutral::neutral_word;
pub use reason::{Reason, Verdict};
pub use sense::makes_sense;

/// Some screen readers stop reading alt text after about this many characters.
pub const MAX_CHARACTERS: usize = 125;

/// Turns the language model's words into a caption that is fit to be spoken.
pub fn caption(words: &[&str], is_gendered: bool) -> String {
    let mut words = tact::soften(&speech::with_apostrophes(speech::without_preamble(words)));
    if !is_gendered {
        words = neutral::rewrite(&words);
    }
    speech::mend_articles(&mut words);
    speech::join(&words)
}

/// A caption with a capital and a full stop, and with a hedge unless it is sure.
pub fn text(caption: &str, is_sure: bool) -> String {
    if !is_sure {
        return format!("Possibly {caption}.");
    }
    let mut letters = caption.chars();
    let capital = letters.next().into_iter().flat_map(char::to_uppercase);
    capital.chain(letters).chain(['.']).collect()
}

#[cfg(test)]
mod tests;
