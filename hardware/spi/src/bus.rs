//! The little that the tool needs from a driver, and the real one.

use std::io;

/// Where a chip is, and how it is clocked.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Wiring {
    /// The bus, from 0 to 6.
    pub bus: u8,
    /// The chip select line, from 0 to 15.
    pub select: u8,
    /// The clock rate.
    pub speed_hz: u32,
    /// Clock polarity and phase, from 0 to 3.
    pub mode: u8,
}

/// A computer with SPI buses.
pub trait Driver: Send + Sync {
    /// Whether it is a Raspberry Pi, which decides how a bus is switched on.
    fn is_pi(&self) -> bool;

    /// Opens the way to one chip. It sends nothing.
    fn open(&self, wiring: Wiring) -> io::Result<Box<dyn Link>>;
}

/// The way to one chip.
pub trait Link: Send {
    /// The most bytes that one transfer can hold.
    fn buffer(&self) -> usize;

    /// Selects the chip, sends `send` while it fills `receive`, and releases the chip.
    fn transfer(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()>;
}

/// This machine.
pub(crate) struct Host;

impl Driver for Host {
    fn is_pi(&self) -> bool {
        tollgate_device::pi_model().is_some()
    }

    #[cfg(target_os = "linux")]
    fn open(&self, wiring: Wiring) -> io::Result<Box<dyn Link>> {
        linux::open(wiring)
    }

    #[cfg(not(target_os = "linux"))]
    fn open(&self, _: Wiring) -> io::Result<Box<dyn Link>> {
        Err(io::Error::other("SPI works only on Linux"))
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;

    use rppal::spi::Bus::*;
    use rppal::spi::Mode::*;
    use rppal::spi::SlaveSelect::*;
    use rppal::spi::{Error, Spi};

    use super::{Link, Wiring};

    struct Spidev {
        spi: Spi,
        buffer: usize,
    }

    pub(super) fn open(wiring: Wiring) -> io::Result<Box<dyn Link>> {
        let bus = pick(&[Spi0, Spi1, Spi2, Spi3, Spi4, Spi5, Spi6], wiring.bus)?;
        let selects = [
            Ss0, Ss1, Ss2, Ss3, Ss4, Ss5, Ss6, Ss7, Ss8, Ss9, Ss10, Ss11, Ss12, Ss13, Ss14, Ss15,
        ];
        let select = pick(&selects, wiring.select)?;
        let mode = pick(&[Mode0, Mode1, Mode2, Mode3], wiring.mode)?;
        let spi = Spi::new(bus, select, wiring.speed_hz, mode).map_err(io_error)?;
        let buffer = std::fs::read_to_string("/sys/module/spidev/parameters/bufsiz").ok();
        Ok(Box::new(Spidev {
            spi,
            buffer: buffer
                .and_then(|text| text.trim().parse().ok())
                .unwrap_or(4096),
        }))
    }

    fn pick<T: Copy>(choices: &[T], number: u8) -> io::Result<T> {
        choices
            .get(usize::from(number))
            .copied()
            .ok_or_else(|| io::ErrorKind::InvalidInput.into())
    }

    fn io_error(error: Error) -> io::Error {
        match error {
            Error::Io(error) => error,
            other => io::Error::other(other.to_string()),
        }
    }

    impl Link for Spidev {
        fn buffer(&self) -> usize {
            self.buffer
        }

        fn transfer(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
            self.spi.transfer(receive, send).map(drop).map_err(io_error)
        }
    }
}
