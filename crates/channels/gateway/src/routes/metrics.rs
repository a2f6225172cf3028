//! `/metrics`, in Prometheus' text format. No label holds a sender, a path or anyone's words.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tollgate_inbox::{CONSOLE, Inbox};
use tollgate_kernel::Sender;

use super::health;
use crate::app::App;
use crate::auth::Proof;
use crate::error::ApiError;
use crate::senders::bearer;
use crate::tally::{OUTCOMES, Tally};

pub(super) const PATH: &str = "/metrics";
const FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) async fn report(
    State(app): State<Arc<App>>,
    Extension(sender): Extension<Sender>,
    Extension(proof): Extension<Proof>,
) -> Result<Response, ApiError> {
    if proof != Proof::Credential {
        let message = "/metrics needs a token, even with gateway.auth = \"none\"";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
    }
    if !app.settings.is_monitor(&sender) && !app.inbox.sees_all(&sender) {
        return Err(ApiError::forbidden(
            "/metrics needs the operator's token, or one with metrics = true (gateway.tokens)",
        ));
    }
    let failing = health::failing_stores(&app).await.len();
    let tally = Arc::clone(&app.tally);
    let page = app.with_inbox(move |inbox| {
        let mut page = Page::default();
        page.add_process(&tally, inbox);
        page.gauge(
            "tollgate_failing_stores",
            "Stores that cannot be used.",
            failing as u64,
        );
        page.add_calls(&tally);
        page.add_inbox(inbox);
        Ok(page.0)
    });
    Ok(([(CONTENT_TYPE, FORMAT)], page.await?).into_response())
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn add_process(&mut self, tally: &Tally, inbox: &Inbox) {
        let name = "tollgate_build_info";
        self.family(name, "gauge", "The version, as a label.");
        self.sample(name, &[("version", env!("CARGO_PKG_VERSION"))], 1);
        let help = "When serve started, in seconds since 1970.";
        self.gauge("process_start_time_seconds", help, tally.started);
        if let Some(bytes) = resident_bytes() {
            self.gauge("process_resident_memory_bytes", "Resident memory.", bytes);
        }
        let help = "1 while the stop switch is on.";
        self.gauge("tollgate_stopped", help, inbox.is_stopped().into());
    }

    fn add_calls(&mut self, tally: &Tally) {
        let counts = tally.counts();
        let name = "tollgate_calls_total";
        self.family(name, "counter", "Calls that have ended.");
        for (tool, counts) in &counts.calls {
            for (outcome, &count) in OUTCOMES.iter().zip(counts) {
                self.sample(name, &[("tool", tool), ("outcome", outcome)], count);
            }
        }
        let name = "tollgate_blocks_total";
        self.family(name, "counter", "Blocked calls, by the layer that blocked.");
        for (layer, count) in (1_u8..).zip(counts.blocks) {
            self.sample(name, &[("layer", &layer.to_string())], count);
        }
    }

    /// What a failing store cannot give is left out, so that the failure itself is still reported.
    fn add_inbox(&mut self, inbox: &Inbox) {
        if let Ok(questions) = inbox.pending(CONSOLE, &bearer(None)) {
            let help = "Questions that wait in the console.";
            self.gauge("tollgate_waiting_questions", help, questions.len() as u64);
        }
        let Ok(totals) = inbox.queue().totals() else {
            return;
        };
        let name = "tollgate_events";
        self.family(name, "gauge", "Events in the inbox, by state.");
        for (state, count) in [
            ("queued", totals.queued),
            ("running", totals.running),
            ("sending", totals.sending),
            ("undeliverable", totals.undeliverable),
        ] {
            self.sample(name, &[("state", state)], count);
        }
        let help = "Failed turns among the events of the last hour.";
        self.gauge(
            "tollgate_recent_failed_turns",
            help,
            totals.failed_in_last_hour,
        );
        let help = "Tokens spent since local midnight.";
        self.gauge("tollgate_tokens_today", help, totals.tokens_today);
    }

    fn gauge(&mut self, name: &str, help: &str, value: u64) {
        self.family(name, "gauge", help);
        self.0 += &format!("{name} {value}\n");
    }

    fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.0 += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    }

    fn sample(&mut self, name: &str, labels: &[(&str, &str)], value: u64) {
        let label = |(name, value): &(&str, &str)| {
            let value = value.replace('\\', r"\\").replace('"', "\\\"");
            format!("{name}=\"{}\"", value.replace('\n', r"\n"))
        };
        let labels = Vec::from_iter(labels.iter().map(label)).join(",");
        self.0 += &format!("{name}{{{labels}}} {value}\n");
    }
}

/// Only Linux says.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    let kibibytes: u64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
