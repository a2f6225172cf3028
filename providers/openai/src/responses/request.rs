//! Writes a request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Map, Value, json};
use tollgate_kernel::Spec;
use tollgate_wire::{
    Conversation, Dialect, Endpoint, Part, Parts, ToolCall, Turn, take_text, text_at,
};

use super::reply::Items;
use crate::request::{bearer, data_url};

/// The API rejects a lower limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

#[derive(Default)]
pub(crate) struct Responses {
    /// A model that does not reason may refuse to be asked for its reasoning.
    no_reasoning: AtomicBool,
}

impl Dialect for Responses {
    type Draft = Items;
    const PATH: &'static str = "/responses";
    const ALWAYS_V1: bool = false;

    fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
        bearer(key)
    }

    fn request(&self, endpoint: &Endpoint, conversation: &Conversation<'_>) -> Value {
        let mut request = Map::new();
        let mut set = |name: &str, value| request.insert(name.into(), value);
        set("model", json!(endpoint.model));
        set("stream", json!(true));
        set("store", json!(false));
        set("input", conversation.turns.iter().flat_map(items).collect());
        if !conversation.system.is_empty() {
            set("instructions", json!(conversation.system));
        }
        if !conversation.tools.is_empty() {
            set("tools", conversation.tools.iter().map(tool).collect());
        }
        if !self.no_reasoning.load(Relaxed) {
            set("include", json!(["reasoning.encrypted_content"]));
        }
        if let Some(limit) = endpoint.max_output_tokens {
            set("max_output_tokens", limit.max(MIN_OUTPUT_TOKENS).into());
        }
        request.into()
    }

    fn adapt(&self, request: &Value, complaint: &str) -> bool {
        let complaint = complaint.to_lowercase();
        let is_refused = request.get("include").is_some()
            && (complaint.contains("encrypted") || complaint.contains("'include"));
        self.no_reasoning.fetch_or(is_refused, Relaxed);
        is_refused
    }
}

/// Unless it is told not to, this API makes a schema strict, and so every argument required.
fn tool(spec: &Spec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.schema,
        "strict": false,
    })
}

fn items(turn: &Turn<'_>) -> Vec<Value> {
    match turn {
        Turn::User(parts) => {
            vec![json!({ "type": "message", "role": "user", "content": content(parts) })]
        }
        Turn::Assistant {
            text,
            calls,
            reasoning,
        } => {
            let layout = reasoning.map(|kept| kept.data).unwrap_or_default();
            let mut items = reply(text, calls, layout);
            items.extend(calls.iter().map(call_output));
            items
        }
    }
}

/// A reply's items, in the order that `layout` gives.
fn reply(mut text: &str, calls: &[ToolCall<'_>], layout: &Value) -> Vec<Value> {
    let layout = layout.as_array().map(Vec::as_slice).unwrap_or_default();
    let last_message = layout.iter().rposition(|entry| entry["type"] == "message");
    let mut calls = calls.iter();
    let mut items = Vec::new();
    for (position, entry) in layout.iter().enumerate() {
        let item = match text_at(entry, "/type") {
            // Redaction may have changed the text's length.
            "message" if Some(position) == last_message => {
                message(std::mem::take(&mut text), entry)
            }
            "message" => message(take_text(&mut text, &entry["length"]), entry),
            "function_call" => calls.next().map(|call| function_call(call, entry)),
            _ => Some(entry.clone()),
        };
        items.extend(item);
    }
    items.extend(message(text, &Value::Null));
    items.extend(calls.map(|call| function_call(call, &Value::Null)));
    // The API rejects reasoning that nothing follows.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items
}

fn message(text: &str, entry: &Value) -> Option<Value> {
    let text = text.trim();
    let part = json!({ "type": "output_text", "text": text, "annotations": [] });
    let item = json!({
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    });
    (!text.is_empty()).then(|| with_kept_fields(item, entry))
}

fn function_call(call: &ToolCall<'_>, entry: &Value) -> Value {
    let item = json!({
        "type": "function_call",
        "call_id": call.id,
        "name": call.tool,
        "arguments": call.args.to_string(),
    });
    with_kept_fields(item, entry)
}

fn with_kept_fields(mut item: Value, entry: &Value) -> Value {
    for name in ["id", "phase"] {
        if let (Some(fields), Some(kept)) = (item.as_object_mut(), entry[name].as_str()) {
            fields.insert(name.into(), kept.into());
        }
    }
    item
}

fn call_output(call: &ToolCall<'_>) -> Value {
    json!({ "type": "function_call_output", "call_id": call.id, "output": content(&call.result) })
}

/// Text alone goes as a string, since not every server takes a list of parts.
fn content(parts: &Parts<'_>) -> Value {
    if !parts.has_images() {
        return parts.text().into();
    }
    let content = parts.iter().filter_map(|part| match part {
        Part::Text(text) if text.trim().is_empty() => None,
        Part::Text(text) => Some(json!({ "type": "input_text", "text": text })),
        Part::Image(image) => {
            Some(json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" }))
        }
    });
    content.collect()
}
