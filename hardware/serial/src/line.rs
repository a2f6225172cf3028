//! An open port, and what has arrived on it.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use serialport::{SerialPort, SerialPortBuilder};
use tollgate_device::MOST_BYTES;

/// A port that says it can take more has room for this much, so a write of it does not block.
const PIECE: usize = 256;
/// A device that has been quiet for this long has finished what it was sending.
const QUIET: Duration = Duration::from_millis(20);
/// Enough for the rest of a key.
pub(crate) const LOOKAHEAD_BYTES: usize = 256;
const MAX_SETTLING: Duration = Duration::from_millis(200);

pub(crate) struct Line {
    port: Box<dyn SerialPort>,
    pub(crate) opened: Instant,
}

impl Line {
    pub(crate) fn open(opener: &SerialPortBuilder) -> io::Result<Self> {
        let port = opener.clone().open().map_err(|error| match error.kind() {
            // This is how serialport reports a port that is locked.
            serialport::ErrorKind::NoDevice => ErrorKind::ResourceBusy.into(),
            _ => io::Error::from(error),
        })?;
        Ok(Self {
            port,
            opened: Instant::now(),
        })
    }

    /// Adds what arrives within `wait` to `inbox`, and says whether anything did.
    pub(crate) fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> io::Result<bool> {
        let mut buffer = [0; 4096];
        self.port
            .set_timeout(wait.min(std::time::Duration::from_millis(50)))?;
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
        let most = inbox.len() + MOST_BYTES as usize;
        while inbox.len() < most && self.receive(inbox, Duration::ZERO)? {}
        Ok(())
    }

    /// Adds the next few bytes of a device that is still sending. A fault is met again by the next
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
        self.port
            .set_timeout(std::time::Duration::from_millis(50))?;
        match self.port.write(bytes.get(..PIECE).unwrap_or(bytes)) {
            Err(error) if is_pause(&error) => Ok(0),
            sent => sent,
        }
    }

    /// Takes back what the kernel has not sent yet.
    pub(crate) fn recall(&mut self) {
        let _ = self.port.clear(serialport::ClearBuffer::Output);
    }
}

fn is_pause(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::TimedOut | ErrorKind::Interrupted | ErrorKind::WouldBlock
    )
}
