//! The payload of a line of one of Codex's rollout files.

use serde_json::Value;

use crate::{Entry, arguments, field, text_of};

pub(crate) fn entry(payload: &Value) -> Option<Entry> {
    let id = field(payload, "call_id").into();
    let call = |id, tool: &str, args| Entry::Call {
        id,
        tool: tool.into(),
        args: arguments(payload.get(args)),
    };
    Some(match field(payload, "type") {
        "message" => message(field(payload, "role"), text_of(payload.get("content"))),
        "function_call" => call(id, field(payload, "name"), "arguments"),
        "custom_tool_call" => call(id, field(payload, "name"), "input"),
        "local_shell_call" => call(id, "shell", "action"),
        "function_call_output" | "custom_tool_call_output" => Entry::Result {
            id,
            text: text_of(payload.get("output")),
            is_error: false,
        },
        _ => return None,
    })
}

/// Codex sends its own notes in the user's role.
fn message(role: &str, text: String) -> Entry {
    let is_note = [
        "<environment_context>",
        "<user_instructions>",
        "# AGENTS.md",
    ]
    .iter()
    .any(|start| text.starts_with(start));
    match role {
        "assistant" => Entry::Assistant(text),
        "user" if !is_note => Entry::User(text),
        _ => Entry::Context(text),
    }
}
