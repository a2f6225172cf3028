//! What the page shows at all times, and the tokens that were spent.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::viewer::{Overseer, Viewer};
use super::{Answered, Shown};
use crate::app::App;
use crate::routes::questions::questions;
use crate::sources::Sources;

/// How long a request for the state is held while nothing changes.
const LONG_POLL: Duration = Duration::from_secs(20);
const DAYS_SHOWN: u8 = 14;

#[derive(Deserialize)]
pub(super) struct Seen {
    seen: Option<String>,
}

/// Answers as soon as anything may differ from what the page has `seen`.
pub(super) async fn show(
    State(app): State<Arc<App>>,
    viewer: Viewer,
    Query(Seen { seen }): Query<Seen>,
) -> Answered {
    let version_at = |count: &u64| format!("{}-{count}", app.boot);
    let mut changes = app.changes.subscribe();
    let changed = changes.wait_for(|count| seen != Some(version_at(count)));
    _ = tokio::time::timeout(LONG_POLL, changed).await;
    let version = version_at(&app.changes.borrow());
    let (parts, running) = if viewer.oversees {
        (all_parts(&app.sources), app.calls.running())
    } else {
        (vec!["chats"], Vec::new())
    };
    app.with_inbox(move |inbox| {
        let person = &viewer.sender;
        let signed_in = viewer.is_signed_in();
        let may_diff = signed_in && inbox.has_checkpoints();
        Ok(Shown(json!({
            "version": version,
            "you": person.identity(),
            "signed_in": signed_in,
            "approver": signed_in && inbox.check_approver(person).is_ok(),
            "may_diff": may_diff,
            "may_undo": may_diff && viewer.oversees,
            "parts": parts,
            "stopped": inbox.is_stopped(),
            "approvals": questions(inbox, person, viewer.proof)?,
            "running": running,
        })))
    })
    .await
}

fn all_parts(sources: &Sources) -> Vec<&'static str> {
    let mut parts = vec!["overview", "chats", "reports", "tokens", "approvals"];
    parts.extend(sources.audit.as_ref().map(|_| "log"));
    parts.extend(sources.changes.as_ref().map(|_| "changes"));
    parts.extend(sources.schedules.as_ref().map(|_| "schedules"));
    parts.extend(sources.devices.as_ref().map(|_| "devices"));
    parts.extend(sources.sensors.as_ref().map(|_| "sensors"));
    parts
}

pub(super) async fn tokens(State(app): State<Arc<App>>, _: Overseer) -> Answered {
    app.with_inbox(|inbox| {
        let days = inbox.queue().spending(DAYS_SHOWN)?.into_iter();
        let days = days.map(|(day, tokens)| json!({ "day": day, "tokens": tokens }));
        Ok(Shown(json!({
            "days": Vec::from_iter(days),
            "daily_limit": inbox.daily_tokens(),
        })))
    })
    .await
}
