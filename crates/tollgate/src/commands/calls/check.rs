//! `tollgate check`.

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
}

impl Command for Check {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime_to_inspect()?;
        runtime.approver_channel().map_err(Failure::Usage)?;
        let mut checker = Checker {
            engine: runtime.engine().map_err(Failure::Usage)?,
            session: new_session(Sender::operator("terminal"))?,
            json: options.json,
        };
        self.input
            .answer(&mut checker, options.json, &Cancel::default())
    }
}

struct Checker {
    engine: Engine,
    session: Session,
    json: bool,
}

impl Handler for Checker {
    fn handle(&mut self, request: Request) -> Result<Handled, Error> {
        let Request::Call(sender, call) = request else {
            return Ok(Handled::Invalid(Error::new(
                "a claim is checked against calls that ran; give it to `tollgate call`",
            )));
        };
        self.session.sender = sender;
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
