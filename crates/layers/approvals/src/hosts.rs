//! Approvals of the hosts that a command connects to. They come up while it runs, so the sandbox's
//! proxy asks for them, not the engine.

use std::collections::BTreeSet;
use std::path::Path;

use tollgate_kernel::{Error, Session};

use crate::approval::{Approval, Rule};
use crate::{Store, name, now, workspace_name};

/// The stored approvals of hosts, for one workspace.
pub struct HostApprovals {
    store: Store,
    workspace: String,
    served: bool,
}

impl HostApprovals {
    /// Approvals for the workspace at `root`.
    pub fn new(store: Store, root: &Path) -> Self {
        Self {
            store,
            workspace: workspace_name(root),
            served: false,
        }
    }

    /// For `serve`, where a session's approvals end after 8 hours, at a stop, or with the process.
    #[must_use]
    pub fn served(self) -> Self {
        Self {
            served: true,
            ..self
        }
    }

    /// What a record says of who approved `host`, if someone did.
    pub fn find(&self, session: &Session, host: &str) -> Result<Option<String>, Error> {
        let rule = Rule::Host(host.into());
        let held = self.store.held_by(&self.workspace, session)?;
        let found = held.iter().find(|approval| approval.rule == rule);
        Ok(found.map(|approval| name(&approval.by, &[approval.id])))
    }

    /// The words of the offer to keep `host` for the workspace.
    pub fn offer(host: &str) -> String {
        format!(
            "allow {}, always in this workspace",
            Rule::Host(host.into())
        )
    }

    /// Stores a yes from the person `by`, for the session or else for the workspace.
    pub fn keep(
        &self,
        session: &Session,
        host: &str,
        for_session: bool,
        by: &str,
    ) -> Result<(), Error> {
        let held = self.store.held_by(&self.workspace, session)?;
        let term = for_session.then(|| self.store.term(session, &held, self.served));
        let approval = Approval {
            id: 0,
            rule: Rule::Host(host.into()),
            workspace: self.workspace.clone(),
            sender: session.sender.identity(),
            channel: session.sender.channel.clone(),
            by: by.into(),
            time: now(),
            reasons: BTreeSet::new(),
            gaps: BTreeSet::new(),
            term: term.transpose()?,
        };
        self.store.add(&[approval]).map(drop)
    }
}
