//! Nodes that have a URL, and their sign-in, through the binary.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod common;

mod mcp_http {
    mod login;
    mod mock;
    mod nodes;
    mod rig;
    mod sdks;
}
