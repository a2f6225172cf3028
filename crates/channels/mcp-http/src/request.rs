//! Reads the message of a POST, and checks its headers against it.

use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use tollgate_text::json;

use crate::refusal::{HEADER_MISMATCH, INVALID_REQUEST, PARSE_ERROR, Refusal};

pub(crate) const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
const OWN_VERSION: &str = "/params/_meta/io.modelcontextprotocol~1protocolVersion";
const VERSIONS_WITH_SESSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

pub(crate) struct Message {
    pub(crate) body: Value,
    /// Whether it is of protocol 2026-07-28 or later, which has no handshake and no session id.
    pub(crate) is_stateless: bool,
    /// Whether its client takes a stream of events for an answer.
    pub(crate) takes_stream: bool,
}

impl Message {
    pub(crate) fn read(headers: &HeaderMap, body: &str) -> Result<Self, Refusal> {
        let kind = header(headers, CONTENT_TYPE.as_str()).unwrap_or_default();
        if !kind.to_ascii_lowercase().starts_with("application/json") {
            let words = "send the message with `Content-Type: application/json`";
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, words));
        }
        let body: Value = json::parse(body).map_err(|error| match error {
            json::Error::OverLimit(limit) => {
                Refusal::bad_request(INVALID_REQUEST, format!("nothing ran: {limit}"))
            }
            json::Error::Invalid(error) => Refusal::bad_request(PARSE_ERROR, error),
        })?;
        let accepted = headers.get_all(ACCEPT).iter();
        let mut accepted = accepted.filter_map(|value| value.to_str().ok());
        let mut message = Self {
            body,
            is_stateless: false,
            takes_stream: accepted.any(|kinds| kinds.contains("text/event-stream")),
        };
        message.check_shape()?;
        let version = header(headers, VERSION_HEADER);
        let has_no_sessions = version.is_some_and(|it| !VERSIONS_WITH_SESSIONS.contains(&it));
        message.is_stateless = message.own_version().is_some()
            || (has_no_sessions && message.method() != Some("initialize"));
        if let Some(id) = message.request_id().filter(|_| message.is_stateless) {
            let mismatch = |refusal: Refusal| refusal.answering(Some(id.clone()));
            message.check_routing(headers).map_err(mismatch)?;
        }
        Ok(message)
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.body.get("method")?.as_str()
    }

    /// Its id, if it is a request.
    pub(crate) fn request_id(&self) -> Option<&Value> {
        self.method().and(self.body.get("id"))
    }

    fn own_version(&self) -> Option<&str> {
        self.body.pointer(OWN_VERSION)?.as_str()
    }

    /// The server would refuse these with no id, and so leave the request open for ever.
    fn check_shape(&self) -> Result<(), Refusal> {
        let has = |name| self.body.get(name).is_some();
        let is_object = |place| {
            self.body
                .pointer(place)
                .is_none_or(|it| it.is_object() || it.is_null())
        };
        let id = self.body.get("id");
        let is_whole = match has("result") || has("error") {
            true => id.is_some() && !has("method"),
            false => self.method().is_some() && is_object("/params") && is_object("/params/_meta"),
        };
        if is_whole
            && self.body.get("jsonrpc").is_some_and(|it| it == "2.0")
            && id.is_none_or(|id| id.is_string() || id.is_i64())
        {
            return Ok(());
        }
        let words = "the body must be one well-formed JSON-RPC 2.0 message, and not a batch";
        Err(Refusal::bad_request(INVALID_REQUEST, words))
    }

    /// A proxy may have judged the request by these headers alone.
    fn check_routing(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let tool = self.body.pointer("/params/name").and_then(Value::as_str);
        let tool = tool.filter(|_| self.method() == Some("tools/call"));
        let mut expected = vec![
            (VERSION_HEADER, self.own_version()),
            ("mcp-method", self.method()),
        ];
        expected.extend(tool.map(|tool| ("mcp-name", Some(tool))));
        for (name, value) in expected {
            let given = header(headers, name).and_then(decode);
            if given.is_none() || given.as_deref() != value {
                let words = format!("the header {name} must say the same as the body");
                return Err(Refusal::bad_request(HEADER_MISMATCH, words));
            }
        }
        Ok(())
    }
}

/// A header that came exactly once.
pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let first = values.next()?.to_str().ok();
    first.filter(|_| values.next().is_none())
}

fn decode(value: &str) -> Option<String> {
    let wrapped = value.strip_prefix("=?base64?");
    match wrapped.and_then(|rest| rest.strip_suffix("?=")) {
        Some(base64) => String::from_utf8(STANDARD.decode(base64).ok()?).ok(),
        None => Some(value.into()),
    }
}
