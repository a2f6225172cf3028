//! Tollgate's serial port tools: list the ports, and write to and read from those that the operator
//! has named.

mod connection;
mod entry;
mod input;
mod lines;
mod port;
mod reading;
mod safe;
mod settings;
mod transport;

pub use settings::Settings;
