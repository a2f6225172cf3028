//! The little that the tools need from a driver, and the real one.

use std::io;

/// A computer with I2C buses.
pub trait Driver: Send + Sync {
    /// Whether it is a Raspberry Pi, which decides how a bus is switched on.
    fn is_pi(&self) -> bool;

    /// Opens a bus. It sends nothing.
    fn open(&self, bus: u8) -> io::Result<Box<dyn Link>>;
}

/// An open bus. `NotConnected` means that no chip answered, and `ResourceBusy` that a kernel driver
/// has the address.
pub trait Link: Send {
    /// Sends `send`, then fills `receive`, with no stop in between. One of them may be empty.
    fn transfer(&mut self, address: u8, send: &[u8], receive: &mut [u8]) -> io::Result<()>;

    /// Calls an address in the way that is least likely to upset a chip there.
    fn probe(&mut self, address: u8) -> io::Result<()>;
}

/// This machine.
pub(crate) struct Host;

impl Driver for Host {
    fn is_pi(&self) -> bool {
        tollgate_device::pi_model().is_some()
    }

    #[cfg(target_os = "linux")]
    fn open(&self, bus: u8) -> io::Result<Box<dyn Link>> {
        Ok(Box::new(
            rppal::i2c::I2c::with_bus(bus).map_err(linux::io_error)?,
        ))
    }

    #[cfg(not(target_os = "linux"))]
    fn open(&self, _: u8) -> io::Result<Box<dyn Link>> {
        Err(io::Error::other("I2C works only on Linux"))
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;

    use rppal::i2c::{Error, I2c};

    /// What Linux's bus drivers give when a chip does not acknowledge: ENXIO or EREMOTEIO.
    const NO_ANSWER: [i32; 2] = [6, 121];

    pub(super) fn io_error(error: Error) -> io::Error {
        match error {
            Error::Io(error)
                if error
                    .raw_os_error()
                    .is_some_and(|code| NO_ANSWER.contains(&code)) =>
            {
                io::ErrorKind::NotConnected.into()
            }
            Error::Io(error) => error,
            other => io::Error::other(other.to_string()),
        }
    }

    impl super::Link for I2c {
        fn transfer(&mut self, address: u8, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
            self.set_slave_address(address.into()).map_err(io_error)?;
            let done = match (send.is_empty(), receive.is_empty()) {
                (true, _) => self.read(receive).map(drop),
                (_, true) => self.write(send).map(drop),
                _ => self.write_read(send, receive),
            };
            done.map_err(io_error)
        }

        /// An empty write can corrupt some EEPROMs, and a read can hang some write-only chips.
        fn probe(&mut self, address: u8) -> io::Result<()> {
            self.set_slave_address(address.into()).map_err(io_error)?;
            let may_be_eeprom = matches!(address, 0x30..=0x37 | 0x50..=0x5f);
            let quick = !may_be_eeprom && self.capabilities().smbus_quick_command();
            if quick {
                self.smbus_quick_command(false)
            } else {
                self.smbus_receive_byte().map(drop)
            }
            .map_err(io_error)
        }
    }
}
