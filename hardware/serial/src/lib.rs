//! Tollgate's serial port tools: list the ports, and write to and read from those that the operator
//! has named.
#![forbid(unsafe_code)]

mod input;
mod line;
mod port;
mod reading;
mod settings;

pub use settings::Settings;
