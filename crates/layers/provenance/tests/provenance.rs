//! The guard in a real engine, around tools that give back what a test tells them to.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    missing_docs,
    reason = "tests"
)]

mod provenance {
    mod destinations;
    mod intent;
    mod links;
    mod payloads;
    mod scene;
    mod sources;
    mod trust;
}
