//! The live providers, against scripted servers on loopback.
#![allow(
    missing_docs,
    unreachable_pub,
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::string_slice,
    reason = "tests"
)]

mod common;

mod providers {
    mod anthropic;
    mod binary;
    mod claude;
    mod failures;
    mod fuzz;
    mod images;
    mod limits;
    mod mock;
    mod ollama;
    mod openai;
    mod openrouter;
    mod piped;
    mod reasoning;
    mod responses;
    mod text_calls;
    mod tls;
    mod too_long;
}
