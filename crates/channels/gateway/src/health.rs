//! `/health`: whether the stores can be used, and whether Tollgate is stopped.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use tollgate_inbox::Inbox;
use tollgate_store::Database;

use crate::{App, locked};

/// A check that takes longer goes on, and the caller is given the result of the one before.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// Anyone may ask for this, so it holds no path and no cause. Those go to the log.
#[derive(Serialize)]
pub(crate) struct Report {
    status: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failing: Vec<String>,
}

pub(crate) async fn report(State(app): State<Arc<App>>) -> (StatusCode, Json<Report>) {
    _ = tokio::time::timeout(MAX_WAIT, app.stores.refresh(&app.inbox)).await;
    let failing = locked(&app.stores.failing).clone();
    let stopped = app.inbox.is_stopped();
    let (code, status) = if !failing.is_empty() {
        (StatusCode::SERVICE_UNAVAILABLE, "failing")
    } else if stopped {
        // A restart does not end a stop, and a proxy that took the gateway for dead would cut off
        // `/v1/resume`.
        (StatusCode::OK, "stopped")
    } else {
        (StatusCode::OK, "ok")
    };
    (
        code,
        Json(Report {
            status,
            stopped,
            failing,
        }),
    )
}

/// The stores that are watched.
pub(crate) struct Stores {
    databases: Vec<Database>,
    /// Held for each check, so that callers cannot fill the blocking threads.
    checking: Arc<tokio::sync::Mutex<()>>,
    /// The names of the files that failed the last check.
    failing: Mutex<Vec<String>>,
}

impl Stores {
    pub(crate) fn new(databases: Vec<Database>) -> Self {
        Self {
            databases,
            checking: Arc::default(),
            failing: Mutex::default(),
        }
    }

    async fn refresh(self: &Arc<Self>, inbox: &Arc<Inbox>) {
        let guard = Arc::clone(&self.checking).lock_owned().await;
        let (stores, inbox) = (Arc::clone(self), Arc::clone(inbox));
        let check = move || {
            stores.check(&inbox);
            drop(guard);
        };
        _ = tokio::task::spawn_blocking(check).await;
    }

    /// Checks each store, and logs those that have begun to fail.
    fn check(&self, inbox: &Inbox) {
        let before = locked(&self.failing).clone();
        let mut failing = Vec::new();
        for database in &self.databases {
            let Err(error) = database.check() else {
                continue;
            };
            let name = database
                .path()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            if !before.contains(&name) {
                inbox.log(&format!("/health reports a failure: {error}"));
            }
            failing.push(name);
        }
        *locked(&self.failing) = failing;
    }
}
