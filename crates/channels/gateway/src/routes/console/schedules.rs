//! Shows the schedules and their reports, and runs one now.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::viewer::Overseer;
use super::{Answered, Shown, account, present};
use crate::app::App;
use crate::error::ApiError;
use crate::routes::body::Text;
use crate::sources::{Run, Schedule};

const NAME: &str = "schedules";
const REPORTS_SHOWN: u32 = 10;

pub(super) async fn list(State(app): State<Arc<App>>, _: Overseer) -> Answered {
    app.with_sources(|sources, _| {
        let schedules = present(&sources.schedules, NAME)?.list()?;
        let schedules = Vec::from_iter(schedules.iter().map(show));
        Ok(Shown(json!({ "schedules": schedules })))
    })
    .await
}

fn show(schedule: &Schedule) -> Value {
    let brief = |run: &Run| json!({ "time": run.time, "outcome": run.outcome });
    let last = schedule.runs.first().map(|run| {
        json!({ "time": run.time, "outcome": run.outcome, "reply": account::reply(&run.reply) })
    });
    json!({
        "name": schedule.name,
        "when": schedule.when,
        "reports_to": schedule.reports_to,
        "next": schedule.next,
        "conversation": schedule.conversation,
        "last": last,
        "runs": Vec::from_iter(schedule.runs.iter().rev().map(brief)),
    })
}

/// The latest reports that schedules and triggers have sent to the console, newest first.
pub(super) async fn reports(State(app): State<Arc<App>>, _: Overseer) -> Answered {
    app.with_inbox(|inbox| {
        let entries = inbox.queue().reports(REPORTS_SHOWN)?;
        let reports = entries.iter().filter_map(|entry| {
            let reply = entry.reply.as_ref()?;
            let shown = account::reply(reply);
            Some(json!({ "time": entry.time, "heading": reply.heading, "reply": shown }))
        });
        Ok(Shown(json!({ "reports": Vec::from_iter(reports) })))
    })
    .await
}

pub(super) async fn run_now(
    State(app): State<Arc<App>>,
    Overseer(person): Overseer,
    body: Text,
) -> Answered {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        name: String,
    }
    let Body { name } = body.json(r#"{"name":"…"}"#)?;
    app.change_sources(move |sources, inbox| {
        let queued = present(&sources.schedules, NAME)?.run_now(&name, inbox);
        queued.map_err(ApiError::conflict)?;
        let who = person.identity();
        inbox.log(&format!("{who} ran the schedule {name:?} from the console"));
        Ok(Shown(json!({})))
    })
    .await
}
