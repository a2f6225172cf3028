//! The chat's prompt, where line editing is not compiled in.

use std::sync::Arc;

use tollgate_kernel::{Cancel, Error, Redactor};

use super::input::Stdin;
use super::output::{PLAIN, styled};

pub(crate) struct Editor;

impl Editor {
    pub(crate) fn new(
        _commands: Vec<&'static str>,
        _redactor: Arc<dyn Redactor>,
    ) -> Result<Self, Error> {
        Ok(Self)
    }

    pub(super) fn remember(&mut self, _line: &str) {}

    /// The next message; empty after Ctrl-C, and `None` at the end.
    pub(super) fn read(
        &mut self,
        _draft: String,
        cancel: &Cancel,
    ) -> Result<Option<String>, Error> {
        styled(PLAIN, "> ").say();
        match Stdin(cancel.clone()).line() {
            Ok(line) => Ok(line),
            Err(_) if cancel.check().is_err() => Ok(Some(String::new())),
            Err(error) => Err(Error::new(error)),
        }
    }
}
