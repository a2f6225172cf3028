//! The file: an optional `{"version":1}` line, then one reply a line.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_kernel::{Call, Error, Reply};
use tollgate_text::{json, without_bom, without_reasoning};

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RecordedReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<RecordedCall>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut_off: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordedCall {
    /// Kept because a repeat under one id runs once.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    id: String,
    tool: String,
    args: Option<Value>,
}

/// Checks a recording, and gives the lines that hold a reply. They stay text, which is far smaller,
/// until they play.
pub(crate) fn reply_lines(name: &str, text: &str) -> Result<Vec<String>, Error> {
    let mut replies = Vec::new();
    for (number, text) in (1..)
        .zip(without_bom(text).lines())
        .filter(|(_, text)| !text.trim().is_empty())
    {
        let line = parse(text).map_err(|cause| Error::new(format!("{name}:{number}: {cause}")))?;
        if line.text.is_some() || !line.calls.is_empty() {
            replies.push(text.into());
        }
    }
    Ok(replies)
}

pub(crate) fn read(line: &str) -> Result<Reply, Error> {
    parse(line).map(Reply::from)
}

fn parse(text: &str) -> Result<RecordedReply, Error> {
    const FORM: &str =
        r#"each line is one reply, such as {"text":"…"} or {"calls":[{"tool":…,"args":…}]}"#;
    json::check(text).map_err(Error::new)?;
    let line: RecordedReply =
        serde_json::from_str(text).map_err(|error| Error::new(format!("{error}; {FORM}")))?;
    match line.version {
        Some(version) if version > VERSION => Err(Error::new(format!(
            "this recording has format version {version}; use a newer tollgate"
        ))),
        _ => Ok(line),
    }
}

pub(crate) fn header() -> serde_json::Result<String> {
    serde_json::to_string(&RecordedReply {
        version: Some(VERSION),
        ..RecordedReply::default()
    })
}

pub(crate) fn write(reply: &Reply) -> serde_json::Result<String> {
    let recorded = |call: &Call| RecordedCall {
        id: call.id.clone(),
        tool: call.tool.clone(),
        args: Some(call.args.clone()),
    };
    let calls = reply.calls.iter().map(recorded).collect();
    serde_json::to_string(&RecordedReply {
        version: None,
        text: Some(reply.text.clone()),
        calls,
        cut_off: reply.cut_off,
    })
}

impl From<RecordedReply> for Reply {
    fn from(line: RecordedReply) -> Self {
        let mut reply = Self::default();
        reply.text = without_reasoning(&line.text.unwrap_or_default(), line.cut_off);
        reply.cut_off = line.cut_off;
        for recorded in line.calls {
            let mut call = Call::new(
                recorded.tool,
                recorded.args.unwrap_or_else(|| serde_json::json!({})),
            );
            call.id = recorded.id;
            reply.calls.push(call);
        }
        reply
    }
}
