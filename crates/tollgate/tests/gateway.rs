//! `tollgate serve` from outside: auth, chat, webhooks, approvals, the console, and crashes.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

mod common;

mod gateway {
    mod approvals;
    mod auth;
    mod chat;
    mod clients;
    mod commands;
    mod connections;
    mod console;
    mod events;
    mod health;
    mod histories;
    mod load;
    mod mcp;
    mod metrics;
    mod mocks;
    mod no_auth;
    mod rig;
    mod roles;
    mod scene;
    mod tailscale;
    mod tls;
}
