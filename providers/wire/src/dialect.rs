//! What differs from one API to the next.

use serde_json::Value;
use tollgate_kernel::Reply;

use crate::{Conversation, Endpoint, OverLimit};

/// One API's requests and replies.
pub trait Dialect {
    /// Gathers one reply.
    type Draft: Draft;
    /// The API's path, below its version.
    const PATH: &'static str;
    /// Whether any base URL is followed by `/v1`. Otherwise only one with no path is.
    const ALWAYS_V1: bool;

    /// The headers that carry the key, and any others that the API needs.
    fn headers(key: Option<&str>) -> Vec<(&'static str, String)>;

    /// The body of a request.
    fn request(&self, endpoint: &Endpoint, conversation: &Conversation<'_>) -> Value;

    /// Whether the model rejects reasoning once anything before it has changed.
    fn binds_reasoning(&self, _endpoint: &Endpoint) -> bool {
        false
    }

    /// Changes later requests to meet a server's complaint about `request`. True if there was
    /// something to change.
    fn adapt(&self, _request: &Value, _complaint: &str) -> bool {
        false
    }
}

/// Why a model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It had finished.
    Complete,
    /// It reached the limit on its output.
    CutOff,
    /// It reached the end of its context window.
    WindowFull,
    /// It refused, or the service's content filter stopped it.
    Filtered,
    /// The server failed.
    Broken,
}

/// A reply as far as it has arrived.
pub trait Draft: Default {
    /// Takes in one event, or a whole reply from a server that does not stream. True if nothing
    /// more will follow.
    ///
    /// Whatever it keeps as a tree counts against one [`Budget`](crate::Budget) for the reply.
    fn take(&mut self, event: &Value) -> Result<bool, OverLimit>;

    /// The text so far. It only grows.
    fn text(&self) -> &str;

    /// How many calls and other parts it has so far.
    fn parts(&self) -> usize;

    /// Why the model stopped, once the server has said.
    fn ending(&self) -> Option<Ending>;

    /// The server's own words for a refusal, if it gave any.
    fn refusal(&self) -> &str {
        ""
    }

    /// The reply, and whatever must go back with it.
    fn finish(self) -> Result<(Reply, Option<Value>), OverLimit>;
}
