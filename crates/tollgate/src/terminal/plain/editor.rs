//! The chat's prompt, where line editing is not compiled in.

use tollgate_kernel::{Cancel, Error};

use super::input::Stdin;
use super::output::{PLAIN, styled};

pub(crate) struct Editor;

impl Editor {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self)
    }

    /// The next message; empty after Ctrl-C, and `None` at the end.
    pub(crate) fn read(&mut self, cancel: &Cancel) -> Result<Option<String>, Error> {
        styled(PLAIN, "> ").say();
        match Stdin(cancel.clone()).line() {
            Ok(line) => Ok(line),
            Err(_) if cancel.check().is_err() => Ok(Some(String::new())),
            Err(error) => Err(Error::new(error)),
        }
    }
}
