//! Reads JSON from outside in bounded memory.
//!
//! A parsed tree can be a hundred times the size of its text: `{"a":0}` takes over 600 bytes. So
//! the text is measured first, in one pass that allocates nothing. Strings cost no more than their
//! text, and may be of any length.

use serde::de::{Deserialize, IgnoredAny};

/// The most values in one text. An object's key counts as one.
pub const MAX_VALUES: usize = 100_000;
/// The most objects among them. An object costs twenty times as much as a number.
pub const MAX_OBJECTS: usize = 5_000;
/// The deepest nesting. It leaves room for the records that wrap a value to be read again.
pub const MAX_DEPTH: usize = 64;

/// The limit that a text is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OverLimit {
    /// [`MAX_VALUES`].
    #[error(
        "the JSON is over the limit of {MAX_VALUES} values; send less at a time, or send the data \
         as one string"
    )]
    Values,
    /// [`MAX_OBJECTS`].
    #[error(
        "the JSON is over the limit of {MAX_OBJECTS} objects; send less at a time, or send the \
         data as one string"
    )]
    Objects,
    /// [`MAX_DEPTH`].
    #[error(
        "the JSON is over the limit of {MAX_DEPTH} levels of nesting; flatten it, or send the \
         data as one string"
    )]
    Depth,
}

/// Why a text was not parsed.
#[derive(Debug, thiserror::Error)]
#[expect(
    clippy::exhaustive_enums,
    reason = "callers word the two cases differently"
)]
pub enum Error {
    /// It is too large to parse.
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    /// It is not JSON, or not of the wanted shape.
    #[error(transparent)]
    Invalid(#[from] serde_json::Error),
}

/// Parses a text that is within the limits.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<T, Error> {
    check(text)?;
    Ok(serde_json::from_slice(text.as_ref())?)
}

/// Checks the limits alone, for a text that something else will parse. It need not be valid or
/// whole.
pub fn check(text: impl AsRef<[u8]>) -> Result<(), OverLimit> {
    Budget::default().spend(text)
}

/// Whether a text is one whole JSON value, of any size. No tree is built.
pub fn is_valid(text: impl AsRef<[u8]>) -> bool {
    serde_json::from_slice::<IgnoredAny>(text.as_ref()).is_ok()
}

/// Holds several texts to the limits together, such as all the calls of one reply.
#[derive(Debug, Default)]
pub struct Budget {
    values: usize,
    objects: usize,
}

impl Budget {
    /// Counts one more text, and stops at the first byte that is over a limit.
    pub fn spend(&mut self, text: impl AsRef<[u8]>) -> Result<(), OverLimit> {
        let mut bytes = text.as_ref().iter().copied();
        let mut depth: usize = 0;
        let mut in_literal = false;
        while let Some(byte) = bytes.next() {
            let continues_literal = std::mem::take(&mut in_literal);
            match byte {
                b'{' | b'[' => {
                    depth += 1;
                    self.values += 1;
                    self.objects += usize::from(byte == b'{');
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b'"' => {
                    skip_string(&mut bytes);
                    self.values += 1;
                }
                b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => {
                    in_literal = true;
                    self.values += usize::from(!continues_literal);
                }
            }
            self.check(depth)?;
        }
        Ok(())
    }

    fn check(&self, depth: usize) -> Result<(), OverLimit> {
        if depth > MAX_DEPTH {
            Err(OverLimit::Depth)
        } else if self.objects > MAX_OBJECTS {
            Err(OverLimit::Objects)
        } else if self.values > MAX_VALUES {
            Err(OverLimit::Values)
        } else {
            Ok(())
        }
    }
}

/// Passes over the rest of a string, and its closing quote.
fn skip_string(bytes: &mut impl Iterator<Item = u8>) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => return,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
}
