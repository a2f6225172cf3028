//! A message that waited while the service was away may no longer be meant, so its turn asks before
//! it acts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tollgate_kernel::{Effect, Error, Kind, Layer, Process, Request, Risk, Session, Verdict};

use tollgate_sync::lock;

use crate::{Event, now, rules};

/// A message is stale if the service first saw it this long after it was sent.
const MAX_DELAY_MILLIS: i64 = 10 * 60 * 1000;

/// The kinds of effect for which "it only reads" is enforced. For an action, a node, a host or a
/// device it is only declared, and a low risk often means no more than "do not ask".
const ENFORCED_READS: [&str; 4] = ["path", "memory", "command", "process"];

/// The layer that asks. It belongs in the engine, and a clone of it in the
/// [`Service`](crate::Service).
#[derive(Clone, Default)]
pub struct StaleGuard {
    /// When its message was sent, for each session that is in a stale turn.
    turns: Arc<Mutex<HashMap<String, i64>>>,
}

/// Lasts for one stale turn.
pub(crate) struct StaleTurn<'a> {
    guard: &'a StaleGuard,
    session: String,
}

impl Event {
    /// Whether it is stale already as it arrives.
    pub fn is_stale(&self) -> bool {
        self.stale_since(now(), now()).is_some()
    }

    /// When it was sent, if it is stale. Waiting behind other turns of a running service does not
    /// make it so.
    pub(crate) fn stale_since(&self, arrived: i64, service_started: i64) -> Option<i64> {
        let sent = self.sent.unwrap_or(arrived);
        let delay = arrived.max(service_started).saturating_sub(sent);
        (delay > MAX_DELAY_MILLIS && !self.never_stale).then_some(sent)
    }
}

impl StaleGuard {
    pub(crate) fn begin(&self, session: &Session, sent: i64) -> StaleTurn<'_> {
        lock(&self.turns).insert(session.id.clone(), sent);
        StaleTurn {
            guard: self,
            session: session.id.clone(),
        }
    }
}

impl Drop for StaleTurn<'_> {
    fn drop(&mut self) {
        lock(&self.guard.turns).remove(&self.session);
    }
}

impl Layer for StaleGuard {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let sent = lock(&self.turns).get(&request.session.id).copied();
        let sent = sent.filter(|_| !only_reads(request));
        Ok(sent.map(rules::stale).into_iter().collect())
    }
}

fn only_reads(request: &Request<'_>) -> bool {
    let effects = Vec::from_iter(
        request
            .effects
            .iter()
            .filter(|effect| effect.kind != Kind::CITATION),
    );
    request.risk == Risk::Low && !effects.is_empty() && effects.into_iter().all(is_enforced_read)
}

fn is_enforced_read(effect: &Effect) -> bool {
    let is_confined = effect
        .detail()
        .is_none_or(|process: &Process| process.confined);
    !effect.changes() && is_confined && ENFORCED_READS.contains(&&*effect.kind.name)
}
