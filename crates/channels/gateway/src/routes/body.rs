//! Reads a request's body, within the limits on size, time and shape.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{BodyDataStream, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};
use tollgate_text::json;

use crate::app::App;
use crate::connections::{Connection, Phase};
use crate::error::ApiError;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// Each time that this much has arrived, the rest gets a second more.
const BYTES_PER_SECOND: usize = 256 << 10;

/// A request's body as text.
pub(crate) struct Text(pub(crate) String);

impl FromRequest<Arc<App>> for Text {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, ApiError> {
        let mut upload = Upload::begin(request, app.settings.max_body_bytes())?;
        let mut bytes = Vec::new();
        while let Some(piece) = upload.next().await? {
            bytes.extend_from_slice(&piece);
        }
        Self::new(&bytes)
    }
}

impl Text {
    pub(crate) fn new(bytes: &[u8]) -> Result<Self, ApiError> {
        let text = str::from_utf8(bytes)
            .map_err(|_| ApiError::bad_request("the body is not UTF-8 text"))?;
        Ok(Self(tollgate_text::without_bom(text).into()))
    }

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

/// A body that is arriving.
pub(crate) struct Upload {
    pieces: BodyDataStream,
    connection: Option<Arc<Connection>>,
    start: Instant,
    received: usize,
    max_bytes: usize,
}

impl Upload {
    pub(crate) fn begin(request: Request, max_bytes: usize) -> Result<Self, ApiError> {
        let (mut head, body) = request.into_parts();
        if body.size_hint().lower() > max_bytes as u64 {
            return Err(too_large("the body", max_bytes));
        }
        let upload = Self {
            pieces: body.into_data_stream(),
            connection: head.extensions.remove(),
            start: Instant::now(),
            received: 0,
            max_bytes,
        };
        upload.enter(Phase::Receiving);
        Ok(upload)
    }

    /// The next piece, until all have arrived.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        let allowed = BODY_TIMEOUT + Duration::from_secs((self.received / BYTES_PER_SECOND) as u64);
        let piece = timeout_at(self.start + allowed, self.pieces.next()).await;
        let piece = piece.map_err(|_| {
            let message = format!("the body took over {allowed:?} to arrive");
            ApiError::new(StatusCode::REQUEST_TIMEOUT, message)
        })?;
        let Some(piece) = piece.transpose().map_err(ApiError::bad_request)? else {
            self.enter(Phase::Answering);
            return Ok(None);
        };
        self.received = self.received.saturating_add(piece.len());
        if self.received > self.max_bytes {
            return Err(too_large("the body", self.max_bytes));
        }
        Ok(Some(piece))
    }

    pub(crate) fn received(&self) -> usize {
        self.received
    }

    /// Waits for something of the gateway's own, which does not count against the sender's time.
    pub(crate) async fn wait_for<T>(&mut self, event: impl Future<Output = T>) -> T {
        let since = Instant::now();
        let value = event.await;
        self.start += since.elapsed();
        value
    }

    fn enter(&self, phase: Phase) {
        if let Some(connection) = &self.connection {
            connection.enter(phase);
        }
    }
}

pub(crate) fn too_large(what: &str, max_bytes: usize) -> ApiError {
    let message = format!("{what} is over {max_bytes} bytes (gateway.max_body_bytes)");
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}
