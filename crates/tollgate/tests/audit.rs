//! The audit log: what it records, what it detects, and what it survives.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

mod common;

mod audit {
    mod backup;
    mod commands;
    mod compressed;
    mod crashes;
    mod defaults;
    mod format;
    mod keys;
    mod narrowing;
    mod records;
    mod restore;
    mod rotation;
    mod setup;
    mod tampering;
}
