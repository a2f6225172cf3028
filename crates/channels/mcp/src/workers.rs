//! Hands work from the async thread to a bounded number of worker threads.

use std::sync::{Arc, Weak};

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;
use tollgate_kernel::{Call, Error};
use tollgate_sync::Flag;

use crate::calls::{Calls, Step};
use crate::progress;

/// The most requests that may be running, or waiting for an answer, at one time.
pub(crate) const MAX_CALLS: u32 = 64;

#[derive(Clone)]
pub(crate) struct Workers {
    /// The protocol's tasks may outlast the server. They must not keep its audit log open.
    calls: Weak<Calls>,
    slots: Arc<Semaphore>,
}

/// A call in progress. Dropping it cancels the call.
pub(crate) struct Running {
    pub(crate) call: Arc<Call>,
    pub(crate) steps: UnboundedReceiver<Step>,
    /// What it is doing, in a few words.
    pub(crate) state: watch::Receiver<String>,
    abandoned: Flag,
}

impl Workers {
    pub(crate) fn new(calls: &Arc<Calls>) -> Self {
        Self {
            calls: Arc::downgrade(calls),
            slots: Arc::new(Semaphore::new(MAX_CALLS as usize)),
        }
    }

    /// Starts a call, which reports its questions and its end.
    pub(crate) fn start(&self, call: Call) -> Result<Running, Error> {
        let call = Arc::new(call);
        let abandoned = Flag::default();
        let (sender, steps) = unbounded_channel();
        let (doing, state) = progress::channel();
        let running = Running {
            call: Arc::clone(&call),
            steps,
            state,
            abandoned: abandoned.clone(),
        };
        self.spawn(move |calls| calls.run(&call, &sender, &doing, abandoned))?;
        Ok(running)
    }

    /// Does `work` on a worker, and gives its result.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Calls) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.spawn(work)?.await.map_err(Error::new)
    }

    /// Waits until all work has ended, and takes no more.
    pub(crate) async fn close(&self) {
        let _all_slots = self.slots.acquire_many(MAX_CALLS).await;
        self.slots.close();
    }

    fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Calls) -> T + Send + 'static,
    ) -> Result<JoinHandle<T>, Error> {
        let Ok(slot) = Arc::clone(&self.slots).try_acquire_owned() else {
            return Err(Error::new(format!(
                "nothing ran: {MAX_CALLS} calls are in progress, which is the limit"
            )));
        };
        let calls = self.calls.upgrade().ok_or(Error::Cancelled)?;
        Ok(tollgate_executor::handle()?.spawn_blocking(move || {
            let outcome = work(&calls);
            // In this order, so that no worker holds the engine after `close`.
            drop(calls);
            drop(slot);
            outcome
        }))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.abandoned.set();
    }
}
