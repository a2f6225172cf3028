//! The second step of a call: run it. It needs no session, so calls can run side by side.

use std::thread;

use super::Authorized;
use super::authorize::Attempt;
use crate::{Approver, Cancel, Channel, Engine, Output, Permit};

/// A call that has run or was refused, and is not yet in the ledger. Only the engine makes one.
///
/// ```compile_fail,E0451
/// use tollgate_kernel::Finished;
/// fn forge(other: Finished) -> Finished { Finished { output: None, ..other } }
/// ```
#[must_use = "commit it, or the ledger and the journals will not know how it ended"]
pub struct Finished {
    pub(super) attempt: Box<Attempt>,
    /// What the tool gave back. Without it, the attempt's record has the outcome.
    pub(super) output: Option<Box<Output>>,
}

impl Engine {
    /// Runs a call that has been authorized, and shows `channel` what it prints meanwhile.
    /// `approver` gets any question that comes up.
    ///
    /// This is the only place that makes a [`Permit`].
    pub fn execute(
        &self,
        authorized: Authorized,
        approver: &dyn Approver,
        channel: &dyn Channel,
        cancel: &Cancel,
    ) -> Finished {
        let Authorized {
            mut attempt,
            plan,
            toolset,
        } = authorized;
        let permit = Permit {
            engine: self,
            attempt: &attempt,
            effects: &plan.effects,
            approver,
            channel,
        };
        let output = match cancel.check().and_then(|()| toolset.run(permit, cancel)) {
            Ok(output) => {
                attempt.extend_approval(toolset.as_ref());
                Some(Box::new(output))
            }
            Err(error) => {
                attempt.record.outcome = error.into();
                None
            }
        };
        attempt.record.source = plan.source;
        Finished { attempt, output }
    }

    /// Runs the last call on this thread, and each other on one of its own.
    pub(crate) fn execute_all(
        &self,
        mut calls: Vec<Result<Authorized, Finished>>,
        channel: &dyn Channel,
        cancel: &Cancel,
    ) -> Vec<Finished> {
        let finish = |call| match call {
            Ok(authorized) => self.execute(authorized, channel, channel, cancel),
            Err(refused) => refused,
        };
        let last = calls.pop();
        thread::scope(|scope| {
            let threads: Vec<_> = calls
                .into_iter()
                .map(|call| scope.spawn(move || finish(call)))
                .collect();
            let last = last.map(finish);
            let join = |thread: thread::ScopedJoinHandle<_>| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(join).chain(last).collect()
        })
    }
}
