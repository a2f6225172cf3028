//! `tollgate check`.

use std::cell::Cell;

use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Decision, Engine, Error, Reason, Sender, Session};

use super::input::{Handled, Handler, Input};
use super::request::Request;
use crate::commands::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::runtime::new_session;
use crate::terminal::{self, draw};

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    input: Input,
    #[cfg(feature = "roles")]
    #[command(flatten)]
    whom: super::rights::Whom,
}

impl Command for Check {
    fn run(self, options: &Options) -> CommandResult {
        #[cfg(feature = "roles")]
        let (runtime, sender) = self.whom.resolve(options)?;
        #[cfg(not(feature = "roles"))]
        let (runtime, sender) = (options.runtime_to_inspect()?, None);
        runtime.approver_channel().map_err(Failure::Usage)?;
        let mut checker = Checker {
            engine: runtime.engine().map_err(Failure::Usage)?,
            session: new_session(Sender::operator("terminal"))?,
            sender,
            json: options.json,
            has_answered: Cell::new(false),
        };
        #[cfg(feature = "roles")]
        if let Some(sender) = checker.sender.clone() {
            if !self.input.is_typed() {
                let status = self
                    .input
                    .answer(&mut checker, options.json, &Cancel::default())?;
                if checker.has_answered.get() {
                    return Ok(status);
                }
            }
            return super::rights::print(&runtime, &checker.engine, &sender, options.json);
        }
        self.input
            .answer(&mut checker, options.json, &Cancel::default())
    }
}

struct Checker {
    engine: Engine,
    session: Session,
    /// Stands for the operator, in each request that names no sender.
    sender: Option<Sender>,
    json: bool,
    has_answered: Cell<bool>,
}

impl Handler for Checker {
    fn handle(&mut self, request: Request) -> Result<Handled, Error> {
        self.has_answered.set(true);
        let Request::Call(sender, call) = request else {
            return Ok(Handled::Invalid(Error::new(
                "a claim is checked against calls that ran; give it to `tollgate call`",
            )));
        };
        let stand_in = self.sender.clone().filter(|_| sender.user.is_none());
        self.session.sender = stand_in.unwrap_or(sender);
        let decision = match self.engine.check(&self.session, &call, &Cancel::default()) {
            Ok(decision) => decision,
            Err(error) => return Ok(Handled::Invalid(error)),
        };
        if self.json {
            terminal::print_json(&to_json(&decision))?;
        } else {
            draw::decision(&call.tool, &decision).print()?;
        }
        let passed = decision.blocker().is_none();
        Ok(Handled::Answered { passed })
    }

    /// A caller that reads only the verdict must not take a bad line for a pass.
    fn refusal(&self, error: &Error) -> Value {
        self.has_answered.set(true);
        let message = error.to_string();
        json!({ "verdict": "block", "reason": message, "error": message })
    }
}

fn to_json(decision: &Decision) -> Value {
    let mut reply = if let Some(blocker) = decision.blocker() {
        objection("block", blocker, &blocker.message)
    } else if let Some(first) = decision.reasons.first() {
        let messages = decision.reasons.iter().map(|reason| &*reason.message);
        objection("ask", first, &Vec::from_iter(messages).join("; "))
    } else {
        json!({ "verdict": "allow", "reason": "every layer passes" })
    };
    if has_unparsed_command(decision)
        && let Value::Object(fields) = &mut reply
    {
        fields.insert("parsed".into(), false.into());
    }
    reply
}

fn objection(verdict: &str, reason: &Reason, message: &str) -> Value {
    json!({
        "verdict": verdict,
        "layer": reason.layer,
        "reason": message,
        "rule": reason.rule,
        "setting": reason.setting,
    })
}

#[allow(unused_variables, reason = "a build with no shell has no command line")]
fn has_unparsed_command(decision: &Decision) -> bool {
    #[cfg(feature = "shell-policy")]
    for effect in &decision.plan.effects {
        let analysis = effect.detail::<tollgate_shell_syntax::Analysis>();
        if analysis.is_some_and(|analysis| !analysis.parsed()) {
            return true;
        }
    }
    false
}
