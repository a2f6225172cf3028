//! Reads another agent's transcript into a session, so that its answer can be checked as a live
//! one is. Nothing in a transcript is run.
#![forbid(unsafe_code)]

mod chat;
mod claude_code;
mod codex;
mod replay;
mod tools;

use serde_json::Value;
use tollgate_kernel::{Error, Session};

/// A conversation, up to its last answer.
#[non_exhaustive]
pub struct Transcript {
    /// Its messages, and a record of each call.
    pub session: Session,
    /// The model's last words.
    pub answer: String,
}

/// One thing that happened, in any of the formats.
enum Entry {
    /// A system prompt, or what the agent's own runtime told the model.
    Context(String),
    User(String),
    Assistant(String),
    Call {
        id: String,
        tool: String,
        args: Value,
    },
    Result {
        id: String,
        text: String,
        is_error: bool,
    },
}

/// The transcripts in a file: one for each line of Chat Completions, or one for a session file of
/// Claude Code or Codex. A bad line costs only its own transcript.
pub fn read(text: &str) -> Vec<Result<Transcript, Error>> {
    let lines = objects(text);
    let is_session_file = lines
        .iter()
        .flat_map(|(_, line)| line)
        .next()
        .is_some_and(|first| first.get("type").is_some() && first.get("messages").is_none());
    if is_session_file {
        return vec![replay::replay(session_entries(lines))];
    }
    let transcript = |(number, line): (usize, serde_json::Result<Value>)| {
        let line = line.map_err(|error| Error::new(format!("it is not JSON: {error}")));
        let transcript = line
            .and_then(|line| chat::entries(&line))
            .and_then(replay::replay);
        transcript.map_err(|error| Error::new(format!("line {number}: {error}")))
    };
    lines.into_iter().map(transcript).collect()
}

/// A session file whose agent may not have written its last `answer` to it yet.
pub fn read_with_answer(text: &str, answer: &str) -> Result<Transcript, Error> {
    let mut entries = session_entries(objects(text));
    entries.pop_if(|last| matches!(last, Entry::Assistant(text) if text.trim() == answer.trim()));
    entries.push(Entry::Assistant(answer.into()));
    replay::replay(entries)
}

/// Each line with its number, or the whole text if that is one object.
fn objects(text: &str) -> Vec<(usize, serde_json::Result<Value>)> {
    if let Ok(whole) = serde_json::from_str(text) {
        return vec![(1, Ok(whole))];
    }
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| (number, serde_json::from_str(line)))
        .collect()
}

/// A session file's last line may be half written, so a bad one is passed over.
fn session_entries(lines: Vec<(usize, serde_json::Result<Value>)>) -> Vec<Entry> {
    let lines = lines.into_iter().flat_map(|(_, line)| line);
    let entries = |line: Value| match line.get("payload") {
        Some(payload) => codex::entry(payload).into_iter().collect(),
        None => claude_code::entries(&line),
    };
    lines.flat_map(entries).collect()
}

fn field<'a>(object: &'a Value, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

/// The text of content that is a string, or a list of parts.
fn text_of(content: Option<&Value>) -> String {
    match content {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(parts)) => {
            let texts = parts
                .iter()
                .filter_map(|part| part.get("text").or(Some(part))?.as_str());
            texts.collect::<Vec<_>>().join("\n")
        }
        Some(Value::Null) | None => String::new(),
        Some(other) => other.to_string(),
    }
}

/// Arguments are an object, or that object's JSON as a string.
fn arguments(args: Option<&Value>) -> Value {
    let text = text_of(args);
    let parsed = serde_json::from_str(&text).ok().filter(Value::is_object);
    parsed.unwrap_or_else(|| serde_json::json!({ "input": text }))
}
