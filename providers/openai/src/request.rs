//! Writes a request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Map, Value, json};
use tollgate_kernel::{Image, Spec};
use tollgate_wire::{Conversation, Dialect, Endpoint, Part, Parts, ToolCall, Turn};

use crate::cache;
use crate::reply::Completion;

/// The Chat Completions API, with what this server has turned out to accept.
#[derive(Default)]
pub(crate) struct ChatCompletions {
    /// OpenAI wants `max_completion_tokens`. Others know only `max_tokens`, and may ignore the
    /// newer name in silence.
    newer_limit: AtomicBool,
    no_usage: AtomicBool,
    no_breakpoints: AtomicBool,
    /// Some OpenAI models take tools on this API only with their reasoning off.
    no_reasoning: AtomicBool,
}

impl ChatCompletions {
    pub(crate) fn new(endpoint: &Endpoint) -> Self {
        Self {
            newer_limit: endpoint.base_url.contains("//api.openai.com").into(),
            ..Self::default()
        }
    }
}

impl Dialect for ChatCompletions {
    type Draft = Completion;
    const PATH: &'static str = "/chat/completions";
    const ALWAYS_V1: bool = false;

    fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
        bearer(key)
    }

    fn request(&self, endpoint: &Endpoint, conversation: &Conversation<'_>) -> Value {
        let mut request = Map::new();
        let mut set = |name: &str, value| request.insert(name.into(), value);
        set("model", json!(endpoint.model));
        let mut messages = messages(conversation);
        if cache::needs_breakpoints(&endpoint.model) && !self.no_breakpoints.load(Relaxed) {
            cache::add_breakpoints(&mut messages);
        }
        set("messages", messages.into());
        if !conversation.tools.is_empty() {
            set("tools", conversation.tools.iter().map(tool).collect());
        }
        set("stream", json!(true));
        if !self.no_usage.load(Relaxed) {
            set("stream_options", json!({ "include_usage": true }));
        }
        if self.no_reasoning.load(Relaxed) {
            set("reasoning_effort", json!("none"));
        }
        if let Some(limit) = endpoint.max_output_tokens {
            if self.newer_limit.load(Relaxed) {
                set("max_completion_tokens", limit.into());
            } else {
                set("max_tokens", limit.into());
            }
        }
        request.into()
    }

    fn binds_reasoning(&self, endpoint: &Endpoint) -> bool {
        endpoint.model.contains("claude")
    }

    fn adapt(&self, request: &Value, complaint: &str) -> bool {
        let sent = |field| request.get(field).is_some();
        let workaround = if complaint.contains("max_completion_tokens") && sent("max_tokens") {
            &self.newer_limit
        } else if complaint.contains("stream_options") && sent("stream_options") {
            &self.no_usage
        } else if complaint.contains("reasoning_effort") && !sent("reasoning_effort") {
            &self.no_reasoning
        } else if complaint.contains("cache_control") && !self.no_breakpoints.load(Relaxed) {
            &self.no_breakpoints
        } else {
            return false;
        };
        workaround.store(true, Relaxed);
        true
    }
}

pub(crate) fn bearer(key: Option<&str>) -> Vec<(&'static str, String)> {
    Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}

fn tool(spec: &Spec) -> Value {
    let function = json!({
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.schema,
    });
    json!({ "type": "function", "function": function })
}

fn messages(conversation: &Conversation<'_>) -> Vec<Value> {
    let mut messages = Vec::new();
    if !conversation.system.is_empty() {
        messages.push(json!({ "role": "system", "content": conversation.system }));
    }
    for turn in &conversation.turns {
        match turn {
            Turn::User(parts) => messages.push(user_message(parts)),
            Turn::Assistant {
                text,
                calls,
                reasoning,
            } => {
                messages.push(assistant_message(
                    text,
                    calls,
                    reasoning.map(|kept| kept.data).unwrap_or_default(),
                ));
                messages.extend(calls.iter().map(tool_message));
                messages.extend(images_of_results(calls));
            }
        }
    }
    messages
}

/// Text alone goes as a string, since not every server takes a list of parts.
fn user_message(parts: &Parts<'_>) -> Value {
    if !parts.has_images() {
        return json!({ "role": "user", "content": parts.text() });
    }
    let content = parts.iter().filter_map(|part| match part {
        Part::Text(text) if text.trim().is_empty() => None,
        Part::Text(text) => Some(text_part(text)),
        Part::Image(image) => Some(image_part(image)),
    });
    json!({ "role": "user", "content": content.collect::<Value>() })
}

/// `kept` holds the reasoning and the signatures that the server wants back.
fn assistant_message(text: &str, calls: &[ToolCall<'_>], kept: &Value) -> Value {
    let mut message = fields_of(&kept["message"]);
    message.insert("role".into(), json!("assistant"));
    message.insert("content".into(), json!(text));
    let mut tool_calls = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let signatures = kept["calls"].get(position).unwrap_or_default();
        tool_calls.push(tool_call(call, signatures));
    }
    if !tool_calls.is_empty() {
        message.insert("tool_calls".into(), tool_calls.into());
    }
    message.into()
}

fn tool_call(call: &ToolCall<'_>, signatures: &Value) -> Value {
    let function = json!({ "name": call.tool, "arguments": call.args.to_string() });
    let mut fields = fields_of(signatures);
    fields.insert("id".into(), json!(call.id));
    fields.insert("type".into(), json!("function"));
    fields.insert("function".into(), function);
    fields.into()
}

fn tool_message(call: &ToolCall<'_>) -> Value {
    json!({ "role": "tool", "tool_call_id": call.id, "content": call.result.text() })
}

/// The API takes images only in the user's role, and nothing may come between a reply's results. So
/// their images follow in one message, each labelled as a tool's output.
fn images_of_results(calls: &[ToolCall<'_>]) -> Option<Value> {
    let mut content = Vec::new();
    for ToolCall {
        id, tool, result, ..
    } in calls
    {
        for image in result.images() {
            let label = format!("[an image from the result of {tool} ({id}), not from the user]");
            content.push(text_part(&label));
            content.push(image_part(image));
        }
    }
    (!content.is_empty()).then(|| json!({ "role": "user", "content": content }))
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image_part(image: &Image) -> Value {
    json!({ "type": "image_url", "image_url": { "url": data_url(image) } })
}

fn fields_of(object: &Value) -> Map<String, Value> {
    object.as_object().cloned().unwrap_or_default()
}
