//! Checks the stores that `/health` reports on.

use std::sync::{Arc, Mutex};

use tollgate_inbox::Inbox;
use tollgate_store::Database;
use tollgate_sync::lock;

/// The stores that are watched.
pub(crate) struct Stores {
    databases: Vec<Database>,
    /// Held for each check, so that callers cannot fill the blocking threads.
    checking: Arc<tokio::sync::Mutex<()>>,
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

    /// The names of the files that failed the last check.
    pub(crate) fn failing(&self) -> Vec<String> {
        lock(&self.failing).clone()
    }

    pub(crate) async fn refresh(self: &Arc<Self>, inbox: &Arc<Inbox>) {
        let guard = Arc::clone(&self.checking).lock_owned().await;
        let stores = Arc::clone(self);
        let inbox = Arc::clone(inbox);
        let check = move || {
            stores.check(&inbox);
            drop(guard);
        };
        _ = tollgate_executor::unblock(check).await;
    }

    /// Checks each store, and logs those that have begun to fail.
    fn check(&self, inbox: &Inbox) {
        let before = lock(&self.failing).clone();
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
                inbox.warn(&format!("/health reports a failure: {error}"));
            }
            failing.push(name);
        }
        *lock(&self.failing) = failing;
    }
}
