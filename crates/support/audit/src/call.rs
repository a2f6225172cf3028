//! What the log says about one call.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_kernel::{Action, Effect, Outcome, Process, Record, Session, digest};
use tollgate_text::{Clip, Secrets};

use crate::{Connection, Traffic};

/// Twice the longest command line that Linux can start, so that whatever ran is there in full.
const MAX_ARGS_BYTES: usize = 256 << 10;
/// JSON parsers refuse much more.
const MAX_ARGS_DEPTH: usize = 64;
const MAX_TEXT_BYTES: usize = 2 << 10;
const MAX_EFFECTS: usize = 32;

/// How far a call got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It ran and succeeded.
    Ok,
    /// Its arguments were bad, or it ran and failed.
    Failed,
    /// A layer stopped it, and nothing ran.
    Blocked,
    /// It has begun, and no end is recorded yet.
    Running,
    /// It began, and its process is gone with no end recorded. It may have done none, some or all
    /// of its work.
    Interrupted,
}

/// What the layers decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every layer passed.
    Allow,
    /// A layer asked, and a person agreed.
    Ask,
    /// A layer blocked, or asked and got no yes.
    Block,
}

/// One effect that was judged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoggedEffect {
    /// What is affected, such as `path` or `process`.
    pub kind: String,
    /// Whether it changes anything.
    pub action: Action,
    /// The path, command line, host or device.
    pub target: String,
}

/// One call. Known secrets are redacted, and its result is kept only as a digest.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// When it arrived, in milliseconds since 1970.
    pub time: u64,
    /// The process that handled it.
    pub process: String,
    /// The session's id.
    pub session: String,
    /// Its number in the session.
    pub seq: u64,
    /// Who asked: `operator`, or `channel:user`.
    pub sender: String,
    /// The channel that the request came on.
    pub channel: String,
    /// The conversation on that channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<String>,
    /// The workspace that its process worked in. Older records, stops and resumes have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// The arguments, shortened if they are very large or deep.
    pub args: Value,
    /// The SHA-256 of the whole arguments, as compact JSON with sorted keys.
    pub args_digest: String,
    /// The first effects that were judged.
    pub effects: Vec<LoggedEffect>,
    /// None if it failed before the layers had decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The layer that blocked it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<u8>,
    /// Who approved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
    /// How far it got.
    pub status: Status,
    /// The backend that confined its process, or `none`. An unconfined action has it from the
    /// start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<String>,
    /// How its process ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The SHA-256 of its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The receipt that it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
    /// Where it went, if it is a connection and not a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<Traffic>,
}

/// Something that a person did to the runtime itself, such as a stop.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "the caller fills it in")]
pub struct Control<'a> {
    /// Tells it from every other, so that it is recorded once however many processes see it.
    pub id: &'a str,
    /// What was done.
    pub verb: &'a str,
    /// Who did it: `operator`, or `channel:user`.
    pub sender: &'a str,
    /// The channel that it came on.
    pub channel: &'a str,
    /// When, in milliseconds since 1970.
    pub time: u64,
}

impl Call {
    /// A control has the fields of a call, so that one list and its filters serve for both.
    pub(crate) fn control(process: &str, control: &Control<'_>, args: Value) -> Self {
        Self {
            time: control.time,
            process: process.into(),
            session: clip(control.id),
            seq: 0,
            sender: clip(control.sender),
            channel: clip(control.channel),
            chat: None,
            workspace: None,
            tool: clip(control.verb),
            args_digest: digest(canonical(&args)),
            args,
            effects: Vec::new(),
            verdict: None,
            layer: None,
            approved_by: None,
            status: Status::Ok,
            sandbox: None,
            exit_code: None,
            digest: None,
            error: None,
            receipt: None,
            connection: None,
        }
    }

