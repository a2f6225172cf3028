//! `/health`: whether the stores can be used, and whether Tollgate is stopped.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use tollgate_inbox::Inbox;

use crate::app::App;
use crate::error::ApiError;

/// A check that takes longer goes on, and the caller is given the result of the one before.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// Anyone may ask for this, so it holds no path and no cause. Those go to the log.
#[derive(Serialize)]
pub(crate) struct Report {
    status: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failing: Vec<String>,
}

pub(crate) async fn report(
    State(app): State<Arc<App>>,
) -> Result<(StatusCode, Json<Report>), ApiError> {
    let failing = failing_stores(&app).await;
    let stopped = app.with_switch(Inbox::is_stopped).await?;
    let (code, status) = if !failing.is_empty() {
        (StatusCode::SERVICE_UNAVAILABLE, "failing")
    } else if stopped {
        // A restart does not end a stop, and a proxy that took the gateway for dead would cut off
        // `/v1/resume`.
        (StatusCode::OK, "stopped")
    } else {
        (StatusCode::OK, "ok")
    };
    let report = Report {
        status,
        stopped,
        failing,
    };
    Ok((code, Json(report)))
}

pub(super) async fn failing_stores(app: &App) -> Vec<String> {
    _ = tokio::time::timeout(MAX_WAIT, app.stores.refresh(&app.inbox)).await;
    app.stores.failing()
}
