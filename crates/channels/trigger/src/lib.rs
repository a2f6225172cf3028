//! Tollgate's triggers: an input's edge, or a reading past a threshold, becomes an ordinary event
//! from the sender `trigger:NAME`.
//!
//! Each trigger has a thread. It takes samples of its source, a `Gate` says when they call for a
//! firing, and a `RateLimit` says whether one may happen yet.
#![forbid(unsafe_code)]

mod gate;
mod rate_limit;
mod settings;
mod source;
mod watcher;

pub use settings::Settings;
pub use watcher::Triggers;
