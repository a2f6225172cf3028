//! `tollgate acp` and `tollgate init --import`, through the binary.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod common;

mod acp {
    mod editor;
    mod import;
    mod peers;
    mod prompts;
    mod questions;
    mod sessions;
}
