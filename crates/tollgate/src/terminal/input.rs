//! Reading from the person, or from a pipe.

use std::io::{self, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use tollgate_kernel::Cancel;
#[cfg(not(feature = "interactive"))]
use tollgate_kernel::Error;

/// Standard input with no buffer, whose wait can be cancelled.
pub(crate) struct Stdin(pub(crate) Cancel);

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (stdin, pause) = (
            rustix::stdio::stdin(),
            Timespec::try_from(Cancel::POLL).map_err(io::Error::other)?,
        );
        loop {
            self.0.check().map_err(io::Error::other)?;
            match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&pause)) {
                Ok(0) | Err(Errno::INTR) => {}
                ready => return Ok(ready.and_then(|_| rustix::io::read(stdin, buffer))?),
            }
        }
    }
}

impl Stdin {
    /// One line from a terminal, which hands over no more than that at a time. `None` is the end of
    /// input.
    pub(super) fn line(mut self) -> io::Result<Option<String>> {
        let mut line = String::new();
        Ok(
            (io::BufRead::read_line(&mut io::BufReader::new(&mut self), &mut line)? > 0)
                .then_some(line),
        )
    }
}

/// The chat's prompt, where line editing is not compiled in.
#[cfg(not(feature = "interactive"))]
pub(crate) struct Editor;

#[cfg(not(feature = "interactive"))]
impl Editor {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self)
    }

    /// The next message; empty after Ctrl-C, and `None` at the end.
    pub(crate) fn read(&mut self, cancel: Cancel) -> Result<Option<String>, Error> {
        super::styled(super::PLAIN, "> ").say();
        Stdin(cancel.clone()).line().or_else(|error| {
            cancel
                .check()
                .map_or(Ok(Some(String::new())), |()| Err(Error::new(error)))
        })
    }
}
