//! `tollgate mcp`, nodes and the HTTP tools, through the binary.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod common;

mod mcp {
    mod approvals;
    mod confined;
    mod host;
    mod hosts;
    mod nodes;
    mod odd_nodes;
    mod passing_on;
    mod peers;
    mod pins;
    mod requests;
    mod server;
    mod tollgates;
    mod web;
}
