//! Every route, and which checks stand before it.
//!
//! A handler runs on the process's one async thread, so it reaches the disk only through
//! [`App::with_inbox`], [`App::with_sources`] or [`App::with_switch`].

mod body;
mod chat;
mod commands;
mod console;
mod controls;
mod events;
mod health;
mod metrics;
mod middleware;
pub(crate) mod mounted;
mod names;
mod questions;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::routing::{get, post};

use self::middleware::{
    admit, check_host_and_origin, errors_as_json, limit_connections, refuse_webhook_tokens,
};
use crate::app::App;
use crate::error::ApiError;

pub(crate) fn router(app: Arc<App>) -> Router {
    // These are brief, and are what a person needs when the rest is overloaded, so the limit does
    // not hold them.
    let controls = Router::new()
        .route("/v1/approvals", get(controls::approvals))
        .route("/v1/approvals/{id}", post(controls::answer))
        .route(metrics::PATH, get(metrics::report))
        .route("/v1/stop", post(controls::stop))
        .route("/v1/resume", post(controls::resume));
    let chats = Router::new()
        .route("/v1/models", get(chat::models))
        .route("/v1/models/{id}", get(chat::model))
        .route("/v1/chat/completions", post(chat::complete))
        .merge(console::routes())
        .route_layer(from_fn(limit_connections));
    let chats = app.mounted.iter().fold(chats, |router, (path, route)| {
        router.route(path, route.clone().layer(from_fn(limit_connections)))
    });
    let webhooks = Router::new()
        .route("/v1/events", post(events::submit))
        .route("/v1/events/{conversation}/{id}", get(events::show))
        .route_layer(from_fn(limit_connections));
    let guarded = controls
        .merge(chats)
        .route_layer(from_fn_with_state(app.clone(), refuse_webhook_tokens))
        .merge(webhooks)
        .route_layer(from_fn_with_state(app.clone(), admit));
    guarded
        .route("/health", get(health::report))
        .merge(console::files())
        .fallback(async || {
            ApiError::not_found("there is no such route; a chat client's base URL ends in /v1")
        })
        .method_not_allowed_fallback(async |method: Method| {
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("this route does not take {method}"),
            )
        })
        .layer(map_response(errors_as_json))
        .layer(from_fn_with_state(app.clone(), check_host_and_origin))
        .with_state(app)
}
