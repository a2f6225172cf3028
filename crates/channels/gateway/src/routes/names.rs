//! Checks the names that a client picks.

use axum::http::HeaderMap;

use crate::error::ApiError;

pub(crate) fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, ApiError> {
    // The header's own draft standard puts quotes around it; most clients do not.
    let text = headers
        .get("idempotency-key")
        .map(|value| value.to_str().unwrap_or_default().trim_matches('"').into());
    text.map(|text| checked_name("the Idempotency-Key", text))
        .transpose()
}

/// A name that can stand in a path and in a header as it is.
pub(super) fn checked_name(what: &str, text: String) -> Result<String, ApiError> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@+=~".contains(&byte);
    if (1..=128).contains(&text.len())
        && text.bytes().all(plain)
        && !matches!(text.as_str(), "." | "..")
    {
        return Ok(text);
    }
    Err(ApiError::bad_request(format!(
        "{what} must be 1 to 128 ASCII letters, digits or any of - _ . : @ + = ~"
    )))
}
