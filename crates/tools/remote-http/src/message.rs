//! The parts of a JSON-RPC message that the transport goes by. The rest stays text.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tollgate_text::json;

/// From protocol 2026-07-28 on, each request names its version here, and there is no session.
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// A message for the server. rmcp wrote it, so it is within the limits on JSON.
pub(crate) struct Sending {
    pub(crate) text: String,
    parsed: Value,
}

impl Sending {
    pub(crate) fn new(text: String) -> Option<Self> {
        let parsed = serde_json::from_str(&text).ok()?;
        Some(Self { text, parsed })
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.parsed.get("method")?.as_str()
    }

    /// Its id, if it is a request.
    pub(crate) fn request_id(&self) -> Option<&Value> {
        self.method().and(self.parsed.get("id"))
    }

    pub(crate) fn param(&self, name: &str) -> Option<&Value> {
        self.parsed.get("params")?.get(name)
    }

    /// The protocol version, if it is one without sessions.
    pub(crate) fn own_version(&self) -> Option<&str> {
        self.param("_meta")?.get(VERSION_KEY)?.as_str()
    }
}

/// A message from the server.
#[derive(Deserialize)]
pub(crate) struct Received<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

impl<'a> Received<'a> {
    pub(crate) fn new(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// Whether it is the answer to the request with this id, which some servers turn into a string.
    pub(crate) fn answers(&self, id: &Value) -> bool {
        let own = self.id.filter(|_| self.method.is_none());
        own.is_some_and(|own| {
            serde_json::from_str(own.get().trim_matches('"'))
                .ok()
                .as_ref()
                == Some(id)
        })
    }

    pub(crate) fn result<T: DeserializeOwned>(&self) -> Option<T> {
        json::parse(self.result?.get()).ok()
    }

    pub(crate) fn raw_result(&self) -> Option<&'a str> {
        Some(self.result?.get())
    }

    /// Its error, if that is well formed.
    pub(crate) fn error(&self) -> Option<Value> {
        let error: Value = json::parse(self.error?.get()).ok()?;
        (error.get("code")?.is_i64() && error.get("message")?.is_string()).then_some(error)
    }
}

/// The error with which the link itself answers a request.
pub(crate) fn failure(code: i32, words: impl ToString) -> Value {
    json!({ "code": code, "message": words.to_string() })
}
