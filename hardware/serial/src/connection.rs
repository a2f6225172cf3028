//! An open port, and what has arrived on it.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::{Duration, Instant};

use serialport::{SerialPort, SerialPortBuilder, TTYPort};
use tollgate_device::MAX_BYTES;
use tollgate_sync::Poller;

/// A port that says it can take more has room for this much, so a write of it does not block.
const PIECE: usize = 256;
/// How long a write waits for a full port before the cancel token is checked again. A [`Poller`]
/// waits only for input.
const WRITE_TIMEOUT: Duration = Duration::from_millis(50);
/// A device that has been quiet for this long has finished what it was sending.
const QUIET: Duration = Duration::from_millis(20);
/// Enough for the rest of a key.
pub(crate) const LOOKAHEAD_BYTES: usize = 256;
const MAX_SETTLING: Duration = Duration::from_millis(200);

pub(crate) struct Connection {
    port: TTYPort,
    pub(crate) opened: Instant,
}

impl Connection {
    pub(crate) fn open(opener: &SerialPortBuilder) -> io::Result<Self> {
        let port = TTYPort::open(opener).map_err(|error| match error.kind() {
            // This is how serialport reports a port that is locked.
            serialport::ErrorKind::NoDevice => ErrorKind::ResourceBusy.into(),
            _ => io::Error::from(error),
        })?;
        Ok(Self {
            port,
            opened: Instant::now(),
        })
    }

    /// Sleeps until there is input or the port has closed, or until the poller's token needs
    /// checking.
    pub(crate) fn wait_for_input(&self, poller: &Poller) -> io::Result<()> {
        #[expect(unsafe_code, reason = "serialport implements AsRawFd, but not AsFd")]
        // SAFETY: The port owns the descriptor, and is borrowed for as long as this is used.
        let descriptor = unsafe { BorrowedFd::borrow_raw(self.port.as_raw_fd()) };
        poller.wait(&[descriptor]).map(drop)
    }

    /// Adds what arrives within `wait` to `inbox`, and says whether anything did.
    pub(crate) fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> io::Result<bool> {
        let mut buffer = [0; 4096];
        self.port.set_timeout(wait)?;
        match self.port.read(&mut buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Ok(length) => {
                inbox.extend(buffer.iter().take(length));
                Ok(true)
            }
            Err(error) if is_pause(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Adds what has arrived already. It is bounded, since a fast sender never lets the port run
    /// dry.
    pub(crate) fn catch_up(&mut self, inbox: &mut Vec<u8>) -> io::Result<()> {
        let max = inbox.len() + MAX_BYTES as usize;
        while inbox.len() < max && self.receive(inbox, Duration::ZERO)? {}
        Ok(())
    }

    /// Adds the next few bytes of a device that is still sending. An error is met again by the next
    /// call.
    pub(crate) fn settle(&mut self, inbox: &mut Vec<u8>) {
        let enough = inbox.len() + LOOKAHEAD_BYTES;
        let deadline = Instant::now() + MAX_SETTLING;
        while inbox.len() < enough
            && Instant::now() < deadline
            && self.receive(inbox, QUIET).unwrap_or(false)
        {}
    }

    /// Sends the start of `bytes`, and says how many the port took.
    pub(crate) fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.port.set_timeout(WRITE_TIMEOUT)?;
        match self.port.write(bytes.get(..PIECE).unwrap_or(bytes)) {
            Err(error) if is_pause(&error) => Ok(0),
            sent => sent,
        }
    }

    /// Takes back what the kernel has not sent yet.
    pub(crate) fn discard_output(&mut self) {
        let _ = self.port.clear(serialport::ClearBuffer::Output);
    }
}

fn is_pause(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::TimedOut | ErrorKind::Interrupted | ErrorKind::WouldBlock
    )
}
