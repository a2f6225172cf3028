//! Takes a message or a command for one of the viewer's own chats.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use tollgate_inbox::{CONSOLE, Command, Event, Key, Route};
use tollgate_kernel::{Sender, digest};

use super::viewer::Viewer;
use super::{Answered, Shown};
use crate::app::App;
use crate::error::ApiError;
use crate::routes::body::Text;
use crate::routes::commands::set_command;

/// With no conversation, the message begins one. That is named after the message's id, so a repeat
/// finds it again.
pub(super) async fn say(State(app): State<Arc<App>>, viewer: Viewer, body: Text) -> Answered {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        id: u64,
        text: String,
        conversation: Option<String>,
    }
    let body: Body = body.json(r#"{"id":1,"text":"…"}"#)?;
    if body.text.trim().is_empty() {
        return Err(ApiError::bad_request("the text is empty"));
    }
    let id = body.id.to_string();
    let conversation = body
        .conversation
        .unwrap_or_else(|| prefix(&viewer.sender) + &id);
    let mut event = event(&viewer.sender, conversation, id, body.text)?;
    if let Some(command) = Command::in_message(&event.text) {
        give_command(&mut event, command, &viewer)?;
    }
    app.with_inbox(move |inbox| {
        inbox.submit(&event)?;
        Ok(Shown(json!({ "conversation": event.conversation })))
    })
    .await
}

/// A button's command. Its id follows from the newest turn that the page shows, so a second click,
/// on any device, is a duplicate.
pub(super) async fn command(State(app): State<Arc<App>>, viewer: Viewer, body: Text) -> Answered {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        conversation: String,
        command: Command,
        after: String,
    }
    let Body {
        conversation,
        command,
        after,
    } = body.json(r#"{"conversation":"…","command":"diff","after":"1"}"#)?;
    let name = command.name();
    let id = format!("{name}-{:.32}", digest(&after));
    let mut event = event(&viewer.sender, conversation, id, format!("/{name}"))?;
    give_command(&mut event, command, &viewer)?;
    app.with_inbox(move |inbox| {
        let newest = inbox.queue().last(&event.conversation)?;
        let is_repeated = inbox.queue().entry(event.key())?.is_some();
        if !is_repeated && newest.is_none_or(|newest| newest.id != after) {
            return Err(ApiError::conflict(
                "the chat has moved on, so nothing was done; look at it, and press again",
            ));
        }
        inbox.submit(&event)?;
        Ok(Shown(json!({})))
    })
    .await
}

fn give_command(event: &mut Event, command: Command, viewer: &Viewer) -> Result<(), ApiError> {
    set_command(event, command, viewer.proof)?;
    if command == Command::Undo && !viewer.oversees {
        return Err(ApiError::forbidden(
            "only the operator, or an approver with no role, may undo here",
        ));
    }
    Ok(())
}

fn event(
    person: &Sender,
    conversation: String,
    id: String,
    text: String,
) -> Result<Event, ApiError> {
    if !is_own(person, &conversation) {
        return Err(ApiError::forbidden(
            "only your own chats of the console can be written in",
        ));
    }
    let key = Key::new(Route::new(CONSOLE, person.identity()), id);
    let mut event = Event::new(key, person.clone(), text);
    event.conversation = conversation;
    event.disposable = true;
    Ok(event)
}

/// A chat's own name has no slash, so no identity can be made to look like the start of another.
pub(super) fn is_own(person: &Sender, conversation: &str) -> bool {
    conversation
        .strip_prefix(&prefix(person))
        .is_some_and(|name| name.len() <= 64 && name.bytes().all(|it| it.is_ascii_alphanumeric()))
}

fn prefix(person: &Sender) -> String {
    format!("{CONSOLE}:{}/", person.identity())
}
