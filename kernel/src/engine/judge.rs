//! The evaluator that `check` and `call` share.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{
    Action, Call, Cancel, Decision, Effect, Engine, Error, Kind, Layer, Plan, Reason, Request,
    Risk, Sender, Session,
};

impl Engine {
    /// The call as tools and layers see it.
    pub(super) fn normalize(&self, session: &Session, call: &Call, cancel: &Cancel) -> Call {
        let mut call = call.clone();
        // Reading a schema may start a node, which a stranger must not be able to do.
        let toolset = match self.refusal_of(&session.sender) {
            Some(_) => None,
            None => self.toolset(&call).ok().map(Arc::as_ref),
        };
        (self.read_arguments)(&mut call, toolset, cancel);
        call
    }

    /// What the call would do, with what its caller adds: a higher risk, and citations.
    pub(super) fn plan(&self, session: &Session, call: &Call) -> Result<Plan, Error> {
        let unknown = Plan::new(Risk::High, Vec::new());
        let planned = match self.toolset(call) {
            Ok(toolset) if call.args.is_object() => toolset.plan(call),
            Ok(_) => Err(Error::IncompleteArguments),
            Err(_) => Ok(unknown.clone()),
        };
        let mut plan = match planned {
            // A stranger learns nothing about the arguments.
            Err(_) if self.refusal_of(&session.sender).is_some() => unknown,
            planned => planned?,
        };
        plan.risk = plan.risk.max(call.risk);
        for receipt in &call.cites {
            plan.effects
                .push(Effect::new(Kind::CITATION, Action::Read, receipt));
        }
        Ok(plan)
    }

    pub(crate) fn only_reads(&self, call: &Call) -> bool {
        let plan = self.toolset(call).and_then(|toolset| toolset.plan(call));
        plan.is_ok_and(|plan| plan.risk == Risk::Low && !plan.effects.iter().any(Effect::changes))
    }

    /// Asks the layers in order of number, up to the first block.
    pub(super) fn judge(
        &self,
        session: &Session,
        call: &Call,
        plan: Plan,
        cancel: &Cancel,
    ) -> Decision {
        if let Some(reason) = self.refusal_of(&session.sender) {
            return Decision {
                plan,
                layers: vec![reason.layer],
                reasons: vec![reason],
            };
        }
        let mut decision = Decision {
            plan: plan.clone(),
            layers: Vec::new(),
            reasons: Vec::new(),
        };
        let request = Request {
            session,
            call,
            known: self.toolset(call).is_ok(),
            risk: plan.risk,
            effects: &plan.effects,
            cancel,
        };
        let unguarded = self.unguarded(&plan);
        let mut numbers: BTreeSet<u8> = self.layers.iter().map(|layer| layer.number()).collect();
        numbers.extend(unguarded.as_ref().map(|reason| reason.layer));
        for number in numbers {
            decision.layers.push(number);
            let missing_guard = unguarded.iter().filter(|reason| reason.layer == number);
            decision.add(number, missing_guard.cloned().collect());
            for layer in self.layers.iter().filter(|layer| layer.number() == number) {
                decision.add(number, objections(layer.as_ref(), &request));
            }
            if decision.blocker().is_some() {
                break;
            }
        }
        decision
    }

    /// The objection of the first layer that does not admit the sender.
    pub(super) fn refusal_of(&self, sender: &Sender) -> Option<Reason> {
        let refusals = self.layers.iter().filter_map(|layer| {
            let error = layer.admit(sender).err()?;
            Some(block_for(layer.as_ref(), error))
        });
        refusals.min_by_key(|reason| reason.layer)
    }

    /// The first effect that no layer guards is blocked, so leaving a layer out never allows more.
    fn unguarded(&self, plan: &Plan) -> Option<Reason> {
        let kinds = plan.effects.iter().map(|effect| &effect.kind);
        let unguarded = kinds.filter(|kind| !self.layers.iter().any(|layer| layer.guards(kind)));
        let kind = unguarded.min_by_key(|kind| kind.layer)?;
        let message = format!("no layer in this build guards a {}", kind.name);
        let reason = Reason::block("effect.unguarded", kind.name.clone(), message);
        Some(Reason {
            layer: kind.layer,
            ..reason
        })
    }
}

fn objections(layer: &dyn Layer, request: &Request<'_>) -> Vec<Reason> {
    match layer.judge(request) {
        Ok(verdict) => verdict.into_reasons(),
        Err(error) => vec![block_for(layer, error)],
    }
}

/// An error in a layer is a block.
fn block_for(layer: &dyn Layer, error: Error) -> Reason {
    let reason = match error {
        Error::Forbidden(reason) => *reason,
        error => Reason::block("layer.error", "", error.to_string()),
    };
    Reason {
        layer: layer.number(),
        blocks: true,
        ..reason
    }
}
