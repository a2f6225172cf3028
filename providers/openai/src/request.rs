//! Writes a request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};
use tollgate_kernel::Spec;
use tollgate_wire::{Conversation, Dialect, Endpoint, Step, Turn};

use crate::reply::Completion;

/// What has been learnt of the server's tastes.
#[derive(Default)]
pub(crate) struct ChatCompletions {
    /// OpenAI wants `max_completion_tokens`. Others know only `max_tokens`, and may ignore the
    /// newer name in silence.
    newer_limit: AtomicBool,
    no_usage: AtomicBool,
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
        key.map(|key| ("authorization", format!("Bearer {key}")))
            .into_iter()
            .collect()
    }

    fn request(
        &self,
        endpoint: &Endpoint,
        Conversation {
            system,
            tools,
            turns,
            ..
        }: &Conversation<'_>,
    ) -> Value {
        let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
        let limit = if self.newer_limit.load(Relaxed) {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        let fields = [
            ("model", Some(json!(endpoint.model))),
            (
                "messages",
                Some(
                    system
                        .into_iter()
                        .chain(turns.iter().flat_map(messages))
                        .collect(),
                ),
            ),
            (
                "tools",
                (!tools.is_empty()).then(|| tools.iter().map(tool).collect()),
            ),
            ("stream", Some(json!(true))),
            (
                "stream_options",
                (!self.no_usage.load(Relaxed)).then(|| json!({ "include_usage": true })),
            ),
            (
                "reasoning_effort",
                self.no_reasoning.load(Relaxed).then(|| json!("none")),
            ),
            (limit, endpoint.max_output_tokens.map(Value::from)),
        ];
        fields
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }

    fn adapt(&self, request: &Value, complaint: &str) -> bool {
        let sent = |field| request.get(field).is_some();
        let remedies = [
            (
                "max_completion_tokens",
                sent("max_tokens"),
                &self.newer_limit,
            ),
            ("stream_options", sent("stream_options"), &self.no_usage),
            (
                "reasoning_effort",
                !sent("reasoning_effort"),
                &self.no_reasoning,
            ),
        ];
        let remedy = remedies
            .into_iter()
            .find(|&(word, untried, _)| untried && complaint.contains(word));
        remedy
            .map(|(.., switch)| switch.store(true, Relaxed))
            .is_some()
    }
}

fn tool(
    Spec {
        name,
        description,
        schema,
        ..
    }: &Spec,
) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema } })
}

fn messages(turn: &Turn<'_>) -> Vec<Value> {
    let (text, steps, kept) = match turn {
        Turn::User(text) => return vec![json!({ "role": "user", "content": text })],
        Turn::Assistant {
            text,
            steps,
            reasoning,
        } => (text, steps, reasoning.unwrap_or(&Value::Null)),
    };
    let calls = steps
        .iter()
        .enumerate()
        .map(|(position, Step { id, tool, args, .. })| {
            let function = json!({ "name": tool, "arguments": args.to_string() });
            let signatures = kept["calls"].get(position).unwrap_or_default();
            with(
                signatures,
                [
                    ("id", json!(id)),
                    ("type", json!("function")),
                    ("function", function),
                ],
            )
        });
    let calls = (!steps.is_empty()).then(|| ("tool_calls", calls.collect()));
    let reply = with(
        &kept["message"],
        [("role", json!("assistant")), ("content", json!(text))]
            .into_iter()
            .chain(calls),
    );
    let results = steps
        .iter()
        .map(|step| json!({ "role": "tool", "tool_call_id": step.id, "content": step.result }));
    std::iter::once(reply).chain(results).collect()
}

/// An object of the fields that were kept for the server, and these.
fn with(kept: &Value, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let mut object = kept.as_object().cloned().unwrap_or_default();
    object.extend(fields.into_iter().map(|(name, value)| (name.into(), value)));
    object.into()
}
