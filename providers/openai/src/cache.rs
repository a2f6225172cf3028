//! Cache breakpoints for Claude behind OpenRouter, which caches nothing without them.

use serde_json::{Map, Value, json};

/// Claude allows four, and the system prompt has one.
const MESSAGE_BREAKPOINTS: usize = 3;

/// Whether this is OpenRouter's name for one of Anthropic's models. `~` marks an alias.
pub(crate) fn needs_breakpoints(model: &str) -> bool {
    model.trim_start_matches('~').starts_with("anthropic/")
}

/// Marks the system prompt, and the ends of this request and of those just before it.
pub(crate) fn add_breakpoints(messages: &mut [Value]) {
    let mut left = MESSAGE_BREAKPOINTS;
    let mut ends_a_request = true;
    for message in messages.iter_mut().rev() {
        if message["role"] == "assistant" {
            ends_a_request = true;
            continue;
        }
        let is_system = message["role"] == "system";
        let Some(part) = last_text_part(message) else {
            continue;
        };
        if is_system || (ends_a_request && left > 0) {
            part.insert("cache_control".into(), json!({ "type": "ephemeral" }));
            left = left.saturating_sub(1);
            ends_a_request = false;
        }
    }
}

/// Only a part can carry a breakpoint. Text becomes one whether it is marked or not, so that a
/// message keeps its form from one request to the next.
fn last_text_part(message: &mut Value) -> Option<&mut Map<String, Value>> {
    let content = message.get_mut("content")?;
    if content.as_str().is_some_and(|text| !text.trim().is_empty()) {
        *content = json!([{ "type": "text", "text": content.take() }]);
    }
    let mut parts = content.as_array_mut()?.iter_mut();
    parts.rfind(|part| part["type"] == "text")?.as_object_mut()
}
