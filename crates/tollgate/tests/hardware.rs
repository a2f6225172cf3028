//! The device families: their logic on fake drivers, serial on a pseudo-terminal, and `check` on
//! the binary.
//!
//! No test here opens a real pin or bus, even on a Pi. `cargo xtask pi` runs the real drivers.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

mod common;

mod hardware {
    mod bench;
    mod declarations;
    mod gpio;
    mod i2c;
    mod interlocks;
    mod keeper;
    mod limits;
    mod pwm;
    mod random;
    mod rig;
    mod rules;
    mod sensors;
    mod serial;
    mod simulation;
    mod spi;
    mod usb;
    mod watchdog;
}
