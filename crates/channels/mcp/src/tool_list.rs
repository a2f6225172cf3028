//! The tools that the host is offered, and word of each change to them.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use rmcp::model::Tool;
use serde_json::json;
use tokio::sync::{Notify, watch};
use tollgate_kernel::{Error, digest};
use tollgate_sync::Notifier;

use crate::present;
use crate::workers::Workers;

/// However often a node says that its list has changed, it is asked no more often than this.
const MIN_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct ToolList {
    workers: Workers,
    /// The digest of the latest list, once the host has asked for one.
    latest: watch::Sender<Option<String>>,
}

impl ToolList {
    pub(crate) fn new(workers: Workers) -> Self {
        Self {
            workers,
            latest: watch::Sender::new(None),
        }
    }

    /// The tools as they are now.
    pub(crate) async fn list(&self) -> Result<Vec<Tool>, Error> {
        let specs = self.workers.run(|calls| calls.specs()).await?;
        let tools = Vec::from_iter(specs.into_iter().map(present::tool));
        let new = digest(json!(tools).to_string());
        self.latest.send_if_modified(|latest| {
            let old = latest.replace(new);
            old.is_some() && old != *latest
        });
        Ok(tools)
    }

    /// Is marked as changed whenever a list differs from the one before.
    pub(crate) fn changes(&self) -> watch::Receiver<Option<String>> {
        self.latest.subscribe()
    }

    /// Makes the list again at each notification. It never returns.
    pub(crate) async fn watch(&self, may_have_changed: &Notifier) {
        let wakeup = Arc::new(Wakeup::default());
        let waker = Arc::new(Waker::from(Arc::clone(&wakeup)));
        may_have_changed.subscribe(&waker);
        loop {
            wakeup.0.notified().await;
            if self.latest.borrow().is_some() && self.latest.receiver_count() > 0 {
                _ = self.list().await;
                tokio::time::sleep(MIN_INTERVAL).await;
            }
        }
    }
}

#[derive(Default)]
struct Wakeup(Notify);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
