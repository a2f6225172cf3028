//! Converts a session's body from version 1 to version 2.
//!
//! It works on JSON and not on the kernel's types, so that it stays right when those change again.
//! Version 1 kept only the words of an error or a result, so the words are all there is to go by.

use serde::de::Error;
use serde_json::{Value, json};

const MAX_LEDGER_BYTES: usize = 4 << 20;

/// The lines that the runtime itself put in a result, besides receipts and refusals.
const NOTICES: [&str; 3] = [
    "Error: interrupted, outcome unknown",
    "Error: not run, because the turn was stopped",
    "[You keep making this call with the same result. Do something else, or answer.]",
];

/// How a refusal began for each answer to a question, and that answer's name.
const ANSWERS: [(&str, &str); 3] = [
    ("approval was denied: ", "denied"),
    ("approval timed out: ", "timed_out"),
    ("there is nobody to ask for approval: ", "nobody"),
];

/// Approvals are dropped: they were keyed by the wording of their questions.
pub(crate) fn upgrade(body: &str) -> serde_json::Result<String> {
    let old: Value = serde_json::from_str(body)?;
    let old_ledger = list(&old, "ledger")?;
    let sources = Sources::of(&old);

    let mut transcript = Vec::new();
    for message in list(&old, "transcript")? {
        transcript.push(upgrade_message(message, old_ledger, sources)?);
    }

    let mut ledger = Vec::new();
    let mut ledger_bytes = 0;
    for record in old_ledger {
        let record = upgrade_record(record, sources.tool)?;
        let bytes = record.to_string().len();
        ledger_bytes += bytes;
        ledger.push(json!([record, bytes]));
    }
    let last_seq = old_ledger
        .last()
        .and_then(|last| field(last, "seq").as_u64());

    let mut new = old;
    set(&mut new, "transcript", transcript.into());
    set(&mut new, "ledger", ledger.into());
    set(&mut new, "ledger_bytes", ledger_bytes.into());
    set(&mut new, "max_ledger_bytes", MAX_LEDGER_BYTES.into());
    set(&mut new, "last_seq", last_seq.unwrap_or(0).into());
    set(&mut new, "approvals", json!({}));
    Ok(new.to_string())
}

/// Who is taken to have written a session's messages and results.
#[derive(Clone, Copy)]
struct Sources {
    message: &'static str,
    tool: &'static str,
}

impl Sources {
    /// Version 1 knew only whether a session held any outside text. If it did, that may be any
    /// result, or any message that was not typed at the terminal, such as a webhook's payload.
    fn of(session: &Value) -> Self {
        let is_marked = field(session, "outside_text") != false;
        let is_typed = field(field(session, "sender"), "channel") == "terminal";
        Self {
            message: if is_marked && !is_typed {
                "outside"
            } else {
                "user"
            },
            tool: if is_marked { "outside" } else { "runtime" },
        }
    }
}

fn upgrade_message(old: &Value, ledger: &[Value], sources: Sources) -> serde_json::Result<Value> {
    if let Some(words) = field(old, "user").as_str() {
        return Ok(json!({ "user": [block(words, sources.message)] }));
    }
    let mut new = old.clone();
    if let Some(Value::Array(exchanges)) = new.pointer_mut("/assistant/exchanges") {
        for exchange in exchanges {
            let blocks = result_blocks(text(exchange, "result")?, ledger, sources.tool);
            set(exchange, "result", blocks.into());
        }
    }
    Ok(new)
}

/// Parts the runtime's closing lines from what the tool gave. Joined by line breaks, the blocks
/// are the old text again.
fn result_blocks(result: &str, ledger: &[Value], tool_source: &str) -> Vec<Value> {
    let mut blocks = Vec::new();
    let mut rest = result;
    while let Some((before, last)) = rest.rsplit_once('\n')
        && is_from_runtime(last, ledger)
    {
        blocks.push(block(last, "runtime"));
        rest = before;
    }
    let source = if is_from_runtime(rest, ledger) {
        "runtime"
    } else {
        tool_source
    };
    blocks.push(block(rest, source));
    blocks.reverse();
    blocks
}

