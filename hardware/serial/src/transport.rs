//! What carries a port's bytes: a terminal device, or a part of the simulated board.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use serialport::{SerialPort, SerialPortBuilder, TTYPort};
use tollgate_device::{SimulatedPart, Step};
use tollgate_kernel::Cancel;
use tollgate_sync::Poller;

pub(crate) trait Transport: Send {
    /// Fails with `TimedOut` if nothing arrives within `wait`.
    fn read(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<usize>;

    /// Fails with `TimedOut` if there is no room within `wait`.
    fn write(&mut self, bytes: &[u8], wait: Duration) -> io::Result<usize>;

    /// Sleeps until there is input or the port has closed, or until the token needs checking.
    fn wait_for_input(&self, cancel: &Cancel) -> io::Result<()>;

    /// Takes back what the kernel has not sent yet.
    fn discard_output(&mut self) {}

    /// The open device, through which its safe bytes can be sent.
    fn file(&self) -> Option<&Arc<File>> {
        None
    }
}

pub(crate) struct Tty {
    port: TTYPort,
    file: Arc<File>,
}

impl Tty {
    pub(crate) fn open(opener: &SerialPortBuilder) -> io::Result<Self> {
        let port = TTYPort::open(opener).map_err(|error| match error.kind() {
            // This is how serialport reports a port that is locked.
            serialport::ErrorKind::NoDevice => ErrorKind::ResourceBusy.into(),
            _ => io::Error::from(error),
        })?;
        #[expect(unsafe_code, reason = "serialport implements AsRawFd, but not AsFd")]
        // SAFETY: The port owns the descriptor, and outlives this borrow.
        let descriptor = unsafe { BorrowedFd::borrow_raw(port.as_raw_fd()) };
        let file = Arc::new(descriptor.try_clone_to_owned()?.into());
        Ok(Self { port, file })
    }
}

impl Drop for Tty {
    /// The keeper may still have the port open, and would keep it locked.
    fn drop(&mut self) {
        _ = self.file.unlock();
    }
}

impl Transport for Tty {
    fn read(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<usize> {
        self.port.set_timeout(wait)?;
        self.port.read(buffer)
    }

    fn write(&mut self, bytes: &[u8], wait: Duration) -> io::Result<usize> {
        self.port.set_timeout(wait)?;
        self.port.write(bytes)
    }

    fn wait_for_input(&self, cancel: &Cancel) -> io::Result<()> {
        let poller = Poller::new(cancel)?;
        if cancel.check().is_ok() {
            poller.wait(&[self.file.as_fd()])?;
        }
        Ok(())
    }

    fn discard_output(&mut self) {
        _ = self.port.clear(serialport::ClearBuffer::Output);
    }

    fn file(&self) -> Option<&Arc<File>> {
        Some(&self.file)
    }
}

/// A device that says what it was set to: when the port is opened, when it is set again, and in
/// answer to each write.
pub(crate) struct Simulated {
    part: SimulatedPart,
    said: Option<Step>,
    unread: VecDeque<u8>,
    owes_an_answer: bool,
}

impl Simulated {
    pub(crate) fn open(part: SimulatedPart) -> io::Result<Self> {
        part.setting()?;
        Ok(Self {
            part,
            said: None,
            unread: VecDeque::new(),
            owes_an_answer: false,
        })
    }
}

impl Transport for Simulated {
    fn read(&mut self, buffer: &mut [u8], _: Duration) -> io::Result<usize> {
        let setting = self.part.setting()?;
        if std::mem::take(&mut self.owes_an_answer) || setting != self.said {
            self.unread.extend(setting.iter().flat_map(Step::bytes));
            self.said = setting;
        }
        match self.unread.read(buffer)? {
            0 => Err(ErrorKind::TimedOut.into()),
            length => Ok(length),
        }
    }

    fn write(&mut self, bytes: &[u8], _: Duration) -> io::Result<usize> {
        self.part.exchange(bytes, &mut [])?;
        self.owes_an_answer = true;
        Ok(bytes.len())
    }

    fn wait_for_input(&self, cancel: &Cancel) -> io::Result<()> {
        if self.unread.is_empty() && !self.owes_an_answer {
            _ = self.part.input.wait(self.said.as_ref(), cancel);
        }
        Ok(())
    }
}
