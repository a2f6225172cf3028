//! Standing approvals: a yes that covers more than one exact call.
//!
//! [`Approvals`] stands between the engine and the person. It sees a call only after every layer
//! has judged it and none has blocked it, so it can answer a question and do nothing more.

mod approval;
mod command;
mod holder;
mod hosts;
mod line;
mod need;
mod offer;
mod store;

use std::path::Path;
use std::sync::Arc;

use tollgate_coverage::{Coverage, explain};
use tollgate_kernel::{
    Answer, Cancel, Error, Plan, Question, Redactor, Session, StandingApprovals,
};
use tollgate_paths::Rules;
use tollgate_system::now_signed as now;

pub use crate::approval::{Approval, Rule};
pub use crate::hosts::HostApprovals;
use crate::need::Need;
use crate::offer::{Offer, Scope};
pub use crate::store::Store;

/// Answers questions from the stored approvals of one workspace, and offers new ones.
pub struct Approvals {
    store: Store,
    rules: Arc<Rules>,
    coverage: Arc<dyn Coverage>,
    redactor: Arc<dyn Redactor>,
    warn: fn(&str),
    served: bool,
}

impl Approvals {
    /// Approvals for the workspace of `rules`. No rule may hold what `redactor` would take out.
    /// `warn` is told when the store fails.
    pub fn new(
        store: Store,
        rules: Arc<Rules>,
        coverage: Arc<dyn Coverage>,
        redactor: Arc<dyn Redactor>,
        warn: fn(&str),
    ) -> Self {
        Self {
            store,
            rules,
            coverage,
            redactor,
            warn,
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

    fn workspace(&self) -> String {
        workspace_name(self.rules.root())
    }

    /// Stores the offer that was chosen, and returns the ids that it got.
    fn keep(
        &self,
        offer: &Offer,
        need: &Need,
        session: &Session,
        held: &[Approval],
        by: &str,
    ) -> Result<Vec<i64>, Error> {
        let term = match offer.scope {
            Scope::Session => Some(self.store.term(session, held, self.served)?),
            Scope::Workspace => None,
        };
        let approvals = offer.rules.iter().map(|rule| Approval {
            id: 0,
            rule: rule.clone(),
            workspace: self.workspace(),
            sender: session.sender.identity(),
            channel: session.sender.channel.clone(),
            by: by.into(),
            time: now(),
            reasons: need.reasons.clone(),
            gaps: need.gaps.iter().map(|gap| gap.id.clone()).collect(),
            term: term.clone(),
        });
        self.store.add(&Vec::from_iter(approvals))
    }
}

impl StandingApprovals for Approvals {
    fn answer(
        &self,
        session: &Session,
        plan: &Plan,
        mut question: Question,
        ask: &dyn Fn(&Question) -> Answer,
    ) -> Answer {
        if !need::can_stand(&question.reasons) {
            return ask(&question);
        }
        let held = match self.store.held_by(&self.workspace(), session) {
            Ok(held) => held,
            Err(error) => {
                (self.warn)(&format!("no standing approval applies: {error}"));
                return ask(&question);
            }
        };
        let gaps = self.coverage.gaps(&plan.effects, &Cancel::default());
        let need = Need::of(plan, &question, gaps, &self.rules);
        if let Some(used) = need.met_by(&held) {
            let names = used
                .iter()
                .map(|approval| name(&approval.by, &[approval.id]));
            return Answer::Once(Vec::from_iter(names).join(", "));
        }

        // Whoever allowed all that can be undone will wonder at this question.
        if held.iter().any(|approval| approval.rule == Rule::Undoable)
            && let Some(reason) = question.reasons.last_mut()
        {
            explain(&mut reason.message, &need.gaps);
            reason.message = self.redactor.redact(&reason.message);
        }
        let mut offers = offer::for_need(&need, &held);
        offers.retain(|offer| self.redactor.redact(&offer.text) == offer.text);
        question.offers = offers.iter().map(|offer| offer.text.clone()).collect();
        let (by, index) = match ask(&question) {
            Answer::Offer(by, index) => (by, index),
            answer => return answer,
        };
        let Some(offer) = offers.get(index) else {
            return Answer::Denied;
        };
        match self.keep(offer, &need, session, &held, &by) {
            Ok(ids) => Answer::Once(name(&by, &ids)),
            Err(error) => {
                (self.warn)(&format!("the approval counts only once: {error}"));
                Answer::Once(by)
            }
        }
    }
}

/// The quoted form tells apart two folders whose names are not UTF-8.
fn workspace_name(root: &Path) -> String {
    root.to_str()
        .map_or_else(|| format!("{root:?}"), String::from)
}

/// What a record says of who approved.
fn name(by: &str, ids: &[i64]) -> String {
    let ids: Vec<String> = ids.iter().map(i64::to_string).collect();
    format!("{by} (standing approval {})", ids.join(", "))
}
