//! `tollgate check` and `tollgate call`: one call from the arguments, or a stream of them.

mod line;

use std::io::{BufReader, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;

use line::{Line, Lines};
use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Decision, Error, Sender};

use super::{Fault, INTERRUPTED, Outcome, status};
use crate::cli::Options;
use crate::interrupt::Interrupt;
use crate::terminal::{self, Stdin, Terminal, draw};
use crate::wiring::new_session;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A call such as '{"tool":"file_read","args":{"path":"a.txt"}}'; with none, one a line from
    /// standard input
    call: Option<String>,
    /// A shell command, in place of a call
    #[arg(last = true, conflicts_with = "call")]
    command: Vec<String>,
}

pub(crate) fn check(args: &Args, options: &Options) -> Outcome {
    let config = options.load()?.for_inspection();
    let engine = config
        .approver_channel()
        .and_then(|_| config.engine())
        .map_err(Fault::Usage)?;
    let mut session = new_session(Sender::operator("terminal"))?;
    // A caller that reads only the verdict must not take a bad line for a pass.
    let refuse = |error: &Error| json!({ "verdict": "block", "reason": error.to_string(), "error": error.to_string() });
    each_line(args, options, &Cancel::default(), &refuse, &mut |line| {
        let Line::Call(sender, call) = line else {
            return Ok(Err(Error::new(
                "a claim is checked against calls that ran; give it to `tollgate call`",
            )));
        };
        session.sender = sender;
        let decision = match engine.check(&session, &call, &Cancel::default()) {
            Ok(decision) => decision,
            Err(error) => return Ok(Err(error)),
        };
        match options.json {
            true => terminal::print_json(&verdict(&decision))?,
            false => draw::decision(&call.tool, &decision).print()?,
        }
        Ok(Ok(decision.block().is_none()))
    })
}

pub(crate) fn call(args: &Args, options: &Options) -> Outcome {
    let config = options.load()?;
    let engine = Arc::new(config.engine().map_err(Fault::Usage)?);
    let interrupt = Interrupt::watch(&engine)?;
    let approver = config.approver().map_err(Fault::Usage)?;
    let approver = approver
        .unwrap_or_else(|| Arc::new(Terminal::new(options.json, config.approval_timeout())));
    let cancel = interrupt.cancel();
    let mut session = new_session(Sender::operator("terminal"))?;
    let refuse = |error: &Error| json!({ "ok": false, "error": error.to_string() });
    each_line(
        args,
        options,
        &interrupt.signalled(),
        &refuse,
        &mut |line| match line {
            Line::Call(sender, call) => {
                session.sender = sender;
                let record = engine.call(&mut session, &call, &*approver, &cancel);
                if options.json {
                    terminal::print_json(&record.reply())?
                } else {
                    show(&record)?
                }
                Ok(Ok(record.ok()))
            }
            Line::Claim(claim) => {
                let verified = engine.verify(&session, &claim.tool, &claim.args, &claim.value);
                match options.json {
                    true => terminal::print_json(&json!({ "verified": verified }))?,
                    false => terminal::print(if verified {
                        "verified"
                    } else {
                        "not verified: no receipt matches"
                    })?,
                }
                Ok(Ok(verified))
            }
        },
    )
}

/// Answers one line. The outer error ends the stream; the inner is a bad line; the rest says
/// whether it held.
type Answerer<'a> = dyn FnMut(Line) -> Result<Result<bool, Error>, Error> + 'a;

fn each_line(
    args: &Args,
    options: &Options,
    cancel: &Cancel,
    refuse: &dyn Fn(&Error) -> Value,
    answer: &mut Answerer<'_>,
) -> Outcome {
    let mut reply = |line: Result<Line, Error>| {
        let answered = match line {
            Ok(line) => answer(line)?,
            Err(error) => Err(error),
        };
        match &answered {
            Err(error) if options.json => terminal::print_json(&refuse(error))?,
            Err(error) => terminal::complain(&error.to_string()),
            Ok(_) => {}
        }
        Ok::<bool, Error>(answered == Ok(true))
    };
    let outcome = match (&args.call, args.command.as_slice()) {
        (Some(text), _) => {
            let hint = |error| {
                Fault::Usage(Error::new(format!(
                    "{error}; to give a shell command, put -- before it"
                )))
            };
            reply(Ok(Line::parse(text.as_bytes()).map_err(hint)?))
        }
        (None, words @ [_, ..]) => reply(Ok(Line::shell(words))),
        (None, []) => {
            if std::io::stdin().is_terminal() {
                terminal::note("Reading one JSON call a line. Ctrl-D ends.");
            }
            let mut lines = Lines::new(BufReader::new(Stdin(cancel.clone())));
            lines
                .try_for_each(|line| cancel.check().and(line).and_then(&mut reply).map(drop))
                .map(|()| true)
        }
    };
    if cancel.check().is_err() {
        Ok(ExitCode::from(INTERRUPTED))
    } else {
        Ok(status(outcome?))
    }
}

fn verdict(decision: &Decision) -> Value {
    let messages: Vec<&str> = decision
        .reasons
        .iter()
        .map(|reason| &*reason.message)
        .collect();
    let mut reply = match (decision.blocker(), decision.reasons.first()) {
        (Some(reason), _) => {
            json!({ "verdict": "block", "layer": reason.layer, "reason": reason.message, "rule": reason.rule, "setting": reason.setting })
        }
        (None, Some(reason)) => {
            json!({ "verdict": "ask", "layer": reason.layer, "reason": messages.join("; "), "rule": reason.rule, "setting": reason.setting })
        }
        (None, None) => json!({ "verdict": "allow", "reason": "every layer passes" }),
    };
    #[cfg(feature = "shell-policy")]
    if decision
        .plan
        .effects
        .iter()
        .filter_map(|effect| effect.detail())
        .any(|line| !tollgate_shell_syntax::Analysis::parsed(line))
        && let Some(fields) = reply.as_object_mut()
    {
        fields.insert("parsed".into(), false.into());
    }
    reply
}

fn show(record: &tollgate_kernel::Record) -> Result<(), Error> {
    if !record.value.is_empty() {
        terminal::print(&record.value)?;
    }
    if let Some(exit) = record.exit.as_ref().filter(|exit| !exit.stderr.is_empty()) {
        terminal::note(exit.stderr.trim_end());
    }
    draw::call(record).say();
    Ok(())
}
