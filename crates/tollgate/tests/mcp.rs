//! `tollgate mcp`, nodes and `http_get`, through the binary.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod common;

mod mcp {
    mod approvals;
    mod host;
    mod nodes;
    mod odd_nodes;
    mod peers;
    mod server;
    mod tollgates;
    mod web;
}
