//! The standing approvals, for the console.
#![cfg(feature = "approvals")]

use serde_json::{Value, json};
use tollgate_approvals::{Approval, Store};
use tollgate_gateway::sources::{Sources, StandingApprovals};
use tollgate_kernel::Error;

pub(super) fn add(sources: &mut Sources) -> Result<(), Error> {
    sources.approvals = Some(Box::new(Standing(crate::wiring::approvals::store()?)));
    Ok(())
}

struct Standing(Store);

impl StandingApprovals for Standing {
    fn list(&self) -> Result<Vec<Value>, Error> {
        Ok(self.0.list()?.iter().map(show).collect())
    }

    fn revoke(&self, id: i64) -> Result<bool, Error> {
        Ok(!self.0.revoke(|approval| approval.id == id)?.is_empty())
    }
}

fn show(approval: &Approval) -> Value {
    json!({
        "id": approval.id,
        "covers": approval.rule.to_string(),
        "workspace": approval.workspace,
        "sender": approval.sender,
        "channel": approval.channel,
        "by": approval.by,
        "time": approval.time,
        "expires": approval.expires(),
    })
}
