//! Reads a reply. Its text is shown from the deltas, and all else is taken from whole items.

use serde_json::{Value, json};
use tollgate_kernel::Reply;
use tollgate_wire::{Budget, Draft, Ending, OverLimit, text_at};

use crate::usage;

const BETWEEN_MESSAGES: &str = "\n\n";

#[derive(Default)]
pub(crate) struct Items {
    reply: Reply,
    items: Vec<Value>,
    /// Whether a new message has begun, and has no text yet.
    new_message: bool,
    ending: Option<Ending>,
    budget: Budget,
}

impl Items {
    fn add_text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if std::mem::take(&mut self.new_message) && !self.reply.text.is_empty() {
            self.reply.text += BETWEEN_MESSAGES;
        }
        self.reply.text += text;
    }

    fn add_item(&mut self, item: &Value) -> Result<(), OverLimit> {
        self.budget.spend(item.to_string())?;
        self.items.push(item.clone());
        Ok(())
    }

    /// Takes in the response that ends a stream, or one that is the whole reply.
    fn close(&mut self, response: &Value, status: &str) -> Result<(), OverLimit> {
        // Some servers leave this list empty, and others complete an item only here.
        if let Some(output) = response["output"].as_array().filter(|all| !all.is_empty()) {
            self.items.clear();
            self.budget = Budget::default();
            for item in output {
                self.add_item(item)?;
            }
        }
        if self.reply.text.is_empty() {
            let messages = self.items.iter().filter(|item| item["type"] == "message");
            self.reply.text = Vec::from_iter(messages.map(text_of)).join(BETWEEN_MESSAGES);
        }
        usage::read(&mut self.reply, &response["usage"]);
        let reason = text_at(response, "/incomplete_details/reason");
        self.ending = Some(match status {
            "failed" | "cancelled" => Ending::Broken,
            _ if reason == "content_filter" => Ending::Filtered,
            _ if status == "incomplete" || !reason.is_empty() => Ending::CutOff,
            _ => Ending::Complete,
        });
        Ok(())
    }
}

impl Draft for Items {
    fn take(&mut self, event: &Value) -> Result<bool, OverLimit> {
        match text_at(event, "/type").trim_start_matches("response.") {
            "output_item.added" => self.new_message |= text_at(event, "/item/type") == "message",
            "output_text.delta" | "refusal.delta" => self.add_text(text_at(event, "/delta")),
            "output_item.done" => self.add_item(&event["item"])?,
            status @ ("completed" | "incomplete" | "failed") => {
                self.close(&event["response"], status)?;
            }
            "" if event["output"].is_array() => self.close(event, text_at(event, "/status"))?,
            _ => {}
        }
        Ok(self.ending.is_some())
    }

    fn text(&self) -> &str {
        &self.reply.text
    }

    fn parts(&self) -> usize {
        self.items.len()
    }

    fn ending(&self) -> Option<Ending> {
        self.ending
    }

    fn finish(mut self) -> Result<(Reply, Option<Value>), OverLimit> {
        let mut reply = self.reply;
        reply.cut_off = self.ending == Some(Ending::CutOff);
        // An item's id ties it to the reasoning before it, so ids go back only along with that.
        let is_reasoning = |item: &&Value| item["type"] == "reasoning";
        let mut reasoning = self.items.iter().filter(is_reasoning).peekable();
        let keeps_ids = reasoning.peek().is_some() && reasoning.all(can_go_back);
        let mut layout = Vec::new();
        for item in &self.items {
            let id = if keeps_ids { &item["id"] } else { &Value::Null };
            match text_at(item, "/type") {
                "reasoning" if can_go_back(item) => layout.push(without_status(item)),
                "message" => layout.push(json!({
                    "type": "message",
                    "id": id,
                    "phase": item["phase"],
                    "length": text_of(item).len() + BETWEEN_MESSAGES.len(),
                })),
                "function_call" => {
                    let arguments = match &item["arguments"] {
                        Value::String(text) => text.clone(),
                        other => other.to_string(),
                    };
                    reply.calls.push(tollgate_wire::call(
                        text_at(item, "/call_id"),
                        text_at(item, "/name"),
                        &arguments,
                        reply.cut_off && item["status"] != "completed",
                        &mut self.budget,
                    )?);
                    layout.push(json!({ "type": "function_call", "id": id }));
                }
                _ => {}
            }
        }
        let matters = |entry: &Value| entry["type"] == "reasoning" || entry["phase"].is_string();
        let is_needed = layout.iter().any(matters);
        Ok((reply, is_needed.then(|| layout.into())))
    }
}

fn text_of(message: &Value) -> String {
    let parts = message["content"].as_array().into_iter().flatten();
    parts
        .flat_map(|part| [text_at(part, "/text"), text_at(part, "/refusal")])
        .collect()
}

/// The server has stored nothing, so an item that is only an id is of no use to it.
fn can_go_back(reasoning: &Value) -> bool {
    ["/encrypted_content", "/content/0/text"]
        .iter()
        .any(|place| !text_at(reasoning, place).is_empty())
}

/// `status` belongs to the output, and some servers reject it, or a null, in the input.
fn without_status(reasoning: &Value) -> Value {
    let mut fields = reasoning.as_object().cloned().unwrap_or_default();
    fields.retain(|name, value| name != "status" && !value.is_null());
    fields.into()
}
