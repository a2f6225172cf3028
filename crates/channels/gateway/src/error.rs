//! A refused request, in the shape that OpenAI's clients show to their users.

use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tollgate_inbox::{Declined, Refusal};
use tollgate_kernel::Error;

#[derive(Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    message: String,
    retry_after: Option<u128>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self {
            status,
            message: message.to_string(),
            retry_after: None,
        }
    }

    pub(crate) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn conflict(message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub(crate) fn wrong_credential() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "the token or password is wrong")
    }

    pub(crate) fn too_many(message: impl ToString, seconds: u128) -> Self {
        Self {
            retry_after: Some(seconds),
            ..Self::new(StatusCode::TOO_MANY_REQUESTS, message)
        }
    }

    /// The whole response, for a connection that is closed without reading a request.
    pub(crate) fn as_http(&self) -> String {
        let body = self.body().to_string();
        let wait = self
            .retry_after
            .map(|seconds| format!("retry-after: {seconds}\r\n"));
        format!(
            "HTTP/1.1 {}\r\n{}connection: close\r\n\
            content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            self.status,
            wait.unwrap_or_default(),
            body.len()
        )
    }

    pub(crate) fn body(&self) -> Value {
        let kind = self
            .status
            .canonical_reason()
            .unwrap_or_default()
            .to_lowercase()
            .replace(' ', "_");
        json!({ "error": { "message": self.message, "type": kind, "param": null, "code": null } })
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let wait = self
            .retry_after
            .map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        // OpenAI's clients repeat a request after a 5xx unless told not to, and a repeat would be a
        // second turn.
        let once = self
            .status
            .is_server_error()
            .then_some([("x-should-retry", "false")]);
        (self.status, challenge, wait, once, axum::Json(self.body())).into_response()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Denied(_) => Self::forbidden(refusal),
            Refusal::Repeated => Self::new(StatusCode::CONFLICT, refusal),
            Refusal::Full(_) | Refusal::Overlap => Self::too_many(refusal, 1),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, refusal),
        }
    }
}

impl From<Declined> for ApiError {
    fn from(declined: Declined) -> Self {
        match declined {
            Declined::NotApprover(_) => Self::forbidden(declined),
            Declined::Invalid(_) => Self::bad_request(declined),
            Declined::Gone => Self::new(StatusCode::GONE, declined),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, declined),
        }
    }
}
