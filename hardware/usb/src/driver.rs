//! The little that the tools need from a driver.

use std::fmt::{self, Display};
use std::io;
use std::time::Duration;

use serde::Deserialize;

/// A computer with USB ports.
pub trait Driver: Send + Sync {
    /// What is plugged in. It opens no device.
    fn attached(&self) -> io::Result<Vec<Attached>>;

    /// Opens a device. It sends nothing.
    fn open(&self, device: &Attached) -> io::Result<Box<dyn Link>>;
}

/// An open device. `NotConnected` means that it was unplugged, and `BrokenPipe` that it refused a
/// transfer.
pub trait Link: Send {
    /// Whether it is still plugged in. One that was plugged in again is another device.
    fn is_present(&self) -> bool;

    /// Its serial number, as it gives it when asked.
    fn serial(&self) -> Option<String>;

    /// The endpoints that can be used without changing its configuration.
    fn endpoints(&self) -> io::Result<Vec<Endpoint>>;

    /// Takes an interface, from the kernel's driver too if `detach`. Else fails with `ResourceBusy`
    /// if one has it.
    fn claim(&mut self, interface: u8, detach: bool) -> io::Result<()>;

    /// One control transfer, which sends `data` or fills it. Gives the bytes moved.
    fn control(&mut self, setup: Setup, data: &mut [u8], timeout: Duration) -> io::Result<usize>;

    /// One bulk or interrupt transfer, which sends `data` or fills it. Gives the bytes moved in
    /// time, which may be 0.
    fn transfer(
        &mut self,
        endpoint: Endpoint,
        data: &mut [u8],
        timeout: Duration,
    ) -> io::Result<usize>;
}

/// A vendor and a product, spelt `0403:6001`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
#[expect(clippy::exhaustive_structs, reason = "fixed by the USB standard")]
pub struct Id(pub u16, pub u16);

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let half = |digits: &str| {
            u16::from_str_radix(digits, 16)
                .ok()
                .filter(|_| digits.len() == 4)
        };
        let id = text
            .split_once(':')
            .and_then(|(vendor, product)| Some(Self(half(vendor)?, half(product)?)));
        id.ok_or(r#"a USB id is a vendor and a product in hex, as lsusb shows them: "0403:6001""#)
    }
}

impl Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04x}:{:04x}", self.0, self.1)
    }
}

/// A device that is plugged in.
#[derive(Debug, Clone)]
#[expect(clippy::exhaustive_structs, reason = "a driver makes these")]
pub struct Attached {
    /// What it is.
    pub id: Id,
    /// The bus that it is on.
    pub bus: u8,
    /// Its address there.
    pub address: u8,
    /// Its name, if the system knows it without opening the device.
    pub product: Option<String>,
    /// Its serial number, likewise.
    pub serial: Option<String>,
}

impl Display for Attached {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.id)?;
        self.product
            .iter()
            .try_for_each(|product| write!(out, " {product:?}"))?;
        self.serial
            .iter()
            .try_for_each(|serial| write!(out, ", serial {serial:?}"))
    }
}

/// A bulk or interrupt endpoint.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "a driver makes these")]
pub struct Endpoint {
    /// Its number, with 0x80 added if it sends to the host.
    pub address: u8,
    /// The interface that it belongs to.
    pub interface: u8,
    /// That interface's class.
    pub class: u8,
    /// Whether it is for interrupt transfers.
    pub interrupt: bool,
    /// The size of its packets.
    pub packet: u16,
}

/// The head of a control transfer, with the fields of the USB standard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setup {
    /// `bmRequestType`, with 0x80 set for a read.
    pub request_type: u8,
    /// `bRequest`.
    pub request: u8,
    /// `wValue`.
    pub value: u16,
    /// `wIndex`.
    pub index: u16,
}

/// Whether an endpoint's address, or a request type, says that data goes to the host.
pub(crate) fn reads(byte: u8) -> bool {
    byte & 0x80 != 0
}
