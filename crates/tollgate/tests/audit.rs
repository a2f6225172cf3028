//! The audit log: what it records, what it detects, and what it survives.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

mod common;

mod audit {
    mod commands;
    mod crashes;
    mod defaults;
    mod format;
    mod keys;
    mod records;
    mod rotation;
    mod setup;
    mod tampering;
}
