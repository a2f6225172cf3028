//! A reply in the shapes of Chat Completions.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use tollgate_inbox::Reply;

use super::footer::with_footer;

pub(super) const MODEL: &str = "tollgate";

/// What every object of one completion starts with.
pub(super) struct Completion {
    id: String,
    created: u64,
}

impl Completion {
    pub(super) fn new(event_id: &str) -> Self {
        Self {
            id: format!("chatcmpl-{event_id}"),
            created: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        }
    }

    pub(super) fn whole(&self, reply: &Reply) -> Value {
        let message = json!({ "role": "assistant", "content": with_footer(reply) });
        let choices = json!([{ "index": 0, "message": message, "finish_reason": "stop" }]);
        self.object(
            "chat.completion",
            [
                ("choices", choices),
                ("usage", usage(reply)),
                ("tollgate", json!(reply)),
            ],
        )
    }

    /// The first chunk of a stream.
    pub(super) fn opening(&self) -> Value {
        self.chunk(json!({ "role": "assistant", "content": "" }), None)
    }

    /// The rest of a stream.
    pub(super) fn chunks(&self, reply: &Reply, with_usage: bool) -> Vec<Value> {
        let usage = self.object(
            "chat.completion.chunk",
            [("choices", json!([])), ("usage", usage(reply))],
        );
        let chunks = [
            self.chunk(json!({ "content": with_footer(reply) }), None),
            self.chunk(json!({}), Some(reply)),
        ];
        chunks
            .into_iter()
            .chain(with_usage.then_some(usage))
            .collect()
    }

    fn chunk(&self, delta: Value, ended: Option<&Reply>) -> Value {
        let choices =
            json!([{ "index": 0, "delta": delta, "finish_reason": ended.map(|_| "stop") }]);
        let account = ended.map(|reply| ("tollgate", json!(reply)));
        self.object(
            "chat.completion.chunk",
            [("choices", choices)].into_iter().chain(account),
        )
    }

    fn object(&self, kind: &str, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
        let head = [
            ("id", json!(self.id)),
            ("object", json!(kind)),
            ("created", json!(self.created)),
            ("model", json!(MODEL)),
        ];
        head.into_iter().chain(fields).collect()
    }
}

/// A turn counts its tokens in and out together.
fn usage(reply: &Reply) -> Value {
    json!({ "prompt_tokens": reply.tokens, "completion_tokens": 0, "total_tokens": reply.tokens })
}
