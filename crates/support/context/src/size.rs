//! About how much room things take in a prompt, in bytes.

use serde_json::Value;
use tollgate_kernel::{Block, Content, Message, Prompt, Reply, Spec};

/// An estimate that errs towards too many tokens, so that a prompt fits.
pub(crate) const BYTES_PER_TOKEN: usize = 3;
/// What a role, an id and the syntax around them take.
const FRAMING: usize = 64;
/// Providers scale a picture down to about this many tokens, whatever its file's size.
const IMAGE_TOKENS: usize = 1600;

pub(crate) fn of_tools(tools: &[Spec]) -> usize {
    tools
        .iter()
        .map(|spec| spec.description.len() + of_json(&spec.schema))
        .sum()
}

pub(crate) fn of_messages(messages: &[Message]) -> usize {
    messages.iter().map(of_message).sum()
}

pub(crate) fn of_message(message: &Message) -> usize {
    FRAMING + of_content(message)
}

pub(crate) fn of_blocks(blocks: &[Block]) -> usize {
    blocks.iter().map(of_block).sum()
}

pub(crate) fn of_block(block: &Block) -> usize {
    match &block.content {
        Content::Text(text) => text.len(),
        Content::Image(_) => IMAGE_TOKENS * BYTES_PER_TOKEN,
    }
}

/// Fills in the tokens of a reply whose server did not count them.
pub(crate) fn estimate_tokens(prompt: &Prompt<'_>, reply: &mut Reply) {
    if reply.tokens.is_none() {
        let input = prompt.system.len() + of_tools(prompt.tools) + of_messages(prompt.messages);
        reply.input_tokens = (input / BYTES_PER_TOKEN) as u64;
        reply.tokens = Some(((input + reply.text.len()) / BYTES_PER_TOKEN) as u64);
    }
}

/// What a reply counts against a limit on tokens. A read from the cache is billed at a tenth.
pub fn cost(reply: &Reply) -> u64 {
    let tokens = reply.tokens.unwrap_or(0);
    let cached = reply.cached_tokens.min(tokens);
    tokens - cached + cached / 10
}

fn of_content(message: &Message) -> usize {
    match message {
        Message::User(blocks) => of_blocks(blocks),
        Message::Notice(text) => text.len(),
        Message::Assistant {
            text,
            exchanges,
            reasoning,
        } => {
            let calls = exchanges.iter().map(|exchange| {
                FRAMING + of_json(&exchange.call.args) + of_blocks(&exchange.result)
            });
            let reasoning = reasoning
                .as_ref()
                .map_or(0, |reasoning| of_json(&reasoning.data));
            text.len() + reasoning + calls.sum::<usize>()
        }
    }
}

fn of_json(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(of_json).sum(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| key.len() + of_json(field))
            .sum(),
        _ => 8,
    }
}
