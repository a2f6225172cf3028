//! The Responses API, without state on the server.
//!
//! Reasoning must go back in its place, and a message with its `phase`. So a reply keeps its
//! layout: the list of its items, with each reasoning item as it came, and each message and call
//! without the content, which the transcript holds. A message has its text's `length` instead.

mod reply;
mod request;

pub(crate) use request::Responses;
