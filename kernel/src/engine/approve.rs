//! Gets a person's approval, and says what it covers.

use serde_json::json;

use super::authorize::Attempt;
use crate::receipt::canonical;
use crate::{
    Answer, Approver, Cancel, Decision, Engine, Error, Outcome, Question, Reason, Session, digest,
};

/// A person's yes, and what it was given to.
pub(super) struct Approval {
    by: String,
    for_session: bool,
    reasons: Vec<Reason>,
    /// The tool's own preview of the call at the time.
    pub(super) shown: Option<String>,
}

impl Engine {
    /// Puts all the layers' questions at once, unless the session holds an answer to them.
    pub(super) fn get_approval(
        &self,
        session: &Session,
        attempt: &mut Attempt,
        reasons: Vec<Reason>,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<(), Outcome> {
        let shown = self.toolset(&attempt.call)?.preview(&attempt.call);
        let key = attempt.approval_key(&reasons, shown.as_deref());
        let answer = match session.approvals.get(&key) {
            Some(by) => Answer::ForSession(by.clone()),
            None => approver.ask(&self.question(attempt, &reasons, shown.as_deref()), cancel),
        };
        let (by, for_session) = match answer {
            Answer::Once(by) => (by, false),
            Answer::ForSession(by) => (by, true),
            _ if cancel.check() == Err(Error::Cancelled) => return Err(Error::Cancelled.into()),
            answer => return Err(Outcome::Unapproved { answer, reasons }),
        };
        if for_session {
            attempt.session_approvals.insert(key, by.clone());
        }
        attempt.record.approved_by = Some(by.clone());
        attempt.approval = Some(Approval {
            by,
            for_session,
            reasons,
            shown,
        });
        Ok(())
    }

    fn question(&self, attempt: &Attempt, reasons: &[Reason], shown: Option<&str>) -> Question {
        let preview = match shown {
            Some(shown) => self.redactor.redact(shown),
            None => format!("{:#}", attempt.record.args),
        };
        let mut reasons = reasons.to_vec();
        self.redactor.redact_reasons(&mut reasons);
        Question {
            call_id: attempt.record.id.clone(),
            sender: attempt.sender.clone(),
            tool: attempt.record.tool.clone(),
            preview,
            reasons,
        }
    }
}

impl Attempt {
    pub(super) fn has_open_question(&self, decision: &Decision) -> bool {
        let answered = self.approval.iter().flat_map(|approval| &approval.reasons);
        let answered: Vec<_> = answered.map(Reason::key).collect();
        decision
            .reasons
            .iter()
            .any(|reason| !answered.contains(&reason.key()))
    }

    /// An approval for the session also covers the state that the call itself has left.
    pub(super) fn extend_approval(&mut self, preview: impl FnOnce(&Self) -> Option<String>) {
        if let Some(approval) = self.approval.take_if(|approval| approval.for_session) {
            let key = self.approval_key(&approval.reasons, preview(self).as_deref());
            self.session_approvals.insert(key, approval.by);
        }
    }

    /// A yes to one rule does not answer another, and a yes to one diff does not cover another.
    fn approval_key(&self, reasons: &[Reason], shown: Option<&str>) -> String {
        let rules: Vec<_> = reasons.iter().map(Reason::key).collect();
        let covered = json!([self.sender, self.call.tool, self.call.args, rules, shown]);
        digest(canonical(&covered))
    }
}
