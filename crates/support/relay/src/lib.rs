//! Connects a confined program to the standard streams of this process.
//!
//! A descriptor gives more than its bytes: the user's terminal can be read and reconfigured through
//! it, and a file can be opened again for writing. So the program gets only pipes, sockets and
//! devices as they are. In place of a terminal it gets a pseudo-terminal, and in place of a file a
//! pipe.

mod files;
mod mode;
mod monitor;
mod pty;
mod screen;
mod suspend;
mod tail;
mod terminal;

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::process::Signal;
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::isatty;

use crate::files::Copies;
pub use crate::monitor::{Monitor, serve_as_monitor, status_for};
pub use crate::suspend::suspend;
use crate::tail::Tail;
use crate::terminal::Terminal;

/// Carries one program's input and output, until it is [finished](Self::finish) or dropped.
pub struct Relay {
    terminal: Option<Arc<Terminal>>,
    copies: Copies,
    errors: Tail,
}

/// What the program is to be started with.
#[non_exhaustive]
pub struct Streams {
    /// Its standard input, output and error.
    pub standard: [OwnedFd; 3],
    /// What has to start it, if its input is a terminal and it may have one.
    pub monitor: Option<Monitor>,
}

impl Relay {
    /// Starts relaying. If standard input is a terminal, that is in raw mode from now on.
    ///
    /// Without a monitor, Ctrl-Z is left to whatever starts the program on its terminal.
    pub fn open(may_monitor: bool) -> io::Result<(Self, Streams)> {
        let mut relay = Self {
            terminal: None,
            copies: Copies::default(),
            errors: Tail::default(),
        };
        let mut monitor = None;
        let mut pty = None;
        if let Some(screen) = [stdout(), stderr(), stdin()].into_iter().find(isatty_fd) {
            let sockets = (may_monitor && isatty(stdin()))
                .then(UnixStream::pair)
                .transpose()?;
            let (ours, theirs) = sockets.unzip();
            let (terminal, slave) = Terminal::open(screen, ours, relay.errors.clone())?;
            monitor = theirs.map(|socket| Monitor::new(socket, terminal.is_claimed()));
            relay.terminal = Some(terminal);
            pty = Some(slave);
        }
        let own = |stream| pty.as_ref().filter(|_| isatty_fd(&stream));
        let input = match own(stdin()) {
            Some(pty) => pty.try_clone()?,
            None => relay.copies.input()?,
        };
        let errors = match own(stderr()) {
            Some(pty) => pty.try_clone()?,
            None => relay.copies.output(stderr(), Some(relay.errors.clone()))?,
        };
        let output = match own(stdout()) {
            Some(pty) => pty.try_clone()?,
            // One pipe keeps the order in which the two were written.
            None if files::is_same_file(stdout(), stderr()) => errors.try_clone()?,
            None => relay.copies.output(stdout(), None)?,
        };
        let standard = [input, output, errors];
        Ok((relay, Streams { standard, monitor }))
    }

    /// Sends the program a signal through its monitor. Returns false if it has none.
    pub fn signal(&self, signal: Signal) -> bool {
        let terminal = self.terminal.as_ref();
        terminal.is_some_and(|terminal| terminal.signal(signal))
    }

    /// Gives the program's terminal the size that the user's has now.
    pub fn resize(&self) {
        if let Some(terminal) = &self.terminal {
            terminal.resize();
        }
    }

    /// Runs `ask` with the terminal as the shell left it. Meanwhile the program gets no key, and
    /// nothing that it prints is shown.
    pub fn lend<T>(&self, ask: impl FnOnce() -> T) -> T {
        match &self.terminal {
            Some(terminal) => terminal.lend(ask),
            None => ask(),
        }
    }

    /// Passes on the last output and restores the terminal. Call it once the program and the
    /// [`Streams`] are gone. It fails if output could not be written to its file.
    pub fn finish(&self) -> io::Result<()> {
        if let Some(terminal) = &self.terminal {
            terminal.finish();
        }
        self.copies.finish()
    }

    /// The end of what the program wrote to standard error, or to its terminal.
    pub fn last_errors(&self) -> String {
        self.errors.text()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some(terminal) = &self.terminal {
            terminal.finish();
        }
    }
}

fn isatty_fd(stream: &BorrowedFd<'_>) -> bool {
    isatty(stream)
}
