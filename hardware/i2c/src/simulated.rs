//! A bus of the simulated board, with a chip at each address of one declaration.

use std::io::{self, ErrorKind};

use tollgate_device::SimulatedPart;

use crate::{Driver, Link};

#[derive(Clone)]
pub(crate) struct Simulated {
    pub(crate) part: SimulatedPart,
    pub(crate) addresses: Vec<u8>,
}

impl Driver for Simulated {
    fn is_pi(&self) -> bool {
        false
    }

    fn open(&self, _: u8) -> io::Result<Box<dyn Link>> {
        Ok(Box::new(self.clone()))
    }
}

impl Link for Simulated {
    fn transfer(&mut self, address: u8, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        if !self.addresses.contains(&address) {
            return Err(ErrorKind::NotConnected.into());
        }
        // The number of a register that is read changes nothing in the chip.
        let written = if receive.is_empty() { send } else { &[] };
        self.part.exchange(written, receive)
    }

    fn probe(&mut self, address: u8) -> io::Result<()> {
        self.transfer(address, &[], &mut [])
    }
}
