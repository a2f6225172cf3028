//! Reads a reply.

use serde_json::{Map, Value, json};
use tollgate_kernel::Reply;
use tollgate_wire::{Budget, Draft, Ending, OverLimit, text_at};

use crate::calls::Calls;
use crate::{reasoning, usage};

#[derive(Default)]
pub(crate) struct Completion {
    reply: Reply,
    calls: Calls,
    reasoning: Map<String, Value>,
    ending: Option<Ending>,
    budget: Budget,
}

impl Completion {
    fn add_text(&mut self, message: &Value) {
        for part in message["content"].as_array().into_iter().flatten() {
            self.reply.text += text_at(part, "/text");
        }
        self.reply.text += text_at(message, "/content");
        self.reply.text += text_at(message, "/refusal");
    }
}

impl Draft for Completion {
    fn take(&mut self, event: &Value) -> Result<bool, OverLimit> {
        let choice = event.pointer("/choices/0").unwrap_or_default();
        let whole = choice["message"].is_object() && !choice["delta"].is_object();
        // Some servers end a stream with all of the message once more.
        let repeat = whole && (!self.text().is_empty() || self.parts() > 0);
        if !repeat {
            let message = &choice[if whole { "message" } else { "delta" }];
            self.add_text(message);
            reasoning::keep(&mut self.reasoning, message, &mut self.budget)?;
            for call in message["tool_calls"].as_array().into_iter().flatten() {
                if whole {
                    self.calls.add_whole(call, &mut self.budget)?;
                } else {
                    self.calls.add_piece(call, &mut self.budget)?;
                }
            }
        }
        usage::read(&mut self.reply, &event["usage"]);
        self.ending = match text_at(choice, "/finish_reason") {
            "length" | "max_tokens" | "model_length" => Some(Ending::CutOff),
            "content_filter" => Some(Ending::Filtered),
            "error" | "abort" | "insufficient_system_resource" => Some(Ending::Broken),
            "" if !whole => self.ending,
            _ => self.ending.or(Some(Ending::Complete)),
        };
        Ok(false)
    }

    fn text(&self) -> &str {
        &self.reply.text
    }

    fn parts(&self) -> usize {
        self.calls.len()
    }

    fn ending(&self) -> Option<Ending> {
        self.ending
    }

    fn finish(mut self) -> Result<(Reply, Option<Value>), OverLimit> {
        let mut reply = self.reply;
        reply.cut_off = self.ending == Some(Ending::CutOff);
        let (calls, signatures) = self.calls.finish(reply.cut_off, &mut self.budget)?;
        reply.calls = calls;
        let any = !self.reasoning.is_empty() || signatures.iter().any(|fields| !fields.is_empty());
        Ok((
            reply,
            any.then(|| json!({ "message": self.reasoning, "calls": signatures })),
        ))
    }
}
