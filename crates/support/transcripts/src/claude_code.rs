//! A line of one of Claude Code's session files.

use serde_json::Value;

use crate::{Entry, arguments, field, text_of};

pub(crate) fn entries(line: &Value) -> Vec<Entry> {
    let is_set = |flag: &str| line.get(flag) == Some(&Value::Bool(true));
    // A subagent's work reaches the model as the result of its call, and a summary proves nothing.
    // Lines of other types copy whole requests.
    let is_left_out = is_set("isSidechain")
        || is_set("isCompactSummary")
        || !matches!(field(line, "type"), "user" | "assistant");
    let Some(content) = line.pointer("/message/content").filter(|_| !is_left_out) else {
        return Vec::new();
    };
    let said = |text: String| match field(line, "type") {
        "assistant" => Entry::Assistant(text),
        _ if is_set("isMeta") || text.starts_with("<system-reminder>") => Entry::Context(text),
        _ => Entry::User(text),
    };
    let Some(parts) = content.as_array() else {
        let text = text_of(Some(content));
        // Our own reply quotes the false claim, and must not become a source for it.
        let is_from_hook = text.starts_with("Stop hook feedback:");
        return Vec::from_iter((!is_from_hook).then(|| said(text)));
    };
    let entry = |part: &Value| match field(part, "type") {
        "text" => Some(said(field(part, "text").into())),
        "tool_use" => Some(Entry::Call {
            id: field(part, "id").into(),
            tool: field(part, "name").into(),
            args: arguments(part.get("input")),
        }),
        "tool_result" => Some(Entry::Result {
            id: field(part, "tool_use_id").into(),
            text: text_of(part.get("content")),
            is_error: part.get("is_error") == Some(&Value::Bool(true)),
        }),
        _ => None,
    };
    parts.iter().filter_map(entry).collect()
}
