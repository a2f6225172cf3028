//! The web console: three files, and the routes that only they use.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::header::{CONTENT_TYPE, HeaderName};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{CONSOLE, Entry, Event, Inbox, Key, Route, random_id};
use tollgate_kernel::{Error, Sender};
use tollgate_text::{visible, visible_line};

use crate::app::App;
use crate::auth::Proof;
use crate::error::ApiError;
use crate::routes::body::Text;
use crate::routes::questions::questions;

type Asset = ([(HeaderName, &'static str); 1], &'static str);

pub(crate) const PAGE: Asset = (
    [(CONTENT_TYPE, "text/html; charset=utf-8")],
    include_str!("index.html"),
);
pub(crate) const STYLE: Asset = (
    [(CONTENT_TYPE, "text/css; charset=utf-8")],
    include_str!("console.css"),
);
pub(crate) const SCRIPT: Asset = (
    [(CONTENT_TYPE, "text/javascript; charset=utf-8")],
    include_str!("console.js"),
);

const MAX_TURNS_SHOWN: u32 = 50;
/// How long a request for the state is held while nothing changes.
const LONG_POLL: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
pub(crate) struct Seen {
    seen: Option<String>,
}

/// All that the page shows, as soon as it may differ from what the page has `seen`.
pub(crate) async fn state(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
    Query(Seen { seen }): Query<Seen>,
) -> Result<Json<Value>, ApiError> {
    let version_at = |count: &u64| format!("{}-{count}", app.boot);
    let mut changes = app.changes.subscribe();
    let changed = changes.wait_for(|count| seen != Some(version_at(count)));
    _ = tokio::time::timeout(LONG_POLL, changed).await;
    let version = version_at(&app.changes.borrow());
    let calls = Arc::clone(&app.calls);
    app.with_inbox(move |inbox| {
        let you = person.identity();
        let signed_in = proof == Proof::Credential;
        let approver = signed_in && inbox.check_approver(&person).is_ok();
        Ok(Json(json!({
            "version": version,
            "you": you,
            "signed_in": signed_in,
            "approver": approver,
            "stopped": inbox.is_stopped(),
            "turns": turns(inbox, &person)?,
            "approvals": questions(inbox, &person, proof)?,
            "calls": calls.of((!approver).then_some(you.as_str())),
        })))
    })
    .await
}

pub(crate) async fn say(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    body: Text,
) -> Result<Json<Value>, ApiError> {
    #[derive(Deserialize)]
    struct Body {
        id: u64,
        text: String,
    }
    let Body { id, text } = body.json(r#"{"id":1,"text":"…"}"#)?;
    app.with_inbox(move |inbox| {
        let conversation = conversation(inbox, &person)?;
        let mut event = Event::new(
            Key::new(Route::new(CONSOLE, person.identity()), id.to_string()),
            person,
            text,
        );
        event.conversation = conversation;
        event.disposable = true;
        inbox.submit(&event)?;
        Ok(Json(json!({})))
    })
    .await
}

pub(crate) async fn new_chat(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
) -> Result<Json<Value>, ApiError> {
    app.with_inbox(move |inbox| Ok(inbox.queue().set_cursor(&cursor(&person), &random_id()?)?))
        .await?;
    app.changes.send_modify(|count| *count += 1);
    Ok(Json(json!({})))
}

/// The latest turns of this person's chat, oldest first, with hidden characters spelled out.
fn turns(inbox: &Inbox, person: &Sender) -> Result<Vec<Entry>, Error> {
    let mut turns = inbox
        .queue()
        .recent(&conversation(inbox, person)?, MAX_TURNS_SHOWN)?;
    turns.reverse();
    for reply in turns.iter_mut().filter_map(|turn| turn.reply.as_mut()) {
        reply.answer = visible(&reply.answer.replace("\r\n", "\n"));
        reply.footer = reply.footer.iter().map(|line| visible_line(line)).collect();
    }
    Ok(turns)
}

/// A person has one chat at a time, the same on every device.
fn conversation(inbox: &Inbox, person: &Sender) -> Result<String, Error> {
    let name = cursor(person);
    Ok(format!(
        "{name}/{}",
        inbox.queue().cursor(&name)?.unwrap_or_default()
    ))
}

fn cursor(person: &Sender) -> String {
    format!("{CONSOLE}:{}", person.identity())
}
