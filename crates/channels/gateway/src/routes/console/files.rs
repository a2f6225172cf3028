//! The page's own files, which are built into the program. They hold no data, and need no
//! credential.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use axum::routing::get;

use crate::app::App;
use crate::error::ApiError;

macro_rules! included {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = included![
    "base.css",
    "content.css",
    "layout.css",
    "api.js",
    "approvals.js",
    "changes.js",
    "chart.js",
    "chats.js",
    "composer.js",
    "devices.js",
    "diff.js",
    "dom.js",
    "format.js",
    "icons.js",
    "log.js",
    "main.js",
    "markdown.js",
    "overview.js",
    "problems.js",
    "question.js",
    "reply.js",
    "router.js",
    "schedules.js",
    "storage.js",
    "thread.js",
];

pub(crate) fn routes() -> Router<Arc<App>> {
    let index = Html(include_str!("../../../page/index.html"));
    Router::new()
        .route("/", get(index))
        .route("/console/page/{name}", get(file))
}

async fn file(Path(name): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let (name, text) = FILES
        .iter()
        .find(|(known, _)| *known == name)
        .ok_or_else(|| ApiError::not_found("the console has no such file"))?;
    let kind = if name.ends_with(".css") {
        "text/css; charset=utf-8"
    } else {
        "text/javascript; charset=utf-8"
    };
    Ok(([(CONTENT_TYPE, kind)], *text))
}