    /// So has a connection.
    pub(crate) fn connection(process: &str, connection: &Connection<'_>) -> Self {
        let Connection {
            sender,
            status,
            traffic,
            ..
        } = connection;
        let control = Control {
            id: connection.session,
            verb: "connection",
            sender: &sender.identity(),
            channel: &sender.channel,
            time: connection.time,
        };
        let verdict = match (status, connection.approved_by) {
            (Status::Blocked, _) => Verdict::Block,
            (_, Some(_)) => Verdict::Ask,
            (_, None) => Verdict::Allow,
        };
        Self {
            seq: connection.number,
            chat: sender.chat.as_deref().map(clip),
            verdict: Some(verdict),
            layer: (verdict == Verdict::Block).then_some(5),
            approved_by: connection.approved_by.map(clip),
            status: *status,
            error: connection.error.map(clip),
            connection: Some(traffic.clone()),
            ..Self::control(process, &control, json!({ "from": clip(connection.from) }))
        }
    }

    /// `begun` says whether the call got as far as running.
    pub(crate) fn new(process: &str, session: &Session, record: &Record, begun: bool) -> Self {
        let status = match record.outcome {
            Outcome::Pending => Status::Running,
            Outcome::Succeeded => Status::Ok,
            Outcome::Blocked(_) | Outcome::Unapproved { .. } => Status::Blocked,
            _ => Status::Failed,
        };
        let passed = begun || status == Status::Ok;
        let verdict = match status {
            Status::Blocked => Some(Verdict::Block),
            _ if !passed => None,
            _ if record.approved_by.is_some() => Some(Verdict::Ask),
            _ => Some(Verdict::Allow),
        };
        let ran = passed && status != Status::Blocked;
        let sandbox = match &record.exit {
            Some(exit) => Some(clip(&exit.sandbox)),
            None if ran && record.effects.iter().any(is_unconfined) => Some("none".into()),
            None => None,
        };
        let error = match status {
            Status::Running => None,
            _ => record.error(),
        };
        let args = canonical(&record.args);
        Self {
            time: record.time,
            process: process.into(),
            session: clip(&session.id),
            seq: record.seq,
            sender: clip(&session.sender.identity()),
            channel: clip(&session.sender.channel),
            chat: session.sender.chat.as_deref().map(clip),
            workspace: None,
            tool: clip(&record.tool),
            args: fit(&record.args, &args),
            args_digest: digest(args),
            effects: record
                .effects
                .iter()
                .take(MAX_EFFECTS)
                .map(LoggedEffect::new)
                .collect(),
            verdict,
            layer: record.layer,
            approved_by: record.approved_by.as_deref().map(clip),
            status,
            sandbox,
            exit_code: record.exit.as_ref().map(|exit| exit.exit_code),
            digest: record.has_output().then(|| digest(&record.value)),
            error: error.as_deref().map(clip),
            receipt: record.receipt.clone(),
            connection: None,
        }
    }
}

impl LoggedEffect {
    fn new(effect: &Effect) -> Self {
        Self {
            kind: clip(&effect.kind.name),
            action: effect.action,
            target: clip(&effect.target),
        }
    }
}

fn is_unconfined(effect: &Effect) -> bool {
    effect
        .detail::<Process>()
        .is_some_and(|process| !process.confined)
}

/// Compact JSON with sorted keys.
pub(crate) fn canonical(args: &Value) -> String {
    let mut args = args.clone();
    args.sort_all_objects();
    args.to_string()
}

/// The arguments as they are; failing that, with each long string clipped; failing that, as one
/// clipped string.
fn fit(args: &Value, text: &str) -> Value {
    if depth(args) > MAX_ARGS_DEPTH {
        return clip(text).into();
    }
    if text.len() <= MAX_ARGS_BYTES {
        return args.clone();
    }
    let clipped = clip_strings(args);
    if clipped.to_string().len() <= MAX_ARGS_BYTES {
        clipped
    } else {
        clip(text).into()
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn clip_strings(value: &Value) -> Value {
    match value {
        Value::String(text) => clip(text).into(),
        Value::Array(items) => items.iter().map(clip_strings).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, item)| (name.clone(), clip_strings(item)))
            .collect(),
        _ => value.clone(),
    }
}

fn clip(text: &str) -> String {
    let mut clip = Clip::new(MAX_TEXT_BYTES);
    clip.push(text.as_bytes());
    // The engine has redacted the record already.
    clip.finish("too long for the audit log", &Secrets::default())
}
