//! An open port, and what has arrived on it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serialport::SerialPortBuilder;
use tollgate_device::{MAX_BYTES, SimulatedPart};
use tollgate_kernel::Cancel;

use crate::transport::{Simulated, Transport, Tty};

/// A port that says it can take more has room for this much, so a write of it does not block.
pub(crate) const PIECE: usize = 256;
/// How long a write waits for a full port before the cancel token is checked again. A poller
/// waits only for input.
const WRITE_TIMEOUT: Duration = Duration::from_millis(50);
/// A device that has been quiet for this long has finished what it was sending.
const QUIET: Duration = Duration::from_millis(20);
/// Enough for the rest of a key.
pub(crate) const LOOKAHEAD_BYTES: usize = 256;
const MAX_SETTLING: Duration = Duration::from_millis(200);

/// How a declared port is opened.
#[derive(Clone)]
pub(crate) enum Opener {
    Real(SerialPortBuilder),
    Simulated(SimulatedPart),
}

impl Opener {
    pub(crate) fn open(&self) -> io::Result<Box<dyn Transport>> {
        Ok(match self {
            Self::Real(builder) => Box::new(Tty::open(builder)?),
            Self::Simulated(part) => Box::new(Simulated::open(part.clone())?),
        })
    }
}

pub(crate) struct Connection {
    port: Box<dyn Transport>,
    pub(crate) opened: Instant,
}

impl Connection {
    pub(crate) fn open(opener: &Opener) -> io::Result<Self> {
        Ok(Self {
            port: opener.open()?,
            opened: Instant::now(),
        })
    }

    /// The open device, unless it is simulated.
    pub(crate) fn file(&self) -> Option<Arc<File>> {
        self.port.file().cloned()
    }

    /// Sleeps until there is input or the port has closed, or until the token needs checking.
    pub(crate) fn wait_for_input(&self, cancel: &Cancel) -> io::Result<()> {
        self.port.wait_for_input(cancel)
    }

    /// Adds what arrives within `wait` to `inbox`, and says whether anything did.
    pub(crate) fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> io::Result<bool> {
        let mut buffer = [0; 4096];
        match self.port.read(&mut buffer, wait) {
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
        match self
            .port
            .write(bytes.get(..PIECE).unwrap_or(bytes), WRITE_TIMEOUT)
        {
            Err(error) if is_pause(&error) => Ok(0),
            sent => sent,
        }
    }

    /// Takes back what the kernel has not sent yet.
    pub(crate) fn discard_output(&mut self) {
        self.port.discard_output();
    }
}

fn is_pause(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::TimedOut | ErrorKind::Interrupted | ErrorKind::WouldBlock
    )
}
