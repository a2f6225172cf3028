//! The policy engine: the one way from a call to its result.

mod approve;
mod authorize;
mod commit;
mod execute;
mod judge;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::authorize::Attempt;
pub use self::authorize::Authorized;
pub use self::execute::Finished;
use crate::{
    Approver, Call, Cancel, Decision, Error, Journal, Layer, Nobody, Outcome, Record, Redactor,
    Sender, Session, Signer, Spec, StandingApprovals, Toolset,
};

/// Judges calls, runs those that pass, and signs what they return.
#[non_exhaustive]
pub struct Engine {
    /// The cascade, in any order.
    pub layers: Vec<Arc<dyn Layer>>,
    /// The tools. The first toolset that owns a name gets its calls.
    pub toolsets: Vec<Arc<dyn Toolset>>,
    /// Without them, an approval covers only the exact call.
    pub standing: Option<Arc<dyn StandingApprovals>>,
    /// Without one, no receipts are issued.
    pub signer: Option<Signer>,
    /// Told of every call.
    pub journals: Vec<Arc<dyn Journal>>,
    /// Takes the secrets out of everything that is recorded or returned.
    pub redactor: Arc<dyn Redactor>,
    /// Adds to a tool's schema what every call may carry, such as `cites`.
    pub offer: fn(Spec) -> Spec,
    /// Puts a call as a model sent it in the form that layers and tools expect.
    pub read_arguments: fn(&mut Call, Option<&dyn Toolset>, &Cancel),
    clock: Box<dyn Fn() -> u64 + Send + Sync>,
}

impl Engine {
    /// An engine with no layers and no tools. `clock` gives milliseconds since 1970.
    pub fn new(
        clock: impl Fn() -> u64 + Send + Sync + 'static,
        redactor: Arc<dyn Redactor>,
    ) -> Self {
        Self {
            layers: Vec::new(),
            toolsets: Vec::new(),
            standing: None,
            signer: None,
            journals: Vec::new(),
            redactor,
            offer: |spec| spec,
            read_arguments: |_, _, _| {},
            clock: Box::new(clock),
        }
    }

    /// Decides, runs the call if it may run, and enters what happened in the ledger.
    ///
    /// To run calls side by side, take these three steps yourself.
    pub fn call(
        &self,
        session: &mut Session,
        call: &Call,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Record {
        let finished = match self.authorize(session, call, approver, cancel) {
            Ok(authorized) => self.execute(authorized, approver, &Nobody, cancel),
            Err(refused) => refused,
        };
        self.commit(session, finished)
    }

    /// Decides, and runs nothing. Fails if the arguments are bad.
    pub fn check(
        &self,
        session: &Session,
        call: &Call,
        cancel: &Cancel,
    ) -> Result<Decision, Error> {
        let call = self.normalize(session, call, cancel);
        let plan = self.plan(session, &call)?;
        Ok(self.judge(session, &call, plan, cancel))
    }

    /// Asks the layers about a sender alone, so that a stranger's message costs no model turn.
    pub fn admit(&self, sender: &Sender) -> Result<(), Error> {
        match self.refusal_of(sender) {
            Some(reason) => Err(Error::new(Outcome::Blocked(reason))),
            None => Ok(()),
        }
    }

    /// Whether the ledger holds a receipted call of `tool` with `args` that gave exactly `value`.
    pub fn verify(&self, session: &Session, tool: &str, args: &Value, value: &str) -> bool {
        let call = self.normalize(session, &Call::new(tool, args.clone()), &Cancel::default());
        let args = self.redactor.redact_json(&call.args);
        let mut receipted = session.records().filter(|record| record.receipt.is_some());
        receipted.any(|record| record.tool == tool && record.args == args && record.value == value)
    }

    /// The tools to offer.
    pub fn specs(&self, cancel: &Cancel) -> Vec<Spec> {
        let specs = self
            .toolsets
            .iter()
            .flat_map(|toolset| toolset.specs(cancel));
        specs.map(self.offer).collect()
    }

    /// Puts every toolset in its safe state.
    pub fn halt(&self) {
        for toolset in &self.toolsets {
            toolset.halt();
        }
    }

    fn toolset(&self, call: &Call) -> Result<&Arc<dyn Toolset>, Error> {
        let owner = self
            .toolsets
            .iter()
            .find(|toolset| toolset.owns(&call.tool));
        owner.ok_or_else(|| Error::UnknownTool(call.tool.clone()))
    }
}
