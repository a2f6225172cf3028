//! Runs calls on worker threads, and passes their questions back to the protocol's thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Semaphore, oneshot};
use tollgate_kernel::{Answer, Approver, Call, Cancel, Engine, Error, Question, Record};

use crate::ledger::{Ledger, approval_key};
use crate::{Server, ended, lock};

/// The most requests that may be running, or waiting for an answer, at one time.
pub(crate) const MOST_CALLS: u32 = 64;

pub(crate) struct Calls {
    pub(crate) engine: Arc<Engine>,
    pub(crate) ledger: Mutex<Ledger>,
    pub(crate) cancel: Cancel,
    approval_timeout: Duration,
    approver: Option<Arc<dyn Approver>>,
    workers: Arc<Semaphore>,
    ending: Arc<AtomicBool>,
}

/// What a running call does next.
pub(crate) enum Step {
    Ask(Question, oneshot::Sender<Answer>),
    Done(Box<Record>),
}

/// A call in progress. Dropping it cancels the call.
pub(crate) struct Running {
    pub(crate) call: Arc<Call>,
    pub(crate) steps: UnboundedReceiver<Step>,
}

impl Calls {
    pub(crate) fn new(server: Server, cancel: &Cancel) -> Self {
        let ending = Arc::<AtomicBool>::default();
        let ended = Arc::clone(&ending);
        Self {
            engine: server.engine,
            ledger: Mutex::new(Ledger::new(server.session)),
            cancel: cancel.or_when(move || ended.load(Ordering::SeqCst)),
            approval_timeout: server.approval_timeout,
            approver: server.approver,
            workers: Arc::new(Semaphore::new(MOST_CALLS as usize)),
            ending,
        }
    }

    /// Does `work` on a worker thread.
    pub(crate) fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<tokio::task::JoinHandle<T>, Error> {
        let busy = |_| {
            Error::new(format!(
                "nothing ran: {MOST_CALLS} calls are in progress, which is the limit"
            ))
        };
        let (slot, calls) = (
            Arc::clone(&self.workers)
                .try_acquire_owned()
                .map_err(busy)?,
            Arc::clone(self),
        );
        Ok(tokio::task::spawn_blocking(move || {
            let outcome = work(&calls);
            // In this order, so that no worker holds the engine, and its open audit log, after
            // `end_all`.
            drop(calls);
            drop(slot);
            outcome
        }))
    }

    pub(crate) fn start(self: &Arc<Self>, call: Call) -> Result<Running, Error> {
        let (call, (sender, steps)) = (Arc::new(call), unbounded_channel());
        let running = Running {
            call: Arc::clone(&call),
            steps,
        };
        self.spawn(move |calls| {
            let listener = sender.clone();
            let cancel = calls.cancel.or_when(move || listener.is_closed());
            let mut session = lock(&calls.ledger).branch(&call);
            let asker = Asker {
                calls,
                call: &call,
                steps: &sender,
            };
            let record = calls.engine.call(&mut session, &call, &asker, &cancel);
            lock(&calls.ledger).enter(&record);
            _ = sender.send(Step::Done(record.into()));
        })?;
        Ok(running)
    }

    /// What the host would be asked about `call`. Nothing runs.
    pub(crate) fn questions(&self, call: &Call) -> Vec<String> {
        let session = lock(&self.ledger).view(call);
        let decision = self.engine.check(&session, call, &self.cancel).ok();
        let decision =
            decision.filter(|decision| decision.block().is_none() && self.approver.is_none());
        let questions = decision.iter().flat_map(|decision| decision.questions());
        questions
            .map(|(_, reason)| self.engine.secrets.redact(reason.into()))
            .collect()
    }

    /// Cancels every call, and waits until they have ended.
    pub(crate) async fn end_all(&self) {
        self.ending.store(true, Ordering::SeqCst);
        // A node's guard waits without a cancel token; this is what wakes it.
        self.engine.halt();
        _ = self.workers.acquire_many(MOST_CALLS).await;
        self.workers.close();
    }
}

/// The approver of one call.
struct Asker<'a> {
    calls: &'a Calls,
    call: &'a Call,
    steps: &'a UnboundedSender<Step>,
}

impl Approver for Asker<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let key = approval_key(self.call, question);
        if let Some(by) = lock(&self.calls.ledger).approvals.get(&key) {
            return Answer::Once(by.clone());
        }
        let answer = match &self.calls.approver {
            Some(approver) => approver.ask(question, cancel),
            None => self.ask_host(question, &cancel.or_after(self.calls.approval_timeout)),
        };
        if let Answer::ForSession(by) = &answer {
            lock(&self.calls.ledger).approvals.insert(key, by.clone());
        }
        answer
    }
}

impl Asker<'_> {
    fn ask_host(&self, question: &Question, cancel: &Cancel) -> Answer {
        let (sender, answer) = oneshot::channel();
        _ = self.steps.send(Step::Ask(question.clone(), sender));
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                () = ended(cancel) => Answer::TimedOut,
                answer = answer => answer.unwrap_or(Answer::Nobody),
            }
        })
    }
}
