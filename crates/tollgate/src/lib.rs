//! Tollgate as a library: reads a config and wires the compiled-in layers, tools and providers to
//! the kernel.
//!
//! [`Config::engine`] gives the cascade, and [`Config::agent`] the loop around it. Their types and
//! the traits to extend them are in [`kernel`]. [`report`] words a turn's result for a person.
#![cfg_attr(
    not(all(feature = "full", feature = "hardware")),
    allow(
        dead_code,
        unused_imports,
        reason = "a smaller build uses only part of what is shared"
    )
)]

mod cli;
mod commands;
mod components;
mod config;
mod failure;
mod features;
mod interrupt;
mod places;
mod runtime;
mod settings;
mod terminal;
mod text_file;
mod wiring;

#[doc(hidden)]
pub use cli::main;
pub use config::Config;
pub use tollgate_kernel as kernel;
pub use tollgate_report as report;
