//! The chat's prompt, with line editing and history.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use tollgate_kernel::{Cancel, Error};

const PASTE_MODE_OFF: &[u8] = b"\x1b[?2004l\n";

pub(crate) struct Editor(Arc<Mutex<DefaultEditor>>);

impl Editor {
    pub(crate) fn new() -> Result<Self, Error> {
        let config = Config::builder()
            .auto_add_history(true)
            .behavior(Behavior::PreferTerm)
            .build();
        Ok(Self(Arc::new(
            DefaultEditor::with_config(config)
                .map_err(Error::new)?
                .into(),
        )))
    }

    /// The next message; empty after Ctrl-C, and `None` at the end or after a signal.
    pub(crate) fn read(&mut self, cancel: Cancel) -> Result<Option<String>, Error> {
        let (editor, (sender, line), mode) = (
            Arc::clone(&self.0),
            channel(),
            tcgetattr(stdin()).map_err(Error::new)?,
        );
        // rustyline cannot be told to give up, so it waits on a thread that can be left behind.
        let read = move || {
            sender.send(
                editor
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .readline("> "),
            )
        };
        std::thread::Builder::new()
            .spawn(read)
            .map_err(Error::new)?;
        while cancel.check().is_ok() {
            match line.recv_timeout(Cancel::POLL) {
                Ok(Ok(line)) => return Ok(Some(line)),
                Ok(Err(ReadlineError::Interrupted)) => return Ok(Some(String::new())),
                Ok(Err(ReadlineError::Eof)) | Err(RecvTimeoutError::Disconnected) => {
                    return Ok(None);
                }
                Ok(Err(error)) => return Err(Error::new(error)),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        // The terminal may be gone, and then needs no tidying.
        _ = tcsetattr(stdin(), OptionalActions::Now, &mode)
            .and_then(|()| rustix::io::write(stdin(), PASTE_MODE_OFF));
        Ok(None)
    }
}
