//! Gets a person's approval, and says what it covers.

use serde_json::json;

use super::authorize::Attempt;
use crate::receipt::canonical;
use crate::{
    Answer, Approver, Cancel, Decision, Engine, Error, Outcome, Question, Reason, Session, Toolset,
    digest,
};

/// A person's yes, and what it was given to.
pub(crate) struct Approval {
    by: String,
    for_session: bool,
    reasons: Vec<Reason>,
    /// The tool's own preview of the call at the time.
    pub(crate) shown: Option<String>,
}

impl Engine {
    /// Puts all the layers' questions at once, unless the session holds an answer to them.
    pub(super) fn get_approval(
        &self,
        session: &Session,
        attempt: &mut Attempt,
        decision: &Decision,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<(), Outcome> {
        let reasons = decision.reasons.clone();
        let shown = self.toolset(&attempt.call)?.preview(&attempt.call);
        let key = attempt.approval_key(&reasons, shown.as_deref());
        let question = self.question(attempt, &reasons, shown.as_deref());
        let ask = |question: &Question| approver.ask(question, cancel);
        let answer = match (session.approvals.get(&key), &self.standing) {
            (Some(by), _) => Answer::ForSession(by.clone()),
            (None, Some(standing)) => standing.answer(session, &decision.plan, question, &ask),
            (None, None) => ask(&question),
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

    pub(crate) fn question(
        &self,
        attempt: &Attempt,
        reasons: &[Reason],
        shown: Option<&str>,
    ) -> Question {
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
            offers: Vec::new(),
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
    pub(super) fn extend_approval(&mut self, toolset: &dyn Toolset) {
        if let Some(approval) = self.approval.take_if(|approval| approval.for_session) {
            let key = self.approval_key(&approval.reasons, toolset.preview(&self.call).as_deref());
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
