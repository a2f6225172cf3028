//! Proof that a call has passed the cascade.

use crate::engine::Attempt;
use crate::{
    Answer, Approver, Call, Cancel, Channel, Effect, Engine, Event, Question, Reason, Sender,
};

/// The right to run one call, once. It carries the arguments and effects that were judged.
///
/// A toolset gets one from [`Engine::call`](crate::Engine::call), and can read it:
///
/// ```
/// fn tool(permit: tollgate_kernel::Permit<'_>) -> String { permit.call().tool.clone() }
/// ```
///
/// Nobody else can make one, even from another:
///
/// ```compile_fail,E0451
/// use tollgate_kernel::Permit;
/// fn forge(permit: Permit<'_>) -> Permit<'_> { Permit { effects: &[], ..permit } }
/// ```
///
/// It cannot be cloned:
///
/// ```compile_fail,E0599
/// fn twice(permit: tollgate_kernel::Permit<'_>) { let _ = permit.clone(); }
/// ```
///
/// And it cannot be kept for later:
///
/// ```compile_fail
/// use tollgate_kernel::Permit;
/// fn keep(permit: Permit<'_>) -> Permit<'static> { permit }
/// ```
pub struct Permit<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) attempt: &'a Attempt,
    pub(crate) effects: &'a [Effect],
    pub(crate) approver: &'a dyn Approver,
    pub(crate) channel: &'a dyn Channel,
}

impl<'a> Permit<'a> {
    /// The call that was judged.
    pub fn call(&self) -> &'a Call {
        &self.attempt.call
    }

    /// The effects that were judged.
    pub fn effects(&self) -> &'a [Effect] {
        self.effects
    }

    /// Who the call is for.
    pub fn sender(&self) -> &'a Sender {
        &self.attempt.sender
    }

    /// The id of the call's session, and the number of its turn, which is 0 outside any.
    pub fn turn(&self) -> (&'a str, u64) {
        (&self.attempt.session_id, self.attempt.record.turn)
    }

    /// Shows the person output while the call still runs. Give whole lines, so that no secret is
    /// split.
    pub fn print(&self, lines: &str) {
        let lines = self.engine.redactor.redact(lines);
        self.channel
            .show(Event::Printed(&self.attempt.record, &lines));
    }

    /// Asks the call's approver about something that has come up while it runs, such as a host.
    pub fn ask(&self, reason: Reason, offers: Vec<String>, cancel: &Cancel) -> Answer {
        let question = self.engine.question(self.attempt, &[reason], None);
        self.approver.ask(&Question { offers, ..question }, cancel)
    }

    /// The tool's own [preview](crate::Toolset::preview), if a person approved the call on seeing
    /// it.
    pub fn shown(&self) -> Option<&'a str> {
        self.attempt.approval.as_ref()?.shown.as_deref()
    }

    /// The receipt that the call will get if it returns `value`, for a tool that stores it with its
    /// work.
    pub fn receipt_for(&self, value: &str) -> Option<String> {
        self.engine
            .receipt(self.attempt, &self.engine.redactor.redact(value))
    }
}
