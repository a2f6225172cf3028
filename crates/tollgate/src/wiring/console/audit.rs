//! The audit log, for the console.
#![cfg(feature = "audit")]

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use serde_json::{Value, json};
use tollgate_audit::{Call, Reader, Status, Trust};
use tollgate_gateway::sources::{AuditLog, CallFilter, FoundCalls, Sources, Verification};
use tollgate_kernel::Error;

use crate::runtime::Runtime;
use crate::wiring::audit;

/// A model can make up any number of tool names.
const MAX_CHOICES: usize = 100;
const MAX_ARGS_CHARS: usize = 8000;

pub(super) fn add(runtime: &Runtime, sources: &mut Sources) -> Result<(), Error> {
    if let Some(key) = audit::recording_key(runtime)? {
        sources.audit = Some(Box::new(Log {
            path: audit::log(runtime, &key)?.path().into(),
            trust: Trust::secret(&key),
        }));
    }
    Ok(())
}

struct Log {
    path: PathBuf,
    trust: Trust,
}

impl Log {
    fn is_missing(&self) -> bool {
        matches!(self.path.try_exists(), Ok(false))
    }
}

impl AuditLog for Log {
    fn search(&self, filter: &CallFilter, limit: usize) -> Result<FoundCalls, Error> {
        let mut found = FoundCalls::default();
        if self.is_missing() {
            return Ok(found);
        }
        let mut newest = VecDeque::new();
        Reader::open(&self.path)?.calls(&mut |line, call| {
            offer(&mut found.senders, &call.sender);
            offer(&mut found.tools, &call.tool);
            if !matches(filter, &call) {
                return Ok(());
            }
            let status = status(&call);
            *found.counts.entry(status).or_default() += 1;
            let wanted = filter.status.as_ref();
            if wanted.is_none_or(|wanted| wanted.split(',').any(|it| it == status))
                && filter.before.is_none_or(|before| line < before)
            {
                newest.push_front((line, call));
                found.more |= newest.len() > limit;
                newest.truncate(limit);
            }
            Ok(())
        })?;
        found.calls = Vec::from_iter(newest.iter().map(|(line, call)| show(*line, call)));
        Ok(found)
    }

    fn verify(&self) -> Result<Verification, Error> {
        if self.is_missing() {
            return Err(Error::new(
                "there is none: no call has been made yet, or it was removed",
            ));
        }
        let summary = Reader::open(&self.path)?.verify(&self.trust, None, &|_| {})?;
        Ok(Verification {
            records: summary.records,
            head: Some(summary.head.to_string()),
            fault: summary.fault.map(|fault| fault.to_string()),
        })
    }
}

fn offer(choices: &mut BTreeSet<String>, name: &str) {
    if choices.len() < MAX_CHOICES && !choices.contains(name) {
        choices.insert(name.into());
    }
}

/// Goes by all of the filter but its status and its line.
fn matches(filter: &CallFilter, call: &Call) -> bool {
    filter.since.is_none_or(|since| call.time >= since)
        && filter.until.is_none_or(|until| call.time < until)
        && filter.tool.as_ref().is_none_or(|tool| *tool == call.tool)
        && filter.sender.as_ref().is_none_or(|it| *it == call.sender)
        && filter.text.as_ref().is_none_or(|text| holds(call, text))
}

fn holds(call: &Call, words: &str) -> bool {
    let (target, args) = (target(call), call.args.to_string());
    let always = [&call.tool, &target, &args, &call.sender, &call.session];
    let sometimes = [&call.error, &call.receipt, &call.approved_by];
    let parts = always.into_iter().chain(sometimes.into_iter().flatten());
    let text = Vec::from_iter(parts.map(|part| part.to_lowercase())).join("\n");
    let words = words.to_lowercase();
    words.split_whitespace().all(|word| text.contains(word))
}

fn status(call: &Call) -> &'static str {
    match call.status {
        Status::Ok => "ok",
        Status::Blocked => "blocked",
        Status::Running => "running",
        Status::Interrupted => "interrupted",
        _ => "failed",
    }
}

fn target(call: &Call) -> String {
    match (&call.connection, call.effects.first()) {
        (Some(traffic), _) => format!("{}:{}", traffic.host, traffic.port),
        (None, Some(effect)) => effect.target.clone(),
        (None, None) => String::new(),
    }
}

fn show(line: u64, call: &Call) -> Value {
    let mut args = format!("{:#}", call.args);
    if let Some((end, _)) = args.char_indices().nth(MAX_ARGS_CHARS) {
        args.truncate(end);
        args += "\n[cut here; `tollgate audit show --json` has the rest]";
    }
    json!({
        "line": line,
        "time": call.time,
        "sender": call.sender,
        "channel": call.channel,
        "session": call.session,
        "tool": call.tool,
        "target": target(call),
        "args": args,
        "status": status(call),
        "layer": call.layer,
        "approved_by": call.approved_by,
        "error": call.error,
        "receipt": call.receipt,
        "sandbox": call.sandbox,
    })
}
