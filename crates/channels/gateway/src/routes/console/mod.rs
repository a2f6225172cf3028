//! The web console: three files, and the routes that only they use.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderName};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{CONSOLE, Command, Entry, Event, Inbox, Key, Route, random_id};
use tollgate_kernel::{Error, Sender, digest};
use tollgate_text::{visible, visible_line};

use crate::app::App;
use crate::auth::Proof;
use crate::error::ApiError;
use crate::routes::body::Text;
use crate::routes::commands::set_command;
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
        let may_diff = signed_in && inbox.has_checkpoints();
        Ok(Json(json!({
            "version": version,
            "you": you,
            "signed_in": signed_in,
            "approver": approver,
            "may_diff": may_diff,
            "may_undo": may_diff && inbox.check_undoer(&person).is_ok(),
            "stopped": inbox.is_stopped(),
            "turns": turns(inbox, &person, signed_in)?,
            "approvals": questions(inbox, &person, proof)?,
            "calls": calls.of((!approver).then_some(you.as_str())),
        })))
    })
    .await
}

pub(crate) async fn say(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
    body: Text,
) -> Result<Json<Value>, ApiError> {
    #[derive(Deserialize)]
    struct Body {
        id: u64,
        text: String,
    }
    let Body { id, text } = body.json(r#"{"id":1,"text":"…"}"#)?;
    app.with_inbox(move |inbox| {
        let mut event = event(inbox, person, id.to_string(), text)?;
        if let Some(command) = Command::in_message(&event.text) {
            set_command(&mut event, command, proof)?;
        }
        inbox.submit(&event)?;
        Ok(Json(json!({})))
    })
    .await
}

/// A button's command. Its id follows from the newest turn that the page shows, so a second click,
/// on any device, is a duplicate.
pub(crate) async fn command(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    Extension(proof): Extension<Proof>,
    body: Text,
) -> Result<Json<Value>, ApiError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        command: Command,
        after: String,
    }
    let Body { command, after } = body.json(r#"{"command":"diff","after":"1"}"#)?;
    app.with_inbox(move |inbox| {
        let name = command.name();
        let id = format!("{name}-{:.32}", digest(&after));
        let mut event = event(inbox, person, id, format!("/{name}"))?;
        set_command(&mut event, command, proof)?;
        let newest = inbox.queue().last(&event.conversation)?;
        let is_repeated = inbox.queue().entry(event.key())?.is_some();
        if !is_repeated && newest.is_none_or(|newest| newest.id != after) {
            return Err(ApiError::new(
                StatusCode::CONFLICT,
                "the chat has moved on, so nothing was done; look at it, and press again",
            ));
        }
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

fn event(inbox: &Inbox, person: Sender, id: String, text: String) -> Result<Event, Error> {
    let conversation = conversation(inbox, &person)?;
    let key = Key::new(Route::new(CONSOLE, person.identity()), id);
    let mut event = Event::new(key, person, text);
    event.conversation = conversation;
    event.disposable = true;
    Ok(event)
}

/// The latest turns of this person's chat, oldest first, with hidden characters spelled out.
fn turns(inbox: &Inbox, person: &Sender, signed_in: bool) -> Result<Vec<Entry>, Error> {
    let mut turns = inbox
        .queue()
        .recent(&conversation(inbox, person)?, MAX_TURNS_SHOWN)?;
    // The page fetches all of this again at each call, so it gets one diff, and no list of calls.
    let mut has_room_for_diff = signed_in;
    for reply in turns.iter_mut().filter_map(|turn| turn.reply.as_mut()) {
        reply.answer = visible(&reply.answer.replace("\r\n", "\n"));
        reply.footer = reply.footer.iter().map(|line| visible_line(line)).collect();
        reply.calls.clear();
        let diff = reply
            .diff
            .take()
            .filter(|_| std::mem::take(&mut has_room_for_diff));
        reply.diff = diff.map(|diff| visible(&diff));
    }
    turns.reverse();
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
