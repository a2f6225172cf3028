//! Tollgate's USB tools: list what is plugged in, and describe and talk to the devices that the
//! operator has named.
#![forbid(unsafe_code)]

mod device;
mod driver;
mod entry;
mod libusb;
mod settings;
mod simulated;

pub use driver::{Attached, Driver, Endpoint, Id, Link, Setup};
pub use settings::Settings;
