//! Whether a process may reach a host: by the list, by an approval that is kept, or by asking.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tollgate_hosts::Endpoint;
use tollgate_kernel::{Answer, Cancel, Error, Reason};
use tollgate_sync::lock;

use crate::questions::{Ask, Decision, Questions};
use crate::{Hosts, Owner, Proxy, rules};

/// Past it, the oldest is forgotten and asked about again.
const MAX_IN_MEMORY: usize = 500;

/// Keeps the approvals of hosts that outlast a command.
pub trait Approvals: Send + Sync {
    /// Who approved `host` for this owner, if that still holds.
    fn find(&self, owner: &Owner, host: &str) -> Option<String>;

    /// Keeps a yes from the person `by`.
    fn keep(&self, owner: &Owner, host: &str, scope: Scope, by: &str) -> Result<(), Error>;

    /// The words of the offer to keep `host` for the workspace, if that can be done.
    fn offer(&self, host: &str) -> Option<String>;
}

/// How long an approval lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a store must handle each")]
pub enum Scope {
    /// As long as the session.
    Session,
    /// Until it is revoked.
    Workspace,
}

/// What decides for one process.
pub(crate) struct Admission {
    pub(crate) proxy: Arc<Proxy>,
    pub(crate) owner: Owner,
    pub(crate) hosts: Hosts,
    pub(crate) questions: Questions,
}

impl Admission {
    /// Gives who approved it, unless it is listed. No name is looked up.
    pub(crate) fn admit(
        &self,
        endpoint: &Endpoint,
        cancel: &Cancel,
    ) -> Result<Option<String>, Reason> {
        let reason = match self.hosts.objection(endpoint) {
            None => return Ok(None),
            Some(reason) if reason.blocks => return Err(reason),
            Some(reason) => reason,
        };
        let decision = (self.questions.lasting(endpoint.host()))
            .or_else(|| self.kept(endpoint))
            .unwrap_or_else(|| self.questions.decide(endpoint, reason, cancel));
        match decision {
            Decision::Approved(by) | Decision::Kept(by) => Ok(Some(by)),
            Decision::Denied(why) | Decision::Unanswered(why) => {
                Err(rules::unapproved_host(endpoint, &why, &self.hosts.setting))
            }
        }
    }

    /// Asks about one host, and keeps the answer for as long as the person said.
    pub(crate) fn put(
        &self,
        endpoint: &Endpoint,
        reason: Reason,
        ask: Ask<'_>,
        cancel: &Cancel,
    ) -> Decision {
        // It may have been approved while this question waited for its turn.
        if let Some(decision) = self.kept(endpoint) {
            return decision;
        }
        let host = endpoint.host();
        let approvals = self.approvals();
        let holds_secret = self.proxy.redactor.redact(host) != host;
        let offer = approvals.offer(host).filter(|_| !holds_secret);
        let has_offer = offer.is_some();
        let (by, scope) = match ask(reason, Vec::from_iter(offer), cancel) {
            Answer::ForSession(by) if !holds_secret => (by, Scope::Session),
            Answer::Offer(by, 0) if has_offer => (by, Scope::Workspace),
            Answer::Once(by) | Answer::ForSession(by) => return Decision::Approved(by),
            Answer::Offer(..) => return Decision::Denied(Answer::Denied.to_string()),
            _ if cancel.check().is_err() => return Decision::too_late(),
            answer => return Decision::Denied(answer.to_string()),
        };
        match approvals.keep(&self.owner, host, scope, &by) {
            Ok(()) => self.kept(endpoint).unwrap_or(Decision::Approved(by)),
            Err(_) => Decision::Approved(by),
        }
    }

    fn kept(&self, endpoint: &Endpoint) -> Option<Decision> {
        let by = self.approvals().find(&self.owner, endpoint.host())?;
        Some(Decision::Kept(by))
    }

    fn approvals(&self) -> Arc<dyn Approvals> {
        Arc::clone(&lock(&self.proxy.approvals))
    }
}

/// The approvals of a runtime that has no store. They end with the process.
#[derive(Default)]
pub(crate) struct InMemory(Mutex<VecDeque<([String; 3], String)>>);

impl Approvals for InMemory {
    fn find(&self, owner: &Owner, host: &str) -> Option<String> {
        let wanted = key(owner, host);
        let all = lock(&self.0);
        let (_, by) = all.iter().find(|(key, _)| *key == wanted)?;
        Some(by.clone())
    }

    fn keep(&self, owner: &Owner, host: &str, _: Scope, by: &str) -> Result<(), Error> {
        let mut all = lock(&self.0);
        all.push_front((key(owner, host), by.into()));
        all.truncate(MAX_IN_MEMORY);
        Ok(())
    }

    fn offer(&self, _: &str) -> Option<String> {
        None
    }
}

fn key(owner: &Owner, host: &str) -> [String; 3] {
    [owner.session.clone(), owner.sender.identity(), host.into()]
}
