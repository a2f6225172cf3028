//! Tollgate's sensors: values with units, from the kernel's drivers or a serial device's line.
//!
//! A [`Sensor`] gives one or more named values. The tool `sensor_read` shows them, or sums up their
//! log; an interlock or a trigger compares one with a threshold.

mod chip;
mod clock;
mod condition;
mod line;
mod log;
mod one_wire;
mod quantity;
mod sensor;
mod settings;
mod simulated;
mod source;
mod summary;
mod tool;
mod value;

pub use log::Series;
pub use sensor::Sensor;
pub use settings::{Declared, Settings};
