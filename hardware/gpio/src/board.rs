//! The little that the tools need from a driver. Pins have BCM numbers, and `true` is the high
//! level.

use std::io::{self, ErrorKind};
use std::time::Duration;

use serde::Deserialize;
use tollgate_device::Node;

/// A computer with pins. `NotFound` means that it has no GPIO chip that the driver knows.
pub trait Board: Send + Sync {
    /// The name of the board, if it is a Raspberry Pi.
    fn model(&self) -> Option<String>;

    /// The GPIO chips that the kernel knows.
    fn chips(&self) -> Vec<String>;

    /// Whether `pin` could be opened. It changes nothing.
    fn probe(&self, pin: u8) -> io::Result<()>;

    /// Opens a pin that will be an output. Its level and its direction stay as they are, now and
    /// when it is dropped.
    fn output(&self, pin: u8) -> io::Result<Box<dyn OutputLine>>;

    /// Makes a pin an input.
    fn input(&self, pin: u8, pull: Pull) -> io::Result<Box<dyn InputLine>>;
}

/// A pin that can be driven. Nothing here may wait, since it is also used while the process panics.
pub trait OutputLine: Send + Sync {
    /// The level that it drives, if it is an output yet.
    fn level(&self) -> io::Result<Option<bool>>;

    /// Reserves it for this process. Fails with `AddrInUse` if another one has.
    fn claim(&self) -> io::Result<()> {
        Ok(())
    }

    /// Lets another process claim it.
    fn release(&self) {}

    /// Drives this level, and never the other on the way.
    fn drive(&self, high: bool) -> io::Result<()>;
}

/// A pin that is read.
pub trait InputLine: Send {
    /// Its level now.
    fn level(&self) -> io::Result<bool>;

    /// The edges since this was first called. Shorter glitches than `debounce` do not count.
    fn edges(&mut self, debounce: Duration) -> io::Result<Edges>;
}

/// How often a level has changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "there are two directions")]
pub struct Edges {
    /// From low to high.
    pub rising: u64,
    /// From high to low.
    pub falling: u64,
}

/// The resistor that sets the level of an input which nothing drives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "there are two rails")]
pub enum Pull {
    /// No resistor.
    #[default]
    None,
    /// To 3.3 V.
    Up,
    /// To ground.
    Down,
}

/// The cause of `error`, and the fix. No other chip is ever tried: its pins could be wired to
/// anything.
pub(crate) fn explain(board: &dyn Board, pin: u8, error: &io::Error) -> String {
    let model = board.model();
    match error.kind() {
        ErrorKind::NotFound => {
            let chips = board.chips();
            let chips = if chips.is_empty() {
                "none".into()
            } else {
                chips.join(", ")
            };
            match model {
                None => format!(
                    "this machine is no Raspberry Pi, so run this on one (GPIO chips seen: {chips})"
                ),
                Some(model) => format!(
                    "this is a {model}, but its GPIO chip was not found (chips seen: {chips}); \
                     the board or kernel \
                     may be too new, or a container may lack /dev/gpiomem* and /dev/gpiochip*"
                ),
            }
        }
        ErrorKind::PermissionDenied => {
            // The driver opens several files, and gives the one that was denied as the error's
            // text.
            let path = error
                .get_ref()
                .map_or_else(|| "/dev/gpiomem".into(), ToString::to_string);
            Node::new(path, "gpio", String::new()).explain(error)
        }
        ErrorKind::AddrInUse => {
            format!("another tollgate process drives BCM {pin}; switch it off first")
        }
        ErrorKind::ResourceBusy => {
            format!(
                "BCM {pin} is in use by another program, or by SPI, I2C or the UART; free it, or \
                 use another pin"
            )
        }
        _ => format!("BCM {pin}: {error}"),
    }
}

/// The board of a system for which there is no driver.
#[cfg(not(target_os = "linux"))]
pub(crate) struct Host;

#[cfg(not(target_os = "linux"))]
impl Board for Host {
    fn model(&self) -> Option<String> {
        None
    }

    fn chips(&self) -> Vec<String> {
        Vec::new()
    }

    fn probe(&self, _: u8) -> io::Result<()> {
        Err(ErrorKind::NotFound.into())
    }

    fn output(&self, _: u8) -> io::Result<Box<dyn OutputLine>> {
        Err(ErrorKind::NotFound.into())
    }

    fn input(&self, _: u8, _: Pull) -> io::Result<Box<dyn InputLine>> {
        Err(ErrorKind::NotFound.into())
    }
}
