//! What joins a node to the transport that reaches its URL.
//!
//! A link looks like a process to the node: one JSON-RPC message a line, in each direction. So the
//! limits, the pins and the policy are the same code for every node.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::io::{PipeReader, PipeWriter};
use std::sync::Arc;

use serde::Deserialize;
use tollgate_kernel::Error;
use tollgate_sync::Flag;
use tollgate_text::Detector;

/// The limit on one message from a node.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// The code of an error with which the link itself answers a request.
pub const FAILED: i32 = -31_001;
/// The same for a request that was turned away unread, since the server has forgotten the session.
pub const SESSION_EXPIRED: i32 = -31_002;

/// The keys of `[nodes.NAME]` that say how to reach a URL.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "the node's settings build it")]
pub struct Address<'a> {
    /// The node's name.
    pub name: &'a str,
    /// The MCP endpoint.
    pub url: &'a str,
    /// Whether `http://` may lead to another machine.
    pub allow_http: bool,
    /// The variable that holds a bearer token.
    pub token_env: Option<&'a str>,
    /// Headers that are no secret.
    pub headers: &'a BTreeMap<String, String>,
    /// For each header, the variable that holds its value.
    pub headers_env: &'a BTreeMap<String, String>,
    /// What a sign-in cannot discover.
    pub oauth: Option<&'a OAuth>,
}

/// `[nodes.NAME.oauth]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OAuth {
    /// A client that is registered already.
    pub client_id: Option<String>,
    /// The variable that holds that client's secret.
    pub client_secret_env: Option<String>,
    /// The only authorization server to accept.
    pub issuer: Option<String>,
    /// The scopes to ask for, in place of those that the server suggests.
    pub scopes: Vec<String>,
    /// The port of the loopback redirect. With 0, any that is free.
    pub port: u16,
}

/// Makes the dialer for one node.
pub type Dial<'a> = &'a dyn Fn(Address<'_>) -> Result<Box<dyn Dialer>, Error>;

/// Opens links to one URL.
pub trait Dialer: Send + Sync {
    /// Sends each line of `input` to the server, and writes the server's messages to `output`.
    ///
    /// The link ends when `input` does. The flag is set once it has taken leave of the server.
    fn open(&self, input: PipeReader, output: PipeWriter) -> Result<Flag, Error>;

    /// Finds every credential that a link has sent, also one that it got after it was opened.
    fn credentials(&self) -> Arc<dyn Detector>;
}
