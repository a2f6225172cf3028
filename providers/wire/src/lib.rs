//! What the HTTP providers share: the connection, server-sent events, retries, and calls written as
//! text.
//!
//! A provider implements [`Dialect`] for its API, and hands it to [`Client::complete`].

mod address;
mod binding;
mod client;
mod dialect;
mod endpoint;
mod error;
mod history;
mod http;
mod live_text;
mod parse;
mod parts;
mod progress;
mod refused;
mod sizes;
mod sse;
mod text_call;
mod wait;
mod window;
mod wording;

pub use address::{is_local, is_service};
pub use client::Client;
pub use dialect::{Dialect, Draft, Ending};
pub use endpoint::Endpoint;
pub use history::{Conversation, Kept, ToolCall, Turn};
pub use parse::{call, take_text, text_at};
pub use parts::{Part, Parts};
pub use tollgate_text::json::{Budget, OverLimit, is_valid as is_valid_json};
