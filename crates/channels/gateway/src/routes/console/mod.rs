//! The web console: its files, and the routes that only they use.

mod account;
mod approvals;
mod audit;
mod changes;
mod chat;
mod conversations;
mod devices;
mod files;
mod markdown;
mod schedules;
mod state;
mod viewer;

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::Value;
use tollgate_text::visible;

pub(super) use self::files::routes as files;
use crate::app::App;
use crate::error::ApiError;

/// A handler that takes an [`Overseer`](viewer::Overseer) is closed to everyone else.
pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/console/state", get(state::show))
        .route("/console/tokens", get(state::tokens))
        .route("/console/conversations", get(conversations::list))
        .route("/console/turns", get(conversations::turns))
        .route("/console/cancel", post(conversations::cancel))
        .route("/console/say", post(chat::say))
        .route("/console/command", post(chat::command))
        .route("/console/audit", get(audit::search))
        .route("/console/audit/verify", get(audit::verify))
        .route("/console/changes", get(changes::list))
        .route("/console/diff", get(changes::diff))
        .route("/console/undo", post(changes::undo))
        .route("/console/schedules", get(schedules::list))
        .route("/console/reports", get(schedules::reports))
        .route("/console/run", post(schedules::run_now))
        .route("/console/devices", get(devices::list))
        .route("/console/sensors", get(devices::sensors))
        .route("/console/approvals", get(approvals::list))
        .route("/console/revoke", post(approvals::revoke))
}

type Answered = Result<Shown, ApiError>;

/// JSON for the page. In all of its text, the characters that would hide or reorder other text are
/// spelled out.
struct Shown(Value);

impl IntoResponse for Shown {
    fn into_response(mut self) -> Response {
        spell_out(&mut self.0);
        Json(self.0).into_response()
    }
}

fn spell_out(value: &mut Value) {
    match value {
        Value::String(text) => *text = visible(text),
        Value::Array(items) => items.iter_mut().for_each(spell_out),
        Value::Object(fields) => fields.values_mut().for_each(spell_out),
        _ => {}
    }
}

/// One of the [`Sources`](crate::sources::Sources), if this build and config have it.
fn present<'a, T: ?Sized>(source: &'a Option<Box<T>>, name: &str) -> Result<&'a T, ApiError> {
    source
        .as_deref()
        .ok_or_else(|| ApiError::not_found(format!("this Tollgate has no {name}")))
}
