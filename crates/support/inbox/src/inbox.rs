//! What a channel can ask of the running service.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tollgate_kernel::{Agent, Cancel, Error, Sender};
use tollgate_sessions::Sessions;
use tollgate_stop::Switch;
use tollgate_sync::{Notifier, sleep};

use crate::approvals::{Leases, OnLeaseEnd, Routing};
use crate::stops::Recorder;
use crate::wakeup::Wakeup;
use tollgate_sync::lock;

use crate::{
    Accepted, Checkpoints, Event, HistoryMessage, Key, Outlet, Queue, Refusal, Reply, Route,
    Settings, StaleGuard, now,
};

const RETRY_DELAY: Duration = Duration::from_secs(5);

/// The running service, as its channels see it.
pub struct Inbox {
    pub(crate) settings: Settings,
    pub(crate) agent: Agent,
    pub(crate) briefing: tollgate_roles::Briefing,
    pub(crate) queue: Arc<Queue>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) open_sessions: crate::open_sessions::OpenSessions,
    pub(crate) checkpoints: Option<Box<dyn Checkpoints>>,
    pub(crate) switch: Switch,
    pub(crate) stop_recorder: Option<Recorder>,
    /// The chats that schedules report to.
    pub(crate) report_chats: Vec<Route>,
    pub(crate) routing: Routing,
    pub(crate) leases: Leases,
    pub(crate) on_lease_end: Option<OnLeaseEnd>,
    pub(crate) stale_guard: StaleGuard,
    /// When the service started, in milliseconds since 1970.
    pub(crate) started: i64,
    pub(crate) outboxes: BTreeMap<String, Outbox>,
    /// Wakes a worker.
    pub(crate) work: Wakeup,
    /// Wakes a worker of the fixed calls.
    pub(crate) call_work: Wakeup,
    pub(crate) abandoned: Arc<Mutex<HashSet<Key>>>,
    /// Notified when `abandoned` grows.
    pub(crate) on_abandon: Notifier,
    pub(crate) listeners: Vec<Box<dyn Fn() + Send + Sync>>,
}

/// An outlet, and what wakes the threads that send through it.
pub(crate) struct Outbox {
    pub(crate) outlet: Arc<dyn Outlet>,
    pub(crate) wakeup: Wakeup,
}

impl Inbox {
    /// Asks layer 1 about a sender.
    pub fn admit(&self, sender: &Sender) -> Result<(), Error> {
        self.agent.engine.admit(sender)
    }

    /// Stores an event for a turn. Acknowledge it only after this returns.
    pub fn submit(&self, event: &Event) -> Result<Accepted, Refusal> {
        self.admit(&event.sender).map_err(Refusal::Denied)?;
        self.check_command(event).map_err(Refusal::Denied)?;
        if let Err(stopped) = self.switch.check() {
            let known = self.queue.entry(event.key()).map_err(Refusal::Failed)?;
            return known
                .map(|_| Accepted::Duplicate)
                .ok_or(Refusal::Stopped(stopped));
        }
        let mut event = self.redacted(event);
        event.conversation = self.conversation_of(&event.conversation, &event.sender);
        let redactor = &*self.agent.engine.redactor;
        let is_part = event.sent.is_some()
            && event.command.is_none()
            && self
                .queue
                .join(&event, redactor, now())
                .map_err(Refusal::Failed)?;
        let accepted = if is_part {
            Accepted::New
        } else {
            self.queue.push(&event, self.settings.max_queued(), now())?
        };
        match event.call {
            Some(_) => self.call_work.notify_one(),
            None => self.work.notify_one(),
        }
        self.changed();
        Ok(accepted)
    }

    /// Delivers the runtime's own words, once for each key, with no turn.
    pub fn notify(&self, key: &Key, text: &str) -> Result<(), Error> {
        let outbox = self.outbox(key);
        self.queue
            .push_reply(key, &Reply::notice(text), outbox.is_some(), now())?;
        if let Some(outbox) = outbox {
            outbox.wakeup.notify_one();
        }
        Ok(())
    }

