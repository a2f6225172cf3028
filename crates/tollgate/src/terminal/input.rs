//! Reading from the person, or from a pipe.

use std::io::{self, BufRead, BufReader, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tollgate_kernel::Cancel;
use tollgate_sync::Poller;

/// Whether standard input can be read without waiting.
pub(super) fn is_ready() -> bool {
    let mut files = [PollFd::from_borrowed_fd(
        rustix::stdio::stdin(),
        PollFlags::IN,
    )];
    poll(&mut files, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// Standard input with no buffer, whose wait can be cancelled.
pub(crate) struct Stdin(pub(crate) Cancel);

impl Stdin {
    /// One line from a terminal, which hands over no more than that at a time. `None` is the end of
    /// input.
    pub(super) fn line(self) -> io::Result<Option<String>> {
        let mut line = String::new();
        let length = BufReader::new(self).read_line(&mut line)?;
        Ok((length > 0).then_some(line))
    }
}

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = rustix::stdio::stdin();
        let poller = Poller::new(&self.0)?;
        loop {
            self.0.check().map_err(io::Error::other)?;
            if poller.wait(&[stdin])?.contains(&true) {
                return Ok(rustix::io::read(stdin, buffer)?);
            }
        }
    }
}
