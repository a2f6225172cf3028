//! Why a request failed, and what to do about it.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::Value;
use tollgate_kernel::Error;
use tollgate_text::json::{self, OverLimit};

use crate::{wait, wording};

/// One failed request. Its text may quote the server, so it is redacted before anyone sees it.
#[derive(Debug)]
pub(crate) struct RequestError {
    pub(crate) kind: Kind,
    pub(crate) cause: String,
    pub(crate) fix: &'static str,
    /// How long the server asked to be left alone.
    pub(crate) wait: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The same request may work later.
    Transient,
    /// No connection was made.
    Unreachable,
    /// The server dislikes something in the request.
    Rejected,
    /// The server takes no tools for this model.
    ToolsRejected,
    /// The model takes no images.
    ImagesRejected,
    /// The server cannot use the reasoning that was sent back.
    ReasoningRejected,
    /// The model or a filter will not answer this prompt.
    Declined,
    /// The prompt is too long for the model.
    ContextFull,
    /// The same request would fail again.
    Permanent,
}

pub(crate) const CHECK_URL: &str = "Check provider.base_url and provider.kind";
const CHECK_KEY: &str = "Check the API key, and the variable that holds it (provider.api_key_env)";
const NO_TOOLS: &str =
    "Choose a model that can call tools (provider.model), or set provider.text_calls = true";
const CHECK_ROOTS: &str =
    "If it is self-signed or from a private authority, name that certificate in SSL_CERT_FILE";
pub(crate) const MORE_CONTEXT: &str = "Ask for less, or give the model more context";
pub(crate) const OLLAMA_CONTEXT: &str =
    "To give the model more, start Ollama with OLLAMA_CONTEXT_LENGTH=64000";
const RAISE_TIMEOUT: &str = "If the model is that slow, raise provider.timeout_secs";

/// What an error inside a stream would have had as its status.
const STATUS_OF_TYPE: [(&str, u16); 6] = [
    ("invalid_request_error", 400),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("request_too_large", 413),
    ("rate_limit_error", 429),
];

impl RequestError {
    pub(crate) fn new(kind: Kind, cause: impl Into<String>, fix: &'static str) -> Self {
        Self {
            kind,
            cause: cause.into(),
            fix,
            wait: None,
        }
    }

    pub(crate) fn dropped() -> Self {
        Self::new(
            Kind::Transient,
            "the connection dropped before the reply was complete",
            "",
        )
    }

    pub(crate) fn silence(limit: Duration) -> Self {
        Self::new(
            Kind::Permanent,
            format!("the server sent nothing for {limit:?}"),
            RAISE_TIMEOUT,
        )
    }

    pub(crate) fn no_progress(limit: Duration) -> Self {
        let cause = format!("the request timed out: the model made no progress for {limit:?}");
        Self::new(Kind::Permanent, cause, RAISE_TIMEOUT)
    }

    pub(crate) fn too_large(what: impl std::fmt::Display) -> Self {
        Self::new(
            Kind::Permanent,
            format!("the server sent {what}"),
            "Limit the reply with provider.max_output_tokens",
        )
    }

    /// An answer whose status is not success.
    pub(crate) fn status(status: u16, body: &str) -> Self {
        let json = json::parse(body).unwrap_or_default();
        let said = message(&json).unwrap_or(body).trim();
        let cause = match said {
            "" => format!("the server answered {status}"),
            said => format!("the server answered {status}: {said}"),
        };
        Self::classify(status, body, cause)
    }

