//! The bytes that make a port's device safe.
//!
//! They go through the runtime's own descriptor while there is one. A port is locked while it is
//! open, and opening it again would reset some boards.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};
use tollgate_device::{Actuator, Declaration};
use tollgate_kernel::Error;
use tollgate_sync::lock;

use crate::connection::{Opener, PIECE};

/// How long the safe bytes wait for room in the port.
const WRITE_TIMEOUT: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};
/// Bits of the level: what the last write may have left behind.
const LONG_WRITE: u64 = 1;
const OPEN_LINE: u64 = 2;

pub(crate) struct SafeBytes {
    declaration: Declaration,
    pub(crate) bytes: Vec<u8>,
    line_ending: Vec<u8>,
    opener: Opener,
    boot_wait: Duration,
    /// This process's connection.
    own: Mutex<Weak<File>>,
    /// The runtime's connection, in the keeper.
    lent: Mutex<Option<Arc<File>>>,
    may_have_backlog: AtomicBool,
    may_be_inside_line: AtomicBool,
}

impl SafeBytes {
    pub(crate) fn new(
        declaration: Declaration,
        bytes: Vec<u8>,
        line_ending: &str,
        opener: Opener,
        boot_wait: Duration,
    ) -> Self {
        Self {
            declaration,
            bytes,
            line_ending: line_ending.into(),
            opener,
            boot_wait,
            own: Mutex::default(),
            lent: Mutex::default(),
            may_have_backlog: AtomicBool::new(false),
            may_be_inside_line: AtomicBool::new(false),
        }
    }

    /// Sends through this connection from now on, for as long as it is open.
    pub(crate) fn use_connection(&self, file: &Arc<File>) {
        *lock(&self.own) = Arc::downgrade(file);
    }

    /// What the keeper must know of a write, to get the safe bytes understood after it.
    pub(crate) fn level_of(&self, write: &[u8]) -> u64 {
        match (write.len() > PIECE, write.ends_with(&self.line_ending)) {
            (true, _) => LONG_WRITE | OPEN_LINE,
            (false, false) => OPEN_LINE,
            (false, true) => 0,
        }
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let lent = lock(&self.lent).clone();
        if let Some(file) = lent.or_else(|| lock(&self.own).upgrade()) {
            // At a low baud rate, the safe bytes would wait for seconds behind a long write.
            if self.may_have_backlog.load(Ordering::SeqCst) {
                _ = tcflush(&*file, QueueSelector::OFlush);
            }
            match write_soon(&file, bytes) {
                Err(error) if error.kind() != ErrorKind::TimedOut => {}
                sent => return sent,
            }
        }
        // There is no connection, or the device has been unplugged since it was made.
        let mut transport = self.opener.open()?;
        match transport.file() {
            Some(file) => {
                std::thread::sleep(self.boot_wait);
                write_soon(file, bytes)
            }
            None => transport.write(bytes, Duration::ZERO).map(drop),
        }
    }
}

impl Actuator for SafeBytes {
    fn acquire(&self, port: Option<OwnedFd>) -> Result<(), Error> {
        if let Some(port) = port {
            *lock(&self.lent) = Some(Arc::new(port.into()));
        }
        Ok(())
    }

    fn release(&self) {
        *lock(&self.lent) = None;
    }

    fn drive(&self, level: u64) -> Result<(), Error> {
        let (backlog, inside_line) = (level & LONG_WRITE != 0, level & OPEN_LINE != 0);
        self.may_have_backlog.store(backlog, Ordering::SeqCst);
        self.may_be_inside_line.store(inside_line, Ordering::SeqCst);
        Ok(())
    }

    fn make_safe(&self) -> Result<(), Error> {
        // The device would take the safe bytes for the rest of an unfinished line.
        let sent = match self.may_be_inside_line.load(Ordering::SeqCst) {
            true => self.send(&[self.line_ending.as_slice(), &self.bytes].concat()),
            false => self.send(&self.bytes),
        };
        sent.map_err(|error| {
            let problem = format!("its safe bytes were not sent: {error}");
            self.declaration.error(&problem)
        })
    }
}

fn write_soon(mut port: &File, bytes: &[u8]) -> io::Result<()> {
    for piece in bytes.chunks(PIECE) {
        let mut polled = [PollFd::new(&port, PollFlags::OUT)];
        if rustix::io::retry_on_intr(|| poll(&mut polled, Some(&WRITE_TIMEOUT)))? == 0 {
            return Err(ErrorKind::TimedOut.into());
        }
        port.write_all(piece)?;
    }
    Ok(())
}
