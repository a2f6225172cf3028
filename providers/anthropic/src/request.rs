//! Writes a request.

use std::sync::OnceLock;

use serde_json::{Value, json};
use tollgate_kernel::{Image, Spec};
use tollgate_wire::{Conversation, Dialect, Endpoint, Part, Parts, ToolCall, Turn, take_text};

use crate::reply::Blocks;

/// The API demands a limit, and thinking counts against it. Current Claude models allow at least
/// this.
const CLAUDE_OUTPUT_TOKENS: u32 = 64_000;
/// Other servers may take the limit out of a much smaller window.
const OUTPUT_TOKENS: u32 = 16_384;
/// The API allows four cache breakpoints, and the system prompt has one.
const MESSAGE_BREAKPOINTS: usize = 3;

#[derive(Default)]
pub(crate) struct Messages {
    /// The model's own output limit, once the server has refused a larger one.
    output_limit: OnceLock<u32>,
}

impl Messages {
    fn max_tokens(&self, endpoint: &Endpoint) -> u32 {
        let usual = if endpoint.model.contains("claude") {
            CLAUDE_OUTPUT_TOKENS
        } else {
            OUTPUT_TOKENS
        };
        let learnt = self.output_limit.get().copied();
        learnt.or(endpoint.max_output_tokens).unwrap_or(usual)
    }
}

impl Dialect for Messages {
    type Draft = Blocks;
    const PATH: &'static str = "/messages";
    const ALWAYS_V1: bool = true;

    fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = Vec::new();
        if let Some(key) = key {
            headers.push(("x-api-key", key.into()));
        }
        headers.push(("anthropic-version", "2023-06-01".into()));
        headers
    }

    fn request(&self, endpoint: &Endpoint, conversation: &Conversation<'_>) -> Value {
        let mut system = Vec::from_iter(text_block(&conversation.system));
        let mut messages: Vec<Message> = conversation.turns.iter().flat_map(messages).collect();
        messages.retain(|message| !message.blocks.is_empty());
        mark_for_caching(&mut system, &mut messages);

        let fields = [
            ("model", json!(endpoint.model)),
            ("max_tokens", json!(self.max_tokens(endpoint))),
            ("stream", json!(true)),
            ("system", system.into()),
            ("tools", conversation.tools.iter().map(tool).collect()),
            (
                "messages",
                messages.into_iter().map(Message::into_json).collect(),
            ),
        ];
        fields
            .into_iter()
            .filter(|(_, value)| !value.as_array().is_some_and(Vec::is_empty))
            .collect()
    }

    fn binds_reasoning(&self, _: &Endpoint) -> bool {
        true
    }

    fn adapt(&self, _: &Value, complaint: &str) -> bool {
        stated_limit(complaint).is_some_and(|limit| self.output_limit.set(limit).is_ok())
    }
}

/// Reads `max_tokens: 64000 > 32000, which is the maximum allowed …`.
fn stated_limit(complaint: &str) -> Option<u32> {
    let (_, numbers) = complaint.split_once("max_tokens: ")?;
    let (_, rest) = numbers.split_once(" > ")?;
    rest.split([',', ' ']).next()?.parse().ok()
}

struct Message {
    role: &'static str,
    blocks: Vec<Value>,
}

impl Message {
    fn new(role: &'static str, blocks: Vec<Value>) -> Self {
        Self { role, blocks }
    }

    fn into_json(self) -> Value {
        json!({ "role": self.role, "content": self.blocks })
    }
}

/// The system prompt's mark covers the tools too. The last mark writes the cache, and an earlier
/// one, which the previous request wrote, reads it however many blocks lie between. That is the
/// third from the end if the user spoke after the last results.
fn mark_for_caching(system: &mut [Value], messages: &mut [Message]) {
    let mark = |blocks: &mut [Value]| {
        if let Some(Value::Object(last)) = blocks.last_mut() {
            last.insert("cache_control".into(), json!({ "type": "ephemeral" }));
        }
    };
    mark(system);
    let from_user = messages.iter_mut().filter(|message| message.role == "user");
    for message in from_user.rev().take(MESSAGE_BREAKPOINTS) {
        mark(&mut message.blocks);
    }
}

fn tool(spec: &Spec) -> Value {
    json!({ "name": spec.name, "description": spec.description, "input_schema": spec.schema })
}

fn messages(turn: &Turn<'_>) -> Vec<Message> {
    match turn {
        Turn::User(parts) => vec![Message::new("user", content_blocks(parts))],
        Turn::Assistant {
            text,
            calls,
            reasoning,
        } => vec![
            Message::new(
                "assistant",
                reply(text, calls, reasoning.map(|kept| kept.data)),
            ),
            Message::new("user", calls.iter().map(tool_result).collect()),
        ],
    }
}

/// A reply's blocks, with its thinking in the places that `layout` gives. See [`Blocks`].
fn reply(mut text: &str, calls: &[ToolCall<'_>], layout: Option<&Value>) -> Vec<Value> {
    let mut blocks = Vec::new();
    let mut calls = calls.iter().map(tool_use);
    for entry in layout.and_then(Value::as_array).into_iter().flatten() {
        match entry {
            Value::Null => blocks.extend(calls.next()),
            Value::Number(_) => blocks.extend(text_block(take_text(&mut text, entry))),
            thinking => blocks.push(thinking.clone()),
        }
    }
    blocks.extend(text_block(text));
    blocks.extend(calls);
    blocks
}

fn content_blocks(parts: &Parts<'_>) -> Vec<Value> {
    let blocks = parts.iter().filter_map(|part| match part {
        Part::Text(text) => text_block(text),
        Part::Image(image) => Some(image_block(image)),
    });
    blocks.collect()
}

/// The API rejects a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn image_block(image: &Image) -> Value {
    let source = json!({ "type": "base64", "media_type": image.media_type, "data": image.data });
    json!({ "type": "image", "source": source })
}

fn tool_use(call: &ToolCall<'_>) -> Value {
    json!({ "type": "tool_use", "id": escape_id(call.id), "name": call.tool, "input": call.args })
}

fn tool_result(call: &ToolCall<'_>) -> Value {
    let content: Value = if call.result.has_images() {
        content_blocks(&call.result).into()
    } else {
        call.result.text().into()
    };
    json!({
        "type": "tool_result",
        "tool_use_id": escape_id(call.id),
        "content": content,
        "is_error": !call.ok,
    })
}

/// A session may have begun on a server whose ids, such as `functions.read:0`, this API rejects.
fn escape_id(id: &str) -> String {
    let mut escaped = String::new();
    for byte in id.bytes() {
        if byte.is_ascii_alphanumeric() || b"_-".contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped += &format!("-{byte:02x}");
        }
    }
    escaped
}
