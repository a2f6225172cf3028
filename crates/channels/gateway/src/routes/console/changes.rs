//! Lists the workspace's checkpoints, shows one, and takes one back.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::viewer::Overseer;
use super::{Answered, Shown, present};
use crate::app::App;
use crate::error::ApiError;
use crate::routes::body::Text;

const NAME: &str = "checkpoints";
const CHECKPOINTS_AT_FIRST: u16 = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    limit: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Chosen {
    id: String,
}

pub(super) async fn list(
    State(app): State<Arc<App>>,
    _: Overseer,
    Query(wanted): Query<Wanted>,
) -> Answered {
    let limit = usize::from(wanted.limit.unwrap_or(CHECKPOINTS_AT_FIRST));
    app.with_sources(move |sources, _| {
        let mut checkpoints = present(&sources.changes, NAME)?.list(limit + 1)?;
        let more = checkpoints.len() > limit;
        checkpoints.truncate(limit);
        Ok(Shown(json!({ "checkpoints": checkpoints, "more": more })))
    })
    .await
}

pub(super) async fn diff(
    State(app): State<Arc<App>>,
    _: Overseer,
    Query(Chosen { id }): Query<Chosen>,
) -> Answered {
    app.with_sources(move |sources, _| {
        let diff = present(&sources.changes, NAME)?.diff(&id);
        let diff = diff.map_err(ApiError::conflict)?.replace("\r\n", "\n");
        Ok(Shown(json!({ "diff": diff })))
    })
    .await
}

/// It names its checkpoint, so a second request takes back nothing more.
pub(super) async fn undo(
    State(app): State<Arc<App>>,
    Overseer(person): Overseer,
    body: Text,
) -> Answered {
    let Chosen { id } = body.json(r#"{"id":"…"}"#)?;
    app.change_sources(move |sources, inbox| {
        inbox.check_undoer(&person).map_err(ApiError::forbidden)?;
        if inbox.is_stopped() {
            return Err(ApiError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "Tollgate is stopped; resume first, or use `tollgate undo`",
            ));
        }
        let undone = present(&sources.changes, NAME)?.undo(&id, &person);
        let undone = undone.map_err(ApiError::conflict)?;
        Ok(Shown(
            json!({ "summary": undone.summary, "complete": undone.complete }),
        ))
    })
    .await
}
