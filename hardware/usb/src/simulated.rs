//! The simulated board's USB ports, with each declared device plugged in.

use std::io::{self, ErrorKind};
use std::time::Duration;

use tollgate_device::SimulatedPart;

use crate::driver::reads;
use crate::{Attached, Driver, Endpoint, Link, Setup};

/// Each device with its part.
pub(crate) struct Simulated(pub(crate) Vec<(Attached, SimulatedPart)>);

impl Driver for Simulated {
    fn attached(&self) -> io::Result<Vec<Attached>> {
        let present = self.0.iter().filter(|(_, part)| part.setting().is_ok());
        Ok(present.map(|(device, _)| device.clone()).collect())
    }

    fn open(&self, device: &Attached) -> io::Result<Box<dyn Link>> {
        let same = |it: &&(Attached, _)| it.0.id == device.id && it.0.serial == device.serial;
        let (_, part) = self.0.iter().find(same).ok_or(ErrorKind::NotConnected)?;
        Ok(Box::new(Open(part.clone())))
    }
}

struct Open(SimulatedPart);

impl Open {
    fn exchange(&self, direction: u8, data: &mut [u8]) -> io::Result<usize> {
        if !reads(direction) {
            return self.0.exchange(data, &mut []).map(|()| data.len());
        }
        self.0.exchange(&[], data)?;
        Ok(self.0.answer()?.len().min(data.len()))
    }
}

impl Link for Open {
    fn is_present(&self) -> bool {
        self.0.setting().is_ok()
    }

    fn serial(&self) -> Option<String> {
        None
    }

    /// A bulk endpoint of each number in each direction, so that a call meant for the real device
    /// finds its own.
    fn endpoints(&self) -> io::Result<Vec<Endpoint>> {
        let endpoint = |address| Endpoint {
            address,
            interface: 0,
            class: 0xff,
            interrupt: false,
            packet: 64,
        };
        Ok((0x81..=0x8f).chain(0x01..=0x0f).map(endpoint).collect())
    }

    fn claim(&mut self, _: u8, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn control(&mut self, setup: Setup, data: &mut [u8], _: Duration) -> io::Result<usize> {
        self.exchange(setup.request_type, data)
    }

    fn transfer(&mut self, to: Endpoint, data: &mut [u8], timeout: Duration) -> io::Result<usize> {
        let moved = self.exchange(to.address, data)?;
        if moved == 0 {
            std::thread::sleep(timeout);
        }
        Ok(moved)
    }
}