/// A file may hold what looks like a receipt or a refusal, so the ledger has to bear those out.
fn is_from_runtime(words: &str, ledger: &[Value]) -> bool {
    if let Some(receipt) = words
        .strip_prefix("[receipt: ")
        .and_then(|rest| rest.strip_suffix(']'))
    {
        return ledger
            .iter()
            .any(|record| field(record, "receipt") == receipt);
    }
    if let Some(error) = words.strip_prefix("Error: ")
        && ledger
            .iter()
            .any(|record| is_blocked(record) && field(record, "error") == error)
    {
        return true;
    }
    NOTICES.contains(&words)
}

/// The old fields `status`, `error` and `digest` become the outcome. The rest stay as they are.
fn upgrade_record(old: &Value, tool_source: &str) -> serde_json::Result<Value> {
    let error = field(old, "error").as_str().unwrap_or_default();
    let has_output = !text(old, "digest")?.is_empty();
    let outcome = match text(old, "status")? {
        "ok" => "succeeded".into(),
        "blocked" => refusal(field(old, "layer"), error),
        _ if has_output => json!({ "failed": error }),
        _ if error == "cancelled" => json!({ "error": "cancelled" }),
        _ if error == "timed out" => json!({ "error": "timed_out" }),
        _ => json!({ "error": { "failed": error } }),
    };
    let journal_error = error
        .strip_prefix("it succeeded, but ")
        .filter(|_| outcome == "succeeded");
    let source = if is_blocked(old) {
        "runtime"
    } else {
        tool_source
    };

    let mut new = old.clone();
    if let Value::Object(fields) = &mut new {
        fields.retain(|name, _| !matches!(name.as_str(), "status" | "error" | "digest"));
    }
    set(&mut new, "id", field(old, "seq").to_string().into());
    set(&mut new, "outcome", outcome);
    set(&mut new, "facts", json!({}));
    set(&mut new, "images", json!([]));
    set(&mut new, "source", source.into());
    set(&mut new, "journal_error", journal_error.into());
    Ok(new)
}

/// The outcome that reads as `error` did.
fn refusal(layer: &Value, error: &str) -> Value {
    let prefix = format!("LAYER {layer} BLOCK: ");
    let message = error.strip_prefix(&prefix).unwrap_or(error);
    for (opening, answer) in ANSWERS {
        if let Some(questions) = message.strip_prefix(opening) {
            let reasons = [reason(layer, false, questions)];
            return json!({ "unapproved": { "answer": answer, "reasons": reasons } });
        }
    }
    json!({ "blocked": reason(layer, true, message) })
}

/// Rules had no ids, so this is the reason that a layer which answers in plain text gets.
fn reason(layer: &Value, blocks: bool, message: &str) -> Value {
    json!({
        "layer": layer,
        "blocks": blocks,
        "rule": "custom",
        "subject": message,
        "setting": null,
        "message": message,
    })
}

fn block(text: &str, source: &str) -> Value {
    json!({ "content": { "text": text }, "source": source })
}

fn is_blocked(record: &Value) -> bool {
    field(record, "status") == "blocked"
}

fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or(&Value::Null)
}

fn text<'a>(object: &'a Value, name: &'static str) -> serde_json::Result<&'a str> {
    field(object, name)
        .as_str()
        .ok_or_else(|| Error::missing_field(name))
}

fn list<'a>(object: &'a Value, name: &'static str) -> serde_json::Result<&'a [Value]> {
    match field(object, name) {
        Value::Array(items) => Ok(items),
        _ => Err(Error::missing_field(name)),
    }
}

fn set(object: &mut Value, name: &str, value: Value) {
    if let Value::Object(fields) = object {
        fields.insert(name.into(), value);
    }
}
