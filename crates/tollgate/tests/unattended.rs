//! Declared actions, the Telegram bot and schedules. Telegram and the model are a mock on loopback.
#![allow(
    missing_docs,
    unreachable_pub,
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

mod common;

mod unattended {
    mod actions;
    mod approvals;
    mod chat;
    mod commands;
    mod content;
    mod daemon;
    mod files;
    mod greenhouse;
    mod home_server;
    mod limits;
    mod mock;
    mod pairing;
    mod reports;
    mod role_checks;
    mod role_sinks;
    mod roles;
    mod rules;
    mod schedules;
    mod stale;
    mod standing;
    mod stops;
    mod triggers;
}
