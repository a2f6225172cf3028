//! What the handlers share.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};
use tollgate_inbox::{Entry, Inbox, Key};
use tollgate_kernel::Error;

use crate::auth::Auth;
use crate::calls::Calls;
use crate::error::ApiError;
use crate::settings::Settings;
use crate::sources::Sources;
use crate::stores::Stores;
use crate::tally::Tally;
use crate::threads::Threads;
use crate::tls::Tls;

/// More would only wait for the same database.
const MAX_INBOX_JOBS: usize = 2;
/// One may read a whole audit log, and another wait for a sensor.
const MAX_SOURCE_JOBS: usize = 3;

pub(crate) struct App {
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) settings: Settings,
    pub(crate) auth: Arc<Auth>,
    pub(crate) tls: Option<Arc<Tls>>,
    pub(crate) tally: Arc<Tally>,
    pub(crate) calls: Arc<Calls>,
    /// Counts everything that someone may be waiting for.
    pub(crate) changes: watch::Sender<u64>,
    pub(crate) threads: Threads,
    pub(crate) stores: Arc<Stores>,
    pub(crate) sources: Arc<Sources>,
    /// Differs from run to run, as the count starts again.
    pub(crate) boot: String,
    pub(crate) jobs: Jobs,
    pub(crate) mounted: crate::routes::mounted::Mounted,
}

/// Limits the blocking work that requests can start.
pub(crate) struct Jobs {
    inbox: Arc<Semaphore>,
    sources: Arc<Semaphore>,
    switch: Arc<Semaphore>,
}

impl Default for Jobs {
    fn default() -> Self {
        Self {
            inbox: Arc::new(Semaphore::new(MAX_INBOX_JOBS)),
            sources: Arc::new(Semaphore::new(MAX_SOURCE_JOBS)),
            switch: Arc::new(Semaphore::new(1)),
        }
    }
}

impl App {
    /// Uses the inbox off the async thread, since it waits for the disk.
    pub(crate) async fn with_inbox<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Inbox) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let inbox = Arc::clone(&self.inbox);
        run_limited(Arc::clone(&self.jobs.inbox), move || work(&inbox)).await?
    }

    /// Uses the console's sources off the async thread. They can be slow, so no message or answer
    /// queues behind them.
    pub(crate) async fn with_sources<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sources, &Inbox) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (sources, inbox) = (Arc::clone(&self.sources), Arc::clone(&self.inbox));
        let limit = Arc::clone(&self.jobs.sources);
        run_limited(limit, move || work(&sources, &inbox)).await?
    }

    /// The same for a change, which every open console then shows.
    pub(crate) async fn change_sources<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sources, &Inbox) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let changes = self.changes.clone();
        self.with_sources(move |sources, inbox| {
            let done = work(sources, inbox);
            changes.send_modify(|count| *count += 1);
            done
        })
        .await
    }

    /// Uses the stop switch off the async thread. It does not queue behind the inbox's work, and it
    /// is done even if the caller hangs up.
    pub(crate) async fn with_switch<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Inbox) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let inbox = Arc::clone(&self.inbox);
        let job = run_limited(Arc::clone(&self.jobs.switch), move || work(&inbox));
        tokio::spawn(job).await.map_err(Error::new)?
    }

    /// An event, once its turn has ended or `timeout` has passed.
    pub(crate) async fn wait_for(&self, key: &Key, timeout: Duration) -> Result<Entry, ApiError> {
        let mut changes = self.changes.subscribe();
        let deadline = Instant::now() + timeout;
        loop {
            let entry = self.entry(key.clone()).await?;
            if entry.reply.is_some() || Instant::now() >= deadline {
                return Ok(entry);
            }
            if timeout_at(deadline, changes.changed()).await.is_err() {
                return Ok(entry);
            }
        }
    }

    async fn entry(&self, key: Key) -> Result<Entry, ApiError> {
        let entry = self
            .with_inbox(move |inbox| Ok(inbox.queue().entry(&key)?))
            .await?;
        entry.ok_or_else(|| {
            ApiError::not_found("there is no such event; finished ones are kept for a week")
        })
    }
}

async fn run_limited<T: Send + 'static>(
    limit: Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let permit = limit.acquire_owned().await.map_err(Error::new)?;
    tollgate_executor::unblock(move || {
        let _permit = permit;
        work()
    })
    .await
}
