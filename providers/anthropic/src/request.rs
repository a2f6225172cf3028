//! Writes a request.

use serde_json::{Value, json};
use tollgate_kernel::Spec;
use tollgate_wire::{Conversation, Dialect, Endpoint, Step, Turn};

use crate::reply::Blocks;

/// The API demands a limit. This one leaves room for thinking and for a long file.
const OUTPUT_TOKENS: u32 = 16_384;

pub(crate) struct Messages;

impl Dialect for Messages {
    type Draft = Blocks;
    const PATH: &'static str = "/messages";
    const ALWAYS_V1: bool = true;

    fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.into()));
        key.into_iter()
            .chain([("anthropic-version", "2023-06-01".into())])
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
        let mut system = Vec::from_iter(text_block(system));
        let mut messages: Vec<_> = turns
            .iter()
            .flat_map(messages)
            .filter(|(_, blocks)| !blocks.is_empty())
            .collect();
        // The first mark covers the tools too. The last writes the cache, and the one before it,
        // which the previous request wrote, reads it however many blocks lie between.
        let recent = messages
            .iter_mut()
            .rev()
            .filter(|(role, _)| *role == "user")
            .take(2)
            .map(|(_, blocks)| blocks);
        for block in recent
            .chain([&mut system])
            .filter_map(|blocks| blocks.last_mut()?.as_object_mut())
        {
            block.insert("cache_control".into(), json!({ "type": "ephemeral" }));
        }
        let messages = messages
            .into_iter()
            .map(|(role, blocks)| json!({ "role": role, "content": blocks }));
        let fields = [
            ("model", json!(endpoint.model)),
            (
                "max_tokens",
                json!(endpoint.max_output_tokens.unwrap_or(OUTPUT_TOKENS)),
            ),
            ("stream", json!(true)),
            ("system", system.into()),
            ("tools", tools.iter().map(tool).collect()),
            ("messages", messages.collect()),
        ];
        fields
            .into_iter()
            .filter(|(_, value)| !value.as_array().is_some_and(Vec::is_empty))
            .collect()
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
    json!({ "name": name, "description": description, "input_schema": schema })
}

fn messages(turn: &Turn<'_>) -> Vec<(&'static str, Vec<Value>)> {
    match turn {
        Turn::User(text) => vec![("user", Vec::from_iter(text_block(text)))],
        Turn::Assistant {
            text,
            steps,
            reasoning,
        } => {
            vec![
                ("assistant", reply(text, steps, *reasoning)),
                ("user", steps.iter().map(tool_result).collect()),
            ]
        }
    }
}

/// A reply's blocks, with its thinking in the places that `layout` gives. See [`Blocks`].
fn reply(mut text: &str, steps: &[Step<'_>], layout: Option<&Value>) -> Vec<Value> {
    let (mut blocks, mut calls) = (Vec::new(), steps.iter().map(tool_use));
    for entry in layout.and_then(Value::as_array).into_iter().flatten() {
        blocks.extend(match entry {
            Value::Null => calls.next(),
            Value::Number(length) => {
                let length = length.as_u64().and_then(|length| length.try_into().ok());
                let (head, rest) = length
                    .and_then(|length| text.split_at_checked(length))
                    .unwrap_or((text, ""));
                text = rest;
                text_block(head)
            }
            thinking => Some(thinking.clone()),
        });
    }
    blocks
        .into_iter()
        .chain(text_block(text))
        .chain(calls)
        .collect()
}

/// The API rejects a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn tool_use(step: &Step<'_>) -> Value {
    json!({ "type": "tool_use", "id": plain_id(step.id), "name": step.tool, "input": step.args })
}

fn tool_result(step: &Step<'_>) -> Value {
    json!({ "type": "tool_result", "tool_use_id": plain_id(step.id), "content": step.result, "is_error": !step.ok })
}

/// A session may have begun on a server whose ids, such as `functions.read:0`, this API rejects.
fn plain_id(id: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    id.bytes()
        .map(|byte| {
            if plain(byte) {
                char::from(byte).into()
            } else {
                format!("-{byte:02x}")
            }
        })
        .collect()
}
