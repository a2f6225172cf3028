//! `tollgate audit show`.

use std::collections::VecDeque;
use std::process::ExitCode;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use tollgate_audit::{Call, Status, Traffic, Verdict};
use tollgate_kernel::Error;
use tollgate_text::visible_line;

use super::Source;
use crate::commands::{CommandResult, span};
use crate::runtime::Runtime;
use crate::terminal::{self, BAD, DIM, GOOD, PLAIN, Styled, WARN, styled};
use crate::wiring::audit;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    /// Only this session; the start of its id is enough
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only these tools
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tool: Vec<String>,
    /// Only calls with one of these verdicts or outcomes
    #[arg(long, value_delimiter = ',')]
    verdict: Vec<Wanted>,
    /// Only calls for this sender: operator, or CHANNEL:USER
    #[arg(long)]
    sender: Option<String>,
    /// Only the call that was given this receipt
    #[arg(long)]
    receipt: Option<String>,
    /// Only the calls of this schedule. The global --workspace narrows the list too
    #[arg(long, value_name = "NAME", conflicts_with = "sender")]
    schedule: Option<String>,
    #[command(flatten)]
    span: span::Args,
    /// Only the last N of the calls that match
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Wanted {
    Allow,
    Ask,
    #[value(alias = "blocked")]
    Block,
    Ok,
    Failed,
    Running,
    Interrupted,
}

impl Wanted {
    fn fits(self, call: &Call) -> bool {
        match self {
            Self::Allow => call.verdict == Some(Verdict::Allow),
            Self::Ask => call.verdict == Some(Verdict::Ask),
            Self::Block => call.verdict == Some(Verdict::Block),
            Self::Ok => call.status == Status::Ok,
            Self::Failed => call.status == Status::Failed,
            Self::Running => call.status == Status::Running,
            Self::Interrupted => call.status == Status::Interrupted,
        }
    }
}

impl Args {
    fn wants(&self, call: &Call) -> bool {
        self.session
            .as_ref()
            .is_none_or(|start| call.session.starts_with(start))
            && (self.tool.is_empty() || self.tool.contains(&call.tool))
            && (self.verdict.is_empty() || self.verdict.iter().any(|wanted| wanted.fits(call)))
            && self
                .sender
                .as_ref()
                .is_none_or(|sender| *sender == call.sender)
            && (self.receipt.is_none() || self.receipt == call.receipt)
            && self
                .schedule
                .as_deref()
                .is_none_or(|name| call.sender.strip_prefix("schedule:") == Some(name))
    }
}

/// A damaged log is still listed, as that is when it is needed most; the status and the last words
/// say so.
pub(super) fn run(args: &Args, runtime: &Runtime, as_json: bool) -> CommandResult {
    let span = args.span.resolve()?;
    let is_narrowed = runtime.settings.workspace.is_some();
    let workspace = is_narrowed.then(|| audit::workspace(runtime));
    let (reader, trust) = args.source.open(runtime)?;
    let summary = trust
        .map(|trust| args.source.verify(&reader, &trust))
        .transpose()?;
    let print = |(line, call): (u64, Call)| match as_json {
        true => terminal::print_json(&json(line, &call)),
        false => draw(line, &call).print(),
    };
    let mut held = VecDeque::new();
    let mut any = false;
    let mut unplaced = 0;
    reader.calls(&mut |line, call| {
        if !args.wants(&call) || !span.contains(&time(&call).as_millisecond()) {
            return Ok(());
        }
        if is_narrowed && call.workspace != workspace {
            unplaced += u64::from(call.workspace.is_none());
            return Ok(());
        }
        any = true;
        let Some(last) = args.last else {
            return print((line, call));
        };
        held.push_back((line, call));
        held.drain(..held.len().saturating_sub(last));
        Ok(())
    })?;
    for call in held {
        print(call)?;
    }
    if !any && !as_json {
        terminal::note("No call matches.");
    }
    if unplaced > 0 {
        terminal::note(&format!(
            "Records that name no workspace, as stops and older calls, were left out: {unplaced}."
        ));
    }
    match summary.map(|summary| summary.fault) {
        Some(Some(fault)) => {
            return Err(Error::new(format!("the log does not verify: {fault}")).into());
        }
        Some(None) => {}
        None => terminal::note(
            "Not verified: there is no key (receipts.key_file), and no --public-key was given.",
        ),
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn json(line: u64, call: &Call) -> Value {
    let mut value = json!(call);
    if let Some(fields) = value.as_object_mut() {
        fields.insert("line".into(), line.into());
    }
    value
}

pub(super) fn draw(line: u64, call: &Call) -> Styled {
    let (style, word) = match call.status {
        Status::Ok => (GOOD, "ok"),
        Status::Blocked => (BAD, "blocked"),
        Status::Running => (PLAIN, "running"),
        Status::Interrupted => (WARN.bold(), "interrupted"),
        _ => (WARN, "failed"),
    };
    let when = time(call)
        .to_zoned_datetime(TimeZone::system())
        .strftime("%F %T  ")
        .to_string();
    let target = match (&call.connection, call.effects.first()) {
        (Some(traffic), _) => describe(traffic, call),
        (None, Some(effect)) => effect.target.clone(),
        (None, None) => call.args.to_string(),
    };
    let title = format!("{} {target}", call.tool);
    let title = if title.chars().count() > 160 {
        format!("{title:.159}…")
    } else {
        title
    };
    let facts = [
        Some(format!(
            "line {line}, session {:.8}, for {}",
            call.session, call.sender
        )),
        call.approved_by
            .as_ref()
            .map(|by| format!("approved by {by}")),
        call.sandbox
            .as_ref()
            .map(|sandbox| format!("sandbox: {sandbox}")),
        call.receipt.clone(),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let unknown =
        (call.status == Status::Interrupted).then_some("it began, and its outcome is unknown");
    let below = |text: &str| format!("\n    {}", visible_line(text));
    let text = styled(DIM, &when)
        .add(style, word)
        .add(PLAIN, "  ")
        .add(PLAIN, &visible_line(&title));
    let why = call
        .error
        .as_deref()
        .or(unknown)
        .map(below)
        .unwrap_or_default();
    text.add(DIM, &below(&facts))
        .add(style, &why)
        .add(PLAIN, "\n")
}

fn describe(traffic: &Traffic, call: &Call) -> String {
    let mut text = format!("{}:{}", traffic.host, traffic.port);
    if let Some(from) = call.args.get("from").and_then(Value::as_str) {
        text += &format!(" from {from}");
    }
    if traffic.count > 1 {
        text += &format!(", {} times", traffic.count);
    }
    if call.status == Status::Ok {
        let (sent, received) = (traffic.bytes_sent, traffic.bytes_received);
        text += &format!(": {sent} bytes sent, {received} received");
    }
    text
}

fn time(call: &Call) -> Timestamp {
    call.time
        .try_into()
        .ok()
        .and_then(|time| Timestamp::from_millisecond(time).ok())
        .unwrap_or(Timestamp::MAX)
}
