//! A request that does not reach the server, as a JSON-RPC error with an HTTP status.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{ALLOW, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const HEADER_MISMATCH: i64 = -32020;

pub(crate) struct Refusal {
    status: StatusCode,
    code: i64,
    words: String,
    id: Option<Value>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, words: impl ToString) -> Self {
        Self {
            status,
            code: INVALID_REQUEST,
            words: words.to_string(),
            id: None,
        }
    }

    pub(crate) fn bad_request(code: i64, words: impl ToString) -> Self {
        Self {
            code,
            ..Self::new(StatusCode::BAD_REQUEST, words)
        }
    }

    pub(crate) fn wrong_method() -> Self {
        let words = "/mcp speaks Streamable HTTP: POST a message; GET and DELETE need a session";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, words)
    }

    /// The same, as the answer to the request with this id.
    pub(crate) fn answering(self, id: Option<Value>) -> Self {
        Self { id, ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::METHOD_NOT_ALLOWED => Some([(ALLOW, "POST")]),
            StatusCode::TOO_MANY_REQUESTS => Some([(RETRY_AFTER, "1")]),
            _ => None,
        };
        let body = error(self.id.as_ref(), self.code, &self.words);
        (self.status, advice, Json(body)).into_response()
    }
}

pub(crate) fn error(id: Option<&Value>, code: i64, words: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": words } })
}
