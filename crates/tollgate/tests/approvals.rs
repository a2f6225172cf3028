//! The level `auto`, and standing approvals.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;
#[path = "approvals/desk.rs"]
mod desk;
#[path = "approvals/levels.rs"]
mod levels;
#[path = "approvals/rules.rs"]
mod rules;
#[path = "approvals/stored.rs"]
mod stored;
