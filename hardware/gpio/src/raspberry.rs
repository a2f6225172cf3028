//! The real pins, through rppal.

use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Mutex;
use std::time::Duration;

use rppal::gpio::{Error, Gpio, InputPin, IoPin, Mode, Pin, Trigger};
use tollgate_sync::lock;

use crate::{Board, Edges, InputLine, OutputLine, Pull};

/// This machine.
pub(crate) struct Host;

impl Board for Host {
    fn model(&self) -> Option<String> {
        tollgate_device::pi_model()
    }

    fn chips(&self) -> Vec<String> {
        let describe = |entry: std::fs::DirEntry| {
            let driver = std::fs::read_link(entry.path().join("../driver")).ok();
            let driver = driver
                .as_deref()
                .and_then(|link| link.file_name()?.to_str())
                .unwrap_or("unknown driver");
            format!("{} [{driver}]", entry.file_name().display())
        };
        std::fs::read_dir("/sys/bus/gpio/devices")
            .into_iter()
            .flatten()
            .flatten()
            .map(describe)
            .collect()
    }

    fn probe(&self, pin: u8) -> io::Result<()> {
        open(pin).map(drop)
    }

    fn output(&self, pin: u8) -> io::Result<Box<dyn OutputLine>> {
        let found = open(pin)?;
        let mode = found.mode();
        let mut line = found.into_io(mode);
        // Else rppal would let the pin float at the end, and a relay on it could close.
        line.set_reset_on_drop(false);
        Ok(Box::new(Output {
            pin,
            line: Mutex::new(line),
            claim: Mutex::default(),
        }))
    }

    fn input(&self, pin: u8, pull: Pull) -> io::Result<Box<dyn InputLine>> {
        let mut line = match pull {
            Pull::None => open(pin)?.into_input(),
            Pull::Up => open(pin)?.into_input_pullup(),
            Pull::Down => open(pin)?.into_input_pulldown(),
        };
        // Another process may be reading it too, and needs the resistor.
        line.set_reset_on_drop(false);
        // The resistor is weak, so a long wire takes a moment to follow it.
        std::thread::sleep(Duration::from_millis(1));
        Ok(Box::new(Input { line, edges: None }))
    }
}

/// A pin that no other function of the chip has.
fn open(pin: u8) -> io::Result<Pin> {
    let pin = Gpio::new()
        .and_then(|gpio| gpio.get(pin))
        .map_err(io_error)?;
    if matches!(pin.mode(), Mode::Input | Mode::Output | Mode::Null) {
        Ok(pin)
    } else {
        Err(ErrorKind::ResourceBusy.into())
    }
}

fn io_error(error: Error) -> io::Error {
    match error {
        Error::Io(error) => error,
        Error::UnknownModel => ErrorKind::NotFound.into(),
        Error::PinUsed(_) => ErrorKind::ResourceBusy.into(),
        Error::PermissionDenied(path) => io::Error::new(ErrorKind::PermissionDenied, path),
        other => io::Error::other(other.to_string()),
    }
}

struct Output {
    pin: u8,
    /// Held only for a few register accesses, which neither wait nor panic.
    line: Mutex<IoPin>,
    claim: Mutex<Option<UnixDatagram>>,
}

impl OutputLine for Output {
    fn level(&self) -> io::Result<Option<bool>> {
        let line = lock(&self.line);
        Ok((line.mode() == Mode::Output).then(|| line.is_high()))
    }

    /// rppal writes to the registers, so the kernel would let two processes fight over a pin. The
    /// name of an abstract socket is a lock that holds between users, needs no file, and is
    /// released even by `kill -9`.
    fn claim(&self) -> io::Result<()> {
        let mut claim = lock(&self.claim);
        if claim.is_none() {
            let name = SocketAddr::from_abstract_name(format!("tollgate-gpio-{}", self.pin))?;
            *claim = Some(UnixDatagram::bind_addr(&name)?);
        }
        Ok(())
    }

    fn release(&self) {
        *lock(&self.claim) = None;
    }

    fn drive(&self, high: bool) -> io::Result<()> {
        let mut line = lock(&self.line);
        // The level comes first. The other way round, an active-low relay would click.
        line.write(high.into());
        if line.mode() != Mode::Output {
            line.set_mode(Mode::Output);
        }
        Ok(())
    }
}

struct Input {
    line: InputPin,
    /// `None` until the kernel has been asked to report edges.
    edges: Option<Edges>,
}

impl InputLine for Input {
    fn level(&self) -> io::Result<bool> {
        Ok(self.line.is_high())
    }

    fn edges(&mut self, debounce: Duration) -> io::Result<Edges> {
        if self.edges.is_none() {
            self.line
                .set_interrupt(Trigger::Both, Some(debounce).filter(|time| !time.is_zero()))
                .map_err(io_error)?;
        }
        let edges = self.edges.get_or_insert_default();
        // More than the kernel queues, but bounded, since a fast signal never lets the queue run
        // dry.
        for _ in 0..1024 {
            match self
                .line
                .poll_interrupt(false, Some(Duration::ZERO))
                .map_err(io_error)?
            {
                Some(event) if event.trigger == Trigger::RisingEdge => edges.rising += 1,
                Some(_) => edges.falling += 1,
                None => break,
            }
        }
        Ok(*edges)
    }
}
