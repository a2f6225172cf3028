//! The web console: three files, and the routes that only they use.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::header::{CONTENT_TYPE, HeaderName};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{CONSOLE, Event, Inbox, Key, Route, random_id};
use tollgate_kernel::{Error, Sender};
use tollgate_text::{visible, visible_line};

use crate::auth::Proof;
use crate::body::Text;
use crate::{App, Fault, controls};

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

const TURNS_SHOWN: u32 = 50;
/// A poll is held for this many looks at the stop switch, which another process may turn.
const LOOKS: u32 = 40;
const LOOK_EVERY: Duration = Duration::from_millis(500);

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
) -> Result<Json<Value>, Fault> {
    let mut changes = app.changes.subscribe();
    let version = || {
        format!(
            "{}-{}-{}",
            app.boot,
            *app.changes.borrow(),
            app.inbox.is_stopped()
        )
    };
    for _ in (0..LOOKS).take_while(|_| seen == Some(version())) {
        _ = tokio::time::timeout(LOOK_EVERY, changes.changed()).await;
    }
    let (version, you) = (version(), person.identity());
    let signed_in = proof == Proof::Credential;
    let approver = signed_in && app.inbox.check_approver(&person).is_ok();
    let calls = app.calls.of((!approver).then_some(you.as_str()));
    app.with(move |inbox| {
        let mut turns = inbox.queue().recent(&conversation(inbox, &person)?, TURNS_SHOWN)?;
        turns.reverse();
        for reply in turns.iter_mut().filter_map(|turn| turn.reply.as_mut()) {
            reply.answer = visible(&reply.answer.replace("\r\n", "\n"));
            reply.footer = reply.footer.iter().map(|line| visible_line(line)).collect();
        }
        let (approvals, stopped) = (controls::questions(inbox, &person, proof)?, inbox.is_stopped());
        Ok(Json(json!({
            "version": version, "you": you, "signed_in": signed_in, "approver": approver, "stopped": stopped,
            "turns": turns, "approvals": approvals, "calls": calls,
        })))
    })
    .await
}

pub(crate) async fn say(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
    body: Text,
) -> Result<Json<Value>, Fault> {
    #[derive(Deserialize)]
    struct Body {
        id: u64,
        text: String,
    }
    let Body { id, text } = body.json(r#"{"id":1,"text":"…"}"#)?;
    app.with(move |inbox| {
        let conversation = conversation(inbox, &person)?;
        let mut event = Event::new(
            Key::new(Route::new(CONSOLE, person.identity()), id.to_string()),
            person,
            text,
        );
        (event.conversation, event.disposable) = (conversation, true);
        inbox.submit(&event)?;
        Ok(Json(json!({})))
    })
    .await
}

pub(crate) async fn new_chat(
    State(app): State<Arc<App>>,
    Extension(person): Extension<Sender>,
) -> Result<Json<Value>, Fault> {
    app.with(move |inbox| Ok(inbox.queue().set_cursor(&cursor(&person), &random_id()?)?))
        .await?;
    app.changes.send_modify(|count| *count += 1);
    Ok(Json(json!({})))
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
