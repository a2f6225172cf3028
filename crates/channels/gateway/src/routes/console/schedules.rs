//! Shows the schedules, and runs one now.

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
