//! Searches and verifies the audit log.

use std::sync::Arc;

use axum::extract::{Query, State};
use serde_json::json;

use super::viewer::Overseer;
use super::{Answered, Shown, present};
use crate::app::App;
use crate::sources::CallFilter;

const NAME: &str = "audit log";
const CALLS_AT_ONCE: usize = 50;

pub(super) async fn search(
    State(app): State<Arc<App>>,
    _: Overseer,
    Query(filter): Query<CallFilter>,
) -> Answered {
    app.with_sources(move |sources, _| {
        let found = present(&sources.audit, NAME)?.search(&filter, CALLS_AT_ONCE)?;
        Ok(Shown(json!(found)))
    })
    .await
}

pub(super) async fn verify(State(app): State<Arc<App>>, _: Overseer) -> Answered {
    app.with_sources(|sources, _| Ok(Shown(json!(present(&sources.audit, NAME)?.verify()?))))
        .await
}
