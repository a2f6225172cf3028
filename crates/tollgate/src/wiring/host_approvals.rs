//! Keeps the hosts that a person approves with the other standing approvals.
#![cfg(all(feature = "approvals", feature = "sandbox"))]

use tollgate_approvals::HostApprovals;
use tollgate_kernel::{Error, Session};
use tollgate_proxy::{Approvals, Owner, Scope};

use crate::runtime::Runtime;
use crate::terminal;

pub(super) struct Stored(pub(super) HostApprovals);

pub(super) fn open(runtime: &Runtime) -> Result<HostApprovals, Error> {
    let store = super::approvals::store()?;
    Ok(HostApprovals::new(store, runtime.rules()?.root()))
}

impl Approvals for Stored {
    fn find(&self, owner: &Owner, host: &str) -> Option<String> {
        self.0.find(&session(owner), host).unwrap_or_else(|error| {
            terminal::complain(&format!("no standing approval applies: {error}"));
            None
        })
    }

    fn keep(&self, owner: &Owner, host: &str, scope: Scope, by: &str) -> Result<(), Error> {
        let kept = self
            .0
            .keep(&session(owner), host, scope == Scope::Session, by);
        kept.inspect_err(|error| {
            terminal::complain(&format!("the approval counts only once: {error}"));
        })
    }

    fn offer(&self, host: &str) -> Option<String> {
        Some(HostApprovals::offer(host))
    }
}

fn session(owner: &Owner) -> Session {
    let mut session = Session::new(&owner.session, owner.sender.clone());
    session.turn = owner.turn;
    session
}
