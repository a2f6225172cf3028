//! The chat's prompt, with line editing and history.

use std::sync::{Arc, Mutex};

use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{in_background, lock};

const PASTE_MODE_OFF: &[u8] = b"\x1b[?2004l\n";

pub(crate) struct Editor(Arc<Mutex<DefaultEditor>>);

impl Editor {
    pub(crate) fn new() -> Result<Self, Error> {
        let config = Config::builder()
            .auto_add_history(true)
            .behavior(Behavior::PreferTerm)
            .build();
        let editor = DefaultEditor::with_config(config).map_err(Error::new)?;
        Ok(Self(Arc::new(Mutex::new(editor))))
    }

    /// The next message; empty after Ctrl-C, and `None` at the end or after a signal.
    pub(crate) fn read(&mut self, cancel: &Cancel) -> Result<Option<String>, Error> {
        let mode = tcgetattr(stdin()).map_err(Error::new)?;
        let editor = Arc::clone(&self.0);
        // rustyline cannot be told to give up, so it waits on a thread that can be left behind.
        match in_background(cancel, move || lock(&editor).readline("> ")) {
            Ok(Ok(line)) => Ok(Some(line)),
            Ok(Err(ReadlineError::Interrupted)) => Ok(Some(String::new())),
            Ok(Err(ReadlineError::Eof)) => Ok(None),
            Ok(Err(error)) => Err(Error::new(error)),
            Err(Error::Cancelled) => {
                // The terminal may be gone, and then needs no tidying.
                _ = tcsetattr(stdin(), OptionalActions::Now, &mode);
                _ = rustix::io::write(stdin(), PASTE_MODE_OFF);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}
