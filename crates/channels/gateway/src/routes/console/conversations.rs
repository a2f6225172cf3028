//! Lists the conversations that a viewer may see, shows their turns, and stops one.

use std::cmp::Reverse;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_inbox::{Conversation, Inbox, Queue, Search, Turn};
use tollgate_kernel::Error;

use super::viewer::Viewer;
use super::{Answered, Shown, account, chat};
use crate::app::App;
use crate::error::ApiError;
use crate::routes::body::Text;

const CONVERSATIONS_AT_FIRST: u16 = 50;
const TURNS_AT_ONCE: u16 = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    text: Option<String>,
    since: Option<i64>,
    limit: Option<u16>,
}

pub(super) async fn list(
    State(app): State<Arc<App>>,
    viewer: Viewer,
    Query(wanted): Query<Wanted>,
) -> Answered {
    let limit = wanted.limit.unwrap_or(CONVERSATIONS_AT_FIRST);
    let mut search = Search::default();
    search.text = wanted.text.unwrap_or_default();
    search.since = wanted.since.unwrap_or_default();
    app.with_inbox(move |inbox| {
        let queue = inbox.queue();
        let mut found = queue.conversations(&viewer.scope(), &search, u32::from(limit) + 1)?;
        if viewer.reads_all() {
            found.extend(inbox.local_conversations(&search)?);
            found.sort_by_key(|conversation| Reverse(conversation.time));
        }
        let more = found.len() > limit.into();
        found.truncate(limit.into());
        Ok(Shown(
            json!({ "conversations": found, "more": more, "kept_days": Queue::KEPT_DAYS }),
        ))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Span {
    conversation: String,
    /// The number of the first turn that is wanted.
    from: Option<i64>,
    /// The number of the turn after the last.
    before: Option<i64>,
}

/// The newest turns of the span, oldest first. A conversation that the viewer may not see has none,
/// like one that never was.
pub(super) async fn turns(
    State(app): State<Arc<App>>,
    viewer: Viewer,
    Query(span): Query<Span>,
) -> Answered {
    app.with_inbox(move |inbox| {
        let mut turns = newest_first(inbox, &viewer, &span)?;
        let earlier = turns.len() > TURNS_AT_ONCE.into();
        turns.truncate(TURNS_AT_ONCE.into());
        let turns = turns.into_iter().rev().map(|turn| show(turn, &viewer));
        Ok(Shown(json!({
            "turns": Vec::from_iter(turns),
            "earlier": earlier,
            "channel": Conversation::channel_of(&span.conversation),
            "writable": chat::is_own(&viewer.sender, &span.conversation),
        })))
    })
    .await
}

fn newest_first(inbox: &Inbox, viewer: &Viewer, span: &Span) -> Result<Vec<Turn>, Error> {
    let numbers = span.from.unwrap_or(0)..span.before.unwrap_or(i64::MAX);
    if viewer.reads_all()
        && let Some(mut turns) = inbox.local_turns(&span.conversation)?
    {
        turns.retain(|turn| numbers.contains(&turn.number));
        turns.reverse();
        return Ok(turns);
    }
    let limit = u32::from(TURNS_AT_ONCE) + 1;
    let queue = inbox.queue();
    queue.turns(&viewer.scope(), &span.conversation, numbers, limit)
}

fn show(turn: Turn, viewer: &Viewer) -> Value {
    let mut entry = turn.entry;
    // A diff needs a credential, to read as much as to ask for.
    if let Some(reply) = entry.reply.as_mut().filter(|_| !viewer.is_signed_in()) {
        reply.diff = None;
    }
    json!({
        "number": turn.number,
        "id": entry.id,
        "time": (entry.time > 0).then_some(entry.time),
        "sender": turn.sender,
        "text": entry.text.replace("\r\n", "\n"),
        "state": entry.state,
        "progress": account::so_far(&turn.progress),
        "reply": entry.reply.as_ref().map(account::reply),
    })
}

/// Ends one turn, and leaves the others running.
pub(super) async fn cancel(State(app): State<Arc<App>>, viewer: Viewer, body: Text) -> Answered {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        turn: i64,
    }
    let Body { turn } = body.json(r#"{"turn":1}"#)?;
    app.with_inbox(move |inbox| {
        let key = inbox.queue().unfinished(&viewer.scope(), turn)?;
        let key =
            key.ok_or_else(|| ApiError::new(StatusCode::GONE, "no such turn is under way"))?;
        inbox.abandon(&key);
        inbox.log(&format!("{} stopped a turn", viewer.sender.identity()));
        Ok(Shown(json!({})))
    })
    .await
}
