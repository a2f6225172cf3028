//! How long "for the session" lasts. A chat's session never ends by itself, so its approvals are
//! only leased.
//!
//! A lease is kept in memory, so a restart ends it too.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use serde::Serialize;
use tollgate_kernel::{Answer, Error, Question, Session};
use tollgate_stop::Change;

use tollgate_sync::lock;

use crate::{Inbox, Queue, now, random_id};

const LIFETIME_MILLIS: i64 = 8 * 3600 * 1000;

/// The lease of each session that has approvals, by the session's id.
#[derive(Default)]
pub(crate) struct Leases(Mutex<HashMap<String, Lease>>);

/// Is given the id of a session that has no lease.
pub(crate) type OnLeaseEnd = Box<dyn Fn(&str) -> Result<(), Error> + Send + Sync>;

/// What held when a session's approvals were given. They end when any of it changes.
#[derive(Clone)]
struct Lease {
    /// When the first was given.
    began: i64,
    stops: Vec<Change>,
    /// Everyone who asked or approved, with the mark of their last revocation.
    people: BTreeMap<String, Option<String>>,
    /// Set when a person has ended it. It is removed at the session's next turn.
    is_ended: bool,
}

/// A session that holds approvals. Times are milliseconds since 1970.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Leased {
    /// The session's id.
    pub session: String,
    /// Everyone who asked for one or gave one.
    pub people: Vec<String>,
    /// When the first was given.
    pub began: i64,
    /// When they end at the latest.
    pub expires: i64,
}

impl Lease {
    /// A clock that was set back ends it, since its age is then unknown.
    fn is_current(&self, now: i64) -> bool {
        (0..LIFETIME_MILLIS).contains(&now.saturating_sub(self.began))
    }
}

impl Queue {
    /// Ends the approvals for the session that this person asked for or gave, in whichever process
    /// serves.
    pub fn revoke_approvals(&self, identity: &str) -> Result<(), Error> {
        self.set_cursor(&cursor(identity), &random_id()?)
    }
}

impl Inbox {
    /// The sessions whose approvals still hold, the oldest first.
    pub fn leases(&self) -> Vec<Leased> {
        let leases = lock(&self.leases.0).clone().into_iter();
        let held = leases.filter(|(_, lease)| self.holds(lease));
        let mut leased = Vec::from_iter(held.map(|(session, lease)| Leased {
            session,
            people: lease.people.into_keys().collect(),
            began: lease.began,
            expires: lease.began.saturating_add(LIFETIME_MILLIS),
        }));
        leased.sort_by_key(|it| it.began);
        leased
    }

    /// Ends a session's standing approvals now, and those of single calls before its next turn.
    /// Returns whether it had a lease.
    pub fn end_lease(&self, session: &str) -> Result<bool, Error> {
        match lock(&self.leases.0).get_mut(session) {
            Some(lease) => lease.is_ended = true,
            None => return Ok(false),
        }
        if let Some(end) = &self.on_lease_end {
            end(session)?;
        }
        Ok(true)
    }

    /// Puts a lasting approval under the session's lease. If that fails, it counts only once.
    pub(crate) fn lease(&self, session: &str, question: &Question, answer: Answer) -> Answer {
        if let Answer::ForSession(by) | Answer::Offer(by, _) = &answer {
            let asker = question.sender.identity();
            if let Err(error) = self.lease_approvals(session, [&asker, by]) {
                self.warn(&format!(
                    "an approval for the session counts only once: {error}"
                ));
                return Answer::Once(by.clone());
            }
        }
        answer
    }

    /// Starts a session's lease, or adds these people to it.
    fn lease_approvals(&self, session: &str, people: [&str; 2]) -> Result<(), Error> {
        let mut marks = Vec::new();
        for person in people {
            marks.push((person.to_owned(), self.queue.cursor(&cursor(person))?));
        }
        let fresh = Lease {
            began: now(),
            stops: self.switch.history(),
            people: BTreeMap::new(),
            is_ended: false,
        };
        let mut leases = lock(&self.leases.0);
        // This session's own stays even if it has run out, or its old approvals would live on under
        // a new one.
        leases.retain(|id, lease| id == session || lease.is_current(now()));
        let lease = leases.entry(session.into()).or_insert(fresh);
        for (person, mark) in marks {
            lease.people.entry(person).or_insert(mark);
        }
        Ok(())
    }

    /// Takes away a session's approvals, unless its lease still holds.
    pub fn expire_approvals(&self, session: &mut Session) {
        let lease = lock(&self.leases.0).get(&session.id).cloned();
        if !lease.is_some_and(|lease| self.holds(&lease)) {
            session.forget_approvals();
            lock(&self.leases.0).remove(&session.id);
            if let Some(Err(error)) = self.on_lease_end.as_ref().map(|end| end(&session.id)) {
                self.warn(&error.to_string());
            }
        }
    }

    fn holds(&self, lease: &Lease) -> bool {
        let is_unrevoked =
            |(person, mark): (&String, _)| self.queue.cursor(&cursor(person)).as_ref() == Ok(mark);
        !lease.is_ended
            && lease.is_current(now())
            && lease.stops == self.switch.history()
            && lease.people.iter().all(is_unrevoked)
    }
}

fn cursor(identity: &str) -> String {
    format!("revoked:{identity}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_ends_after_eight_hours_or_when_the_clock_is_set_back() {
        let lease = Lease {
            began: 1000,
            stops: Vec::new(),
            people: BTreeMap::new(),
            is_ended: false,
        };
        let hours = |count: i64| 1000 + count * 3600 * 1000;
        assert_eq!(
            [hours(0), hours(8) - 1, hours(8), 999].map(|now| lease.is_current(now)),
            [true, true, false, false]
        );
    }
}
