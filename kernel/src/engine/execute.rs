//! The second step of a call: run it. It needs no session, so calls can run side by side.

use super::Authorized;
use super::authorize::Attempt;
use crate::{Cancel, Engine, Error, Output, Permit, Plan};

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
    /// Runs a call that has been authorized.
    pub fn execute(&self, authorized: Authorized, cancel: &Cancel) -> Finished {
        let Authorized { mut attempt, plan } = authorized;
        attempt.record.source = plan.source;
        match self.run_tool(&mut attempt, &plan, cancel) {
            Ok(output) => Finished {
                attempt,
                output: Some(Box::new(output)),
            },
            Err(error) => {
                attempt.record.outcome = error.into();
                Finished {
                    attempt,
                    output: None,
                }
            }
        }
    }

    /// This is the only place that makes a [`Permit`].
    fn run_tool(
        &self,
        attempt: &mut Attempt,
        plan: &Plan,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        let toolset = self.toolset(&attempt.call)?;
        let permit = Permit {
            call: &attempt.call,
            effects: &plan.effects,
            sender: &attempt.sender,
            shown: attempt
                .approval
                .as_ref()
                .and_then(|approval| approval.shown.as_deref()),
            receipt_for: &|value| self.receipt(attempt, &self.redactor.redact(value)),
        };
        let output = toolset.run(permit, cancel)?;
        attempt.extend_approval(|attempt| toolset.preview(&attempt.call));
        Ok(output)
    }
}
