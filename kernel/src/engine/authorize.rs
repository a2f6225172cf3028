//! The first step of a call: plan it, judge it, and ask if a layer wants that.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Map;

use super::Finished;
use super::approve::Approval;
use crate::{
    Approver, Call, Cancel, Decision, Engine, Error, Outcome, Plan, Reason, Record, Sender,
    Session, Source, Toolset,
};

/// A call that has passed the cascade. Only [`Engine::authorize`] makes one.
///
/// ```compile_fail,E0451
/// use tollgate_kernel::{Authorized, Plan};
/// fn forge(other: Authorized, plan: Plan) -> Authorized { Authorized { plan, ..other } }
/// ```
///
/// It runs once:
///
/// ```compile_fail,E0599
/// fn twice(authorized: tollgate_kernel::Authorized) { let _ = authorized.clone(); }
/// ```
#[must_use = "the journals have been told that it runs"]
pub struct Authorized {
    pub(super) attempt: Box<Attempt>,
    pub(super) plan: Plan,
    pub(super) toolset: Arc<dyn Toolset>,
}

/// A call on its way through the engine.
pub(crate) struct Attempt {
    pub(crate) record: Record,
    pub(crate) session_id: String,
    pub(crate) sender: Sender,
    /// As the layers and the tool see it, with no secret redacted.
    pub(crate) call: Call,
    plan: Result<Plan, Error>,
    /// The last yes that a person gave to it.
    pub(crate) approval: Option<Approval>,
    /// The approvals that the session is to keep, by key.
    pub(super) session_approvals: BTreeMap<String, String>,
}

impl Engine {
    /// Takes a call through the cascade. One that may not run is finished, and only needs
    /// committing.
    pub fn authorize(
        &self,
        session: &Session,
        call: &Call,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<Authorized, Finished> {
        let attempt = self.receive(session, call, cancel);
        self.decide(session, attempt, approver, cancel)
    }

    /// Plans a call, and opens its record.
    pub(crate) fn receive(&self, session: &Session, call: &Call, cancel: &Cancel) -> Box<Attempt> {
        self.redactor.update();
        let call = self.normalize(session, call, cancel);
        let plan = self.plan(session, &call);
        let effects = plan.iter().flat_map(|plan| &plan.effects);
        let seq = session.next_seq();
        let record = Record {
            id: if call.id.is_empty() {
                seq.to_string()
            } else {
                self.redactor.redact(&call.id)
            },
            seq,
            turn: session.turn,
            time: (self.clock)(),
            tool: self.redactor.redact(&call.tool),
            args: self.redactor.redact_json(&call.args),
            effects: effects
                .map(|effect| effect.for_record(&*self.redactor))
                .collect(),
            approved_by: None,
            outcome: Outcome::Pending,
            layer: None,
            value: String::new(),
            images: Vec::new(),
            source: Source::Runtime,
            exit: None,
            facts: Map::new(),
            receipt: None,
            journal_error: None,
        };
        Box::new(Attempt {
            record,
            session_id: session.id.clone(),
            sender: session.sender.clone(),
            call,
            plan,
            approval: None,
            session_approvals: BTreeMap::new(),
        })
    }

    pub(crate) fn decide(
        &self,
        session: &Session,
        mut attempt: Box<Attempt>,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<Authorized, Finished> {
        match self.cascade(session, &mut attempt, approver, cancel) {
            Ok((plan, toolset)) => Ok(Authorized {
                attempt,
                plan,
                toolset,
            }),
            Err(outcome) => {
                attempt.record.outcome = outcome;
                Err(Finished {
                    attempt,
                    output: None,
                })
            }
        }
    }

    /// Every call that runs has come to the end of this function.
    fn cascade(
        &self,
        session: &Session,
        attempt: &mut Attempt,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<(Plan, Arc<dyn Toolset>), Outcome> {
        let plan = attempt.plan.clone()?;
        let mut decision = self.judge(session, &attempt.call, plan, cancel);
        refuse_if_blocked(&decision)?;
        let toolset = Arc::clone(self.toolset(&attempt.call)?);
        while attempt.has_open_question(&decision) {
            self.get_approval(session, attempt, &decision, approver, cancel)?;
            cancel.check()?;
            // Meanwhile the sender may have been turned away, or a new question arisen.
            decision = self.judge(session, &attempt.call, decision.plan, cancel);
            refuse_if_blocked(&decision)?;
        }
        cancel.check()?;
        self.begin_journals(session, &attempt.record)?;
        Ok((decision.plan, toolset))
    }

    fn begin_journals(&self, session: &Session, record: &Record) -> Result<(), Outcome> {
        for journal in &self.journals {
            if let Err(error) = journal.begin(session, record) {
                let reason = Reason::block("journal.unavailable", &record.tool, error.to_string());
                return Err(Outcome::Blocked(Reason { layer: 6, ..reason }));
            }
        }
        Ok(())
    }
}

fn refuse_if_blocked(decision: &Decision) -> Result<(), Outcome> {
    match decision.blocker() {
        Some(reason) => Err(Outcome::Blocked(reason.clone())),
        None => Ok(()),
    }
}