    /// Cancels an event's turn, whether or not it has started. It does not touch the disk.
    pub fn abandon(&self, key: &Key) {
        lock(&self.abandoned).insert(key.clone());
        self.on_abandon.notify();
    }

    /// Gives a conversation a new session from its next turn on: no history, ledger or approvals.
    /// Its jobs end now.
    pub fn reset(&self, conversation: &str, sender: Sender) -> Result<(), Error> {
        self.admit(&sender)?;
        let conversation = &self.conversation_of(conversation, &sender);
        self.queue.reset(conversation)?;
        self.open_sessions.reset(conversation);
        Ok(())
    }

    /// Fails unless this is the operator, or a listed approver whom layer 1 admits.
    pub fn check_approver(&self, sender: &Sender) -> Result<(), Error> {
        self.admit(sender)?;
        if self.settings.is_approver(sender) {
            return Ok(());
        }
        let identity = sender.identity();
        Err(Error::new(format!(
            "{identity:?} is not in serve.approvers"
        )))
    }

    /// `serve.daily_tokens`.
    pub fn daily_tokens(&self) -> Option<u64> {
        self.settings.daily_tokens()
    }

    /// The stored events and cursors.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Tells the operator something, as a `tracing` event with the secrets redacted.
    pub fn log(&self, text: &str) {
        tracing::info!("{}", self.agent.engine.redactor.redact(text));
    }

    /// The same for something that went wrong.
    pub fn warn(&self, text: &str) {
        tracing::warn!("{}", self.agent.engine.redactor.redact(text));
    }

    fn redacted(&self, event: &Event) -> Event {
        let redactor = &self.agent.engine.redactor;
        let mut event = event.clone();
        event.text = redactor.redact(&event.text);
        event.own_words = event.own_words.map(|words| redactor.redact(&words));
        event.instructions = event.instructions.map(|text| redactor.redact(&text));
        for message in &mut event.history {
            let (HistoryMessage::User(text)
            | HistoryMessage::Illustrated { text, .. }
            | HistoryMessage::Assistant { text }) = message;
            *text = redactor.redact(text);
        }
        event
    }

    /// The outbox for the reply with this key, if it is to be sent.
    pub(crate) fn outbox(&self, key: &Key) -> Option<&Outbox> {
        self.outboxes
            .get(key.route().channel())
            .filter(|outbox| outbox.outlet.reaches(key))
    }

    pub(crate) fn prune(&self) -> Result<(), Error> {
        for conversation in self.queue.prune(now())? {
            self.open_sessions.forget(&conversation);
            self.sessions.forget(&conversation)?;
        }
        // An abandoned turn that has ended need not be remembered.
        let abandoned = lock(&self.abandoned).clone();
        for key in abandoned {
            if self
                .queue
                .entry(&key)?
                .is_none_or(|entry| entry.reply.is_some())
            {
                lock(&self.abandoned).remove(&key);
            }
        }
        Ok(())
    }

    pub(crate) fn changed(&self) {
        for listener in &self.listeners {
            listener();
        }
    }

    pub(crate) fn or_abandoned(&self, key: &Key, cancel: &Cancel) -> Cancel {
        let abandoned = Arc::clone(&self.abandoned);
        let key = key.clone();
        cancel.or_when(
            self.on_abandon
                .when(move || lock(&abandoned).contains(&key)),
        )
    }

    /// Tries a step until it works, so that a full disk delays replies and loses none. Fails only
    /// at shutdown.
    pub(crate) fn retry<T>(
        &self,
        shutdown: &Cancel,
        step: impl Fn() -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            match step() {
                Err(Error::Failed(error)) => self.warn(&format!("{error}; trying again")),
                done => return done,
            }
            sleep(RETRY_DELAY, shutdown)?;
        }
    }
}
