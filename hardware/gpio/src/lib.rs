//! Tollgate's GPIO tools: read, write and pulse the pins that the operator has named, and wait for
//! an edge.
#![forbid(unsafe_code)]

mod board;
mod input;
mod output;
mod pin;
#[cfg(target_os = "linux")]
mod raspberry;
mod rules;
mod settings;
mod simulated;
mod wiring;

pub use board::{Board, Edges, InputLine, OutputLine, Pull};
pub use settings::Settings;