    /// The error that an event reports, if it does.
    pub(crate) fn in_event(event: &Value) -> Option<Self> {
        let is_error = ["type", "object"]
            .iter()
            .any(|field| event[field] == "error");
        let error = ["/error", "/choices/0/error", "/response/error"]
            .iter()
            .filter_map(|place| event.pointer(place))
            .find(|error| error.is_object() || error.is_string())
            .or(is_error.then_some(event))?;
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| *code >= 400);
        let typed = STATUS_OF_TYPE
            .iter()
            .find(|(name, _)| error["type"] == *name)
            .map(|&(_, status)| status);
        let body = error.to_string();
        let cause = format!(
            "the server reported an error: {}",
            message(error).unwrap_or(&body)
        );
        Some(Self::classify(code.or(typed).unwrap_or(500), &body, cause))
    }

    fn classify(status: u16, body: &str, cause: String) -> Self {
        let body = body.to_lowercase();
        let says = |phrases: &[&str]| wording::says(&body, phrases);
        let (kind, fix) = match status {
            300..400 => (
                Kind::Permanent,
                "Redirects are not followed; put the final address in provider.base_url",
            ),
            _ if says(wording::OVER_RATE_LIMIT) => (
                Kind::ContextFull,
                "Ask for less, or lower agent.context_tokens or provider.max_output_tokens",
            ),
            _ if status == 402 || says(wording::NO_CREDIT) => (
                Kind::Permanent,
                "Add credit to the account, or raise its quota",
            ),
            _ if says(wording::DECLINED) => (Kind::Declined, ""),
            401 | 403 => (Kind::Permanent, CHECK_KEY),
            408 | 409 | 429 => (Kind::Transient, ""),
            _ if status == 413 || says(wording::TOO_LONG) => (Kind::ContextFull, MORE_CONTEXT),
            _ if says(wording::NO_TOOLS) => (Kind::ToolsRejected, NO_TOOLS),
            _ if says(wording::NO_IMAGES) => (Kind::ImagesRejected, ""),
            _ if says(wording::BAD_REASONING) => (Kind::ReasoningRejected, ""),
            _ if says(wording::NEEDS_RESPONSES) => (
                Kind::Rejected,
                "If this model needs the Responses API, set provider.kind = \"openai-responses\"",
            ),
            400 | 404
                if says(&["model"])
                    && says(&["not found", "not_found", "not exist", "not a valid model"]) =>
            {
                (
                    Kind::Permanent,
                    "Name a model that this server has (--model, or provider.model)",
                )
            }
            404 | 405 | 501 => (Kind::Permanent, CHECK_URL),
            500.. => (Kind::Transient, ""),
            _ => (Kind::Rejected, ""),
        };
        Self {
            wait: wait::in_body(&body),
            ..Self::new(kind, cause, fix)
        }
    }

    /// A request that got no answer.
    pub(crate) fn transport(error: &ureq::Error) -> Self {
        use ureq::Error::{ConnectProxyFailed, Io, Protocol, Rustls};
        let tls = match error {
            Rustls(tls) => Some(tls),
            Io(error) => error
                .get_ref()
                .and_then(|inner| inner.downcast_ref::<rustls::Error>()),
            _ => None,
        };
        let (kind, fix) = match (error, tls) {
            (_, Some(rustls::Error::InvalidCertificate(_))) => (Kind::Permanent, CHECK_ROOTS),
            (_, Some(_)) => (
                Kind::Permanent,
                "Check whether provider.base_url should start with http://",
            ),
            (Io(error), _) if is_drop(error.kind()) => return Self::dropped(),
            (ConnectProxyFailed(_), _) => (
                Kind::Unreachable,
                "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY",
            ),
            (Protocol(_), _) => (Kind::Permanent, CHECK_URL),
            _ => (
                Kind::Unreachable,
                "Check that the server is running, and provider.base_url (--base-url)",
            ),
        };
        Self::new(kind, format!("cannot reach the server ({error})"), fix)
    }
}

/// The caller looks at its token before it looks at an error, so a cancellation is never reported
/// through this.
impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        Self::new(Kind::Permanent, error.to_string(), "")
    }
}

impl From<OverLimit> for RequestError {
    fn from(limit: OverLimit) -> Self {
        Self::new(
            Kind::Permanent,
            format!("the model's reply was refused, and none of its calls ran: {limit}"),
            "",
        )
    }
}

fn is_drop(kind: ErrorKind) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, Interrupted, UnexpectedEof};
    matches!(
        kind,
        BrokenPipe | ConnectionAborted | ConnectionReset | Interrupted | UnexpectedEof
    )
}

/// The sentence for people, from wherever this server puts it.
fn message(error: &Value) -> Option<&str> {
    let places = [
        "/error/metadata/raw",
        "/error/message",
        "/0/error/message",
        "/message",
        "/error",
        "/detail",
        "",
    ];
    places
        .iter()
        .find_map(|place| error.pointer(place)?.as_str())
}
