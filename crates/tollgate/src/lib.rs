//! Tollgate as a library: reads a config and wires the compiled-in layers, tools and providers to
//! the kernel.
//!
//! [`Config::engine`] gives the cascade, and [`Config::agent`] the loop around it. Their types and
//! the traits to extend them are in [`kernel`].
#![forbid(unsafe_code)]

mod cli;
mod commands;
mod config;
mod image;
mod interrupt;
mod terminal;
mod wiring;

#[doc(hidden)]
pub use cli::main;
pub use config::Config;
pub use tollgate_kernel as kernel;
pub use tollgate_report as report;
