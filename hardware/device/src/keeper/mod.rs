//! The keeper: a process beside the runtime that switches outputs on, and so can always switch
//! them off.
//!
//! It is this program, started again at the first write to a device with a safe state. It counts
//! the limits, times the pulses and watches the interlocks. When the runtime ends, however it
//! does, the keeper makes every output safe and ends too. When the keeper ends or is stopped
//! first, the runtime makes them safe, and starts another for the next write.

mod claim;
mod client;
mod control;
mod owner;
mod process;
pub(crate) mod protocol;
mod server;

pub(crate) use client::Keeper;
pub use protocol::Setup;
pub use server::serve_if_asked;
