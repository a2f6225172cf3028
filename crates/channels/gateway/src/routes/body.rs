//! Reads a request's body, within the limits on size, time and shape.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tollgate_text::json;

use crate::app::App;
use crate::connections::{Connection, Phase};
use crate::error::ApiError;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A request's body as text.
pub(crate) struct Text(pub(crate) String);

impl FromRequest<Arc<App>> for Text {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, ApiError> {
        let (head, body) = request.into_parts();
        let enter = |phase| {
            head.extensions
                .get::<Arc<Connection>>()
                .inspect(|connection| connection.enter(phase))
        };
        let late = |_| {
            ApiError::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("the body took over {BODY_TIMEOUT:?} to arrive"),
            )
        };

        enter(Phase::Receiving);
        let reading = read(body, app.settings.max_body_bytes.get().into());
        let bytes = tokio::time::timeout(BODY_TIMEOUT, reading)
            .await
            .map_err(late)??;
        enter(Phase::Answering);

        let text = str::from_utf8(&bytes)
            .map_err(|_| ApiError::bad_request("the body is not UTF-8 text"))?;
        Ok(Self(tollgate_text::without_bom(text).into()))
    }
}

impl Text {
    /// The body as JSON. `example` shows the sender what was expected.
    pub(crate) fn json<T: DeserializeOwned>(&self, example: &str) -> Result<T, ApiError> {
        json::parse(&self.0).map_err(|error| match error {
            json::Error::OverLimit(limit @ json::OverLimit::Depth) => ApiError::bad_request(limit),
            json::Error::OverLimit(limit) => ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, limit),
            json::Error::Invalid(error) => ApiError::bad_request(format!(
                "{:.400}; the body must be JSON such as {example}",
                error.to_string()
            )),
        })
    }
}

async fn read(body: Body, max_bytes: u64) -> Result<Vec<u8>, ApiError> {
    let too_large = || {
        let message = format!("the body is over {max_bytes} bytes (gateway.max_body_bytes)");
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > max_bytes {
        return Err(too_large());
    }
    let mut pieces = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(piece) = pieces.next().await {
        bytes.extend_from_slice(&piece.map_err(ApiError::bad_request)?);
        if bytes.len() as u64 > max_bytes {
            return Err(too_large());
        }
    }
    Ok(bytes)
}
