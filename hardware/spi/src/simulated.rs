//! A chip of the simulated board.

use std::io;

use tollgate_device::SimulatedPart;

use crate::{Driver, Link, Wiring};

/// The default of the kernel's `spidev.bufsiz`.
const BUFFER_BYTES: usize = 4096;

#[derive(Clone)]
pub(crate) struct Simulated(pub(crate) SimulatedPart);

impl Driver for Simulated {
    fn is_pi(&self) -> bool {
        false
    }

    fn open(&self, _: Wiring) -> io::Result<Box<dyn Link>> {
        self.0.setting()?;
        Ok(Box::new(self.clone()))
    }
}

impl Link for Simulated {
    fn buffer(&self) -> usize {
        BUFFER_BYTES
    }

    fn transfer(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        self.0.exchange(send, receive)
    }
}
