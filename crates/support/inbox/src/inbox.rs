//! What a channel can ask of the running service.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tollgate_kernel::{Agent, Cancel, Error, Sender};
use tollgate_sessions::Sessions;
use tollgate_stop::Switch;

use crate::approvals::{Leases, Routing};
use crate::bell::Bell;
use crate::stops::Recorder;
use crate::{
    Accepted, Event, Key, Outlet, Queue, Refusal, Reply, Route, Settings, StaleGuard, locked, now,
};

/// The running service, as its channels see it.
pub struct Inbox {
    pub(crate) settings: Settings,
    pub(crate) agent: Agent,
    pub(crate) queue: Arc<Queue>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) switch: Switch,
    pub(crate) stop_recorder: Option<Recorder>,
    /// The chats that schedules report to.
    pub(crate) report_chats: Vec<Route>,
    pub(crate) routing: Routing,
    pub(crate) leases: Leases,
    pub(crate) stale_guard: StaleGuard,
    /// When the service started, in milliseconds since 1970.
    pub(crate) started: i64,
    pub(crate) exits: BTreeMap<String, Exit>,
    /// Wakes a worker.
    pub(crate) work: Bell,
    pub(crate) abandoned: Arc<Mutex<HashSet<Key>>>,
    pub(crate) listeners: Vec<Box<dyn Fn() + Send + Sync>>,
    pub(crate) log: Box<dyn Fn(&str) + Send + Sync>,
}

/// An outlet, and the bell of its couriers.
pub(crate) struct Exit {
    pub(crate) outlet: Arc<dyn Outlet>,
    pub(crate) bell: Bell,
}

impl Inbox {
    /// Asks layer 1 about a sender.
    pub fn admit(&self, sender: &Sender) -> Result<(), Error> {
        self.agent.engine.admit(sender)
    }

    /// Stores an event for a turn. Acknowledge it only after this returns.
    pub fn submit(&self, event: &Event) -> Result<Accepted, Refusal> {
        self.admit(&event.sender).map_err(Refusal::Denied)?;
        if let Err(stopped) = self.switch.check() {
            let known = self.queue.entry(event.key()).map_err(Refusal::Failed)?;
            return known
                .map(|_| Accepted::Duplicate)
                .ok_or(Refusal::Stopped(stopped));
        }
        let mut event = event.clone();
        event.text = self.agent.engine.secrets.redact(event.text);
        event.instructions = event
            .instructions
            .map(|text| self.agent.engine.secrets.redact(text));
        for message in &mut event.history {
            if let tollgate_kernel::Message::User(text)
            | tollgate_kernel::Message::Assistant { text, .. } = message
            {
                *text = self.agent.engine.secrets.redact(std::mem::take(text));
            }
        }
        let secrets = &self.agent.engine.secrets;
        let is_part = event.sent.is_some()
            && self
                .queue
                .join(&event, secrets, now())
                .map_err(Refusal::Failed)?;
        let accepted = if is_part {
            Accepted::New
        } else {
            self.queue.push(&event, self.settings.max_queued(), now())?
        };
        self.work.ring();
        self.changed();
        Ok(accepted)
    }

    /// Delivers the runtime's own words, once for each key, with no turn.
    pub fn notify(&self, key: &Key, text: &str) -> Result<(), Error> {
        let exit = self.exit(key);
        self.queue
            .push_reply(key, &Reply::notice(text), exit.is_some(), now())?;
        exit.inspect(|exit| exit.bell.ring());
        Ok(())
    }

    /// Cancels an event's turn, whether or not it has started.
    pub fn abandon(&self, key: &Key) -> Result<(), Error> {
        let mut abandoned = locked(&self.abandoned);
        abandoned.insert(key.clone());
        for key in abandoned.clone() {
            if self
                .queue
                .entry(&key)?
                .is_none_or(|entry| entry.reply.is_some())
            {
                abandoned.remove(&key);
            }
        }
        Ok(())
    }

    /// Gives a conversation a new session from its next turn on: no history, ledger or approvals.
    pub fn reset(&self, conversation: &str, sender: Sender) -> Result<(), Error> {
        self.admit(&sender)?;
        self.queue.reset(conversation)
    }

    /// Fails unless this is the operator, or a listed approver whom layer 1 admits.
    pub fn check_approver(&self, sender: &Sender) -> Result<(), Error> {
        self.admit(sender)?;
        match self.settings.is_approver(sender) {
            true => Ok(()),
            false => Err(Error::new(format!(
                "{:?} is not in serve.approvers",
                sender.identity()
            ))),
        }
    }

    /// The stored events and cursors.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Tells the operator something.
    pub fn log(&self, text: &str) {
        (self.log)(&self.agent.engine.secrets.redact(text.into()));
    }

    /// The way out for the reply with this key, if it is to be sent.
    pub(crate) fn exit(&self, key: &Key) -> Option<&Exit> {
        self.exits
            .get(key.route().channel())
            .filter(|exit| exit.outlet.reaches(key))
    }

    pub(crate) fn prune(&self) -> Result<(), Error> {
        self.queue
            .prune(now())?
            .iter()
            .try_for_each(|conversation| self.sessions.forget(conversation))
    }

    pub(crate) fn changed(&self) {
        self.listeners.iter().for_each(|listener| listener());
    }

    pub(crate) fn or_abandoned(&self, key: &Key, cancel: &Cancel) -> Cancel {
        let (abandoned, key) = (Arc::clone(&self.abandoned), key.clone());
        cancel.or_when(move || locked(&abandoned).contains(&key))
    }

    /// Tries a step until it works, so that a full disk delays replies and loses none. Fails only
    /// at shutdown.
    pub(crate) fn insist<T>(
        &self,
        shutdown: &Cancel,
        step: impl Fn() -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            match step() {
                Err(Error::Failed(error)) => self.log(&format!("{error}; trying again")),
                done => return done,
            }
            shutdown.sleep(Duration::from_secs(5))?;
        }
    }
}
