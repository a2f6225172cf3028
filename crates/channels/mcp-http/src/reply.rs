//! The response to a request: plain JSON if the answer comes at once, else a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use serde_json::Value;
use tokio::time::timeout;

use crate::refusal::{INTERNAL_ERROR, METHOD_NOT_FOUND, Refusal};
use crate::session::Messages;

/// How long the head waits for the answer, which may decide its status.
const HEAD_DELAY: Duration = Duration::from_secs(1);
/// Proxies close a connection that is silent for long, and only a write shows that a client is gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: &str = ":\n\n";

pub(crate) async fn to_request(mut messages: Messages, takes_stream: bool) -> Response {
    let first = match takes_stream {
        true => timeout(HEAD_DELAY, messages.receiver.recv()).await,
        false => Ok(messages.receiver.recv().await),
    };
    match first {
        Ok(Some(answer)) if answer.get("method").is_none() => {
            (status(&answer, messages.is_stateless()), Json(answer)).into_response()
        }
        Ok(None) if !takes_stream => {
            Refusal::new(StatusCode::BAD_REQUEST, "the request was cancelled").into_response()
        }
        first => stream(first.ok().flatten(), messages),
    }
}

pub(crate) fn stream(first: Option<Value>, messages: Messages) -> Response {
    // Some clients take no notice of a response until its body has begun.
    let first = first.as_ref().map_or_else(|| COMMENT.into(), event);
    let rest = stream::unfold(messages, |mut messages| async {
        let text = match timeout(KEEP_ALIVE, messages.receiver.recv()).await {
            Ok(message) => event(&message?),
            Err(_) => COMMENT.into(),
        };
        Some((text, messages))
    });
    let events = stream::iter([first]).chain(rest).map(Ok::<_, Infallible>);
    let headers = [
        (CONTENT_TYPE.as_str(), "text/event-stream"),
        // nginx would hold the events back.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}

fn event(message: &Value) -> String {
    format!("event: message\ndata: {message}\n\n")
}

/// In a session, 404 would mean that the session has ended. So there, every answer has 200.
fn status(answer: &Value, is_stateless: bool) -> StatusCode {
    let code = answer.pointer("/error/code").and_then(Value::as_i64);
    match code.filter(|_| is_stateless) {
        None | Some(INTERNAL_ERROR) => StatusCode::OK,
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(_) => StatusCode::BAD_REQUEST,
    }
}
