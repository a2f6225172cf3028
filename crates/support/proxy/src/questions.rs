//! Hands the questions of waiting connections to whoever attends the process, one at a time.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_hosts::Endpoint;
use tollgate_kernel::{Answer, Cancel, Reason};
use tollgate_sync::{Notifier, lock, wait_for};

/// For one process. The clock of its timeout stands still for each.
const MAX_QUESTIONS: usize = 32;

/// Puts a question with these offers, as [`Permit::ask`](tollgate_kernel::Permit::ask) does.
pub type Ask<'a> = &'a (dyn Fn(Reason, Vec<String>, &Cancel) -> Answer + Sync);

/// What a host's question came to.
#[derive(Clone)]
pub(crate) enum Decision {
    /// Yes for the rest of the process, from this person.
    Approved(String),
    /// Yes, and it is among the approvals that are kept, which can be revoked.
    Kept(String),
    /// No for the rest of the process, for this reason.
    Denied(String),
    /// No for now, for this reason.
    Unanswered(String),
}

#[derive(Default)]
pub(crate) struct Questions {
    state: Mutex<State>,
    changed: Notifier,
}

#[derive(Default)]
struct State {
    attendants: usize,
    /// Whether one of them is only announced so far.
    is_expected: bool,
    /// The first is the one that is being asked, if `asking_since` is set.
    open: VecDeque<(Endpoint, Reason)>,
    /// The latest decision on each host.
    decided: HashMap<String, Decision>,
    asked: usize,
    asking_since: Option<Instant>,
    time_asking: Duration,
}

/// While it lives, a connection waits for its question to be put.
pub(crate) struct Attendant<'a>(&'a Questions);

impl Questions {
    /// What holds for the rest of the process.
    pub(crate) fn lasting(&self, host: &str) -> Option<Decision> {
        lock(&self.state).lasting(host)
    }

    /// Waits for the decision on a host. Connections to one host share one question.
    pub(crate) fn decide(&self, endpoint: &Endpoint, reason: Reason, cancel: &Cancel) -> Decision {
        let host = endpoint.host();
        let mut state = lock(&self.state);
        if let Some(decision) = state.lasting(host) {
            return decision;
        }
        if !state.is_open(host) {
            if state.attendants == 0 {
                return Decision::Unanswered(Answer::Nobody.to_string());
            }
            if state.asked + state.open.len() >= MAX_QUESTIONS {
                let why = format!("the command has raised {MAX_QUESTIONS} questions already");
                return Decision::Unanswered(why);
            }
            state.decided.remove(host);
            state.open.push_back((endpoint.clone(), reason));
        }
        drop(state);
        self.changed.notify();
        let decision = wait_for(&self.changed, cancel, || {
            let state = lock(&self.state);
            (!state.is_open(host)).then(|| state.decided.get(host).cloned())
        });
        decision.ok().flatten().unwrap_or_else(Decision::too_late)
    }

    pub(crate) fn expect(&self) {
        let mut state = lock(&self.state);
        if !std::mem::replace(&mut state.is_expected, true) {
            state.attendants += 1;
        }
    }

    pub(crate) fn attend(&self) -> Attendant<'_> {
        let mut state = lock(&self.state);
        if !std::mem::take(&mut state.is_expected) {
            state.attendants += 1;
        }
        Attendant(self)
    }

    pub(crate) fn wait_until_none(&self, cancel: &Cancel) {
        let is_none = || lock(&self.state).open.is_empty().then_some(());
        // A cancellation takes the questions back.
        _ = wait_for(&self.changed, cancel, is_none);
    }

    pub(crate) fn time_asking(&self) -> Duration {
        let state = lock(&self.state);
        let current = state.asking_since.map(|since| since.elapsed());
        state.time_asking + current.unwrap_or_default()
    }
}

impl Attendant<'_> {
    /// Has `put` decide each question that comes up, until it is time to stop.
    pub(crate) fn serve(self, cancel: &Cancel, put: impl Fn(&Endpoint, Reason) -> Decision) {
        let Questions { state, changed } = self.0;
        while cancel.check().is_ok()
            && let Ok((endpoint, reason)) = wait_for(changed, cancel, || lock(state).begin())
        {
            let decision = put(&endpoint, reason);
            lock(state).finish(endpoint.host(), decision);
            changed.notify();
        }
    }
}

impl Drop for Attendant<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.attendants -= 1;
        if state.attendants == 0 {
            state.open.clear();
        }
        drop(state);
        self.0.changed.notify();
    }
}

impl State {
    fn lasting(&self, host: &str) -> Option<Decision> {
        let decision = self.decided.get(host)?;
        matches!(decision, Decision::Approved(_) | Decision::Denied(_)).then(|| decision.clone())
    }

    fn is_open(&self, host: &str) -> bool {
        self.open.iter().any(|(open, _)| open.host() == host)
    }

    fn begin(&mut self) -> Option<(Endpoint, Reason)> {
        let next = self.open.front().filter(|_| self.asking_since.is_none())?;
        self.asking_since = Some(Instant::now());
        Some(next.clone())
    }

    fn finish(&mut self, host: &str, decision: Decision) {
        if let Some(since) = self.asking_since.take() {
            self.time_asking += since.elapsed();
        }
        self.asked += 1;
        self.open.pop_front();
        self.decided.insert(host.into(), decision);
    }
}

impl Decision {
    pub(crate) fn too_late() -> Self {
        Self::Unanswered("the question about it got no answer while the call ran".into())
    }
}
