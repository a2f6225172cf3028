//! Reads a reply.

use serde_json::{Map, Value};
use tollgate_kernel::Reply;
use tollgate_wire::{Budget, Draft, Ending, OverLimit, text_at};

const COUNTS: [&str; 4] = [
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
];

/// A reply's content.
///
/// Thinking must go back unchanged and in its place, so a reply that has any keeps its layout: a
/// list with each thinking block as it came, the length of each text, and a null for each call.
#[derive(Default)]
pub(crate) struct Blocks {
    reply: Reply,
    blocks: Vec<(Option<u64>, Block)>,
    counts: [u64; COUNTS.len()],
    ending: Option<Ending>,
    refusal: String,
    budget: Budget,
}

enum Block {
    /// Its length in bytes.
    Text(usize),
    Call(ToolUse),
    Thinking(Map<String, Value>),
    Unknown,
}

struct ToolUse {
    id: String,
    name: String,
    /// The arguments that the block started with.
    input: String,
    /// Those that were streamed after it.
    streamed: String,
}

impl ToolUse {
    fn read(block: &Value) -> Self {
        let input = &block["input"];
        Self {
            id: text_at(block, "/id").into(),
            name: text_at(block, "/name").into(),
            input: input
                .as_str()
                .map_or_else(|| input.to_string(), String::from),
            streamed: String::new(),
        }
    }

    /// The `input` of a call that was cut off looks whole, but lacks what had not been written.
    fn arguments(&self, cut_off: bool) -> &str {
        if self.streamed.is_empty() && !cut_off {
            &self.input
        } else {
            &self.streamed
        }
    }
}

impl Blocks {
    fn start(&mut self, index: Option<u64>, block: &Value) -> Result<(), OverLimit> {
        let block = match text_at(block, "/type") {
            "text" => {
                self.reply.text += text_at(block, "/text");
                Block::Text(text_at(block, "/text").len())
            }
            "tool_use" => Block::Call(ToolUse::read(block)),
            "thinking" | "redacted_thinking" => {
                self.budget.spend(block.to_string())?;
                Block::Thinking(block.as_object().cloned().unwrap_or_default())
            }
            _ => Block::Unknown,
        };
        self.blocks.push((index, block));
        Ok(())
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value) {
        let text = text_at(delta, "/text");
        self.reply.text += text;
        let mut blocks = self.blocks.iter_mut();
        match blocks.rfind(|(place, _)| index.is_none() || *place == index) {
            Some((_, Block::Text(length))) => *length += text.len(),
            Some((_, Block::Call(call))) => call.streamed += text_at(delta, "/partial_json"),
            Some((_, Block::Thinking(fields))) => {
                for name in ["thinking", "signature"] {
                    let Some(more) = delta[name].as_str() else {
                        continue;
                    };
                    match fields.entry(name).or_insert(Value::Null) {
                        Value::String(text) => *text += more,
                        unset => *unset = more.into(),
                    }
                }
            }
            _ => {}
        }
    }

    /// Each count is a running total.
    fn count(&mut self, usage: &Value) {
        for (count, name) in self.counts.iter_mut().zip(COUNTS) {
            *count = usage[name].as_u64().unwrap_or(*count);
        }
    }

    fn stop(&mut self, message: &Value) {
        let details = ["/stop_details/explanation", "/stop_details/category"];
        let mut words = details.iter().map(|place| text_at(message, place));
        if let Some(words) = words.find(|words| !words.is_empty()) {
            self.refusal = words.into();
        }
        self.ending = match text_at(message, "/stop_reason") {
            "" => self.ending,
            "max_tokens" => Some(Ending::CutOff),
            "model_context_window_exceeded" => Some(Ending::WindowFull),
            "refusal" => Some(Ending::Filtered),
            _ => Some(Ending::Complete),
        };
    }

    /// Takes in the message that opens a stream, or one that is the whole reply.
    fn open(&mut self, message: &Value) -> Result<(), OverLimit> {
        for block in message["content"].as_array().into_iter().flatten() {
            self.start(None, block)?;
        }
        self.count(&message["usage"]);
        Ok(())
    }
}

impl Draft for Blocks {
    fn take(&mut self, event: &Value) -> Result<bool, OverLimit> {
        let index = event["index"].as_u64();
        match text_at(event, "/type") {
            "message_start" => self.open(&event["message"])?,
            "content_block_start" => self.start(index, &event["content_block"])?,
            "content_block_delta" => self.extend(index, &event["delta"]),
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop(&event["delta"]);
            }
            "message_stop" => return Ok(true),
            "message" | "" if event["content"].is_array() => {
                self.open(event)?;
                self.stop(event);
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }

    fn text(&self) -> &str {
        &self.reply.text
    }

    fn parts(&self) -> usize {
        self.blocks.len()
    }

    fn ending(&self) -> Option<Ending> {
        self.ending
    }

    fn refusal(&self) -> &str {
        &self.refusal
    }

    fn finish(mut self) -> Result<(Reply, Option<Value>), OverLimit> {
        let mut reply = self.reply;
        reply.cut_off = matches!(self.ending, Some(Ending::CutOff | Ending::WindowFull));
        let tokens = self.counts.into_iter().fold(0, u64::saturating_add);
        reply.tokens = (tokens > 0).then_some(tokens);
        // The API's own `input_tokens` is only what follows the last cache breakpoint.
        let [uncached, written, read, _] = self.counts;
        reply.input_tokens = uncached.saturating_add(written).saturating_add(read);
        reply.cached_tokens = read;
        let mut layout = Vec::new();
        let count = self.blocks.len();
        for (number, (_, block)) in (1..).zip(self.blocks) {
            match block {
                Block::Text(length) => layout.push(length.into()),
                // Thinking that was cut off has no signature, and the API would reject it.
                Block::Thinking(_) if reply.cut_off && number == count => {}
                Block::Thinking(fields) => layout.push(Value::Object(fields)),
                Block::Call(call) => {
                    let cut_off = reply.cut_off && number == count;
                    let arguments = call.arguments(cut_off);
                    reply.calls.push(tollgate_wire::call(
                        &call.id,
                        &call.name,
                        arguments,
                        cut_off,
                        &mut self.budget,
                    )?);
                    layout.push(Value::Null);
                }
                Block::Unknown => {}
            }
        }
        let has_thinking = layout.iter().any(Value::is_object);
        Ok((reply, has_thinking.then(|| layout.into())))
    }
}
