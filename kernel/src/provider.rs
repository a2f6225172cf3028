//! What a source of model replies implements.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, Cancel, Error, Message, Record, Spec, Unverified};

/// One request to a model.
#[non_exhaustive]
pub struct Prompt<'a> {
    /// The system prompt.
    pub system: &'a str,
    /// The tools on offer.
    pub tools: &'a [Spec],
    /// The history, already cut to fit. It starts with a user's message.
    pub messages: &'a [Message],
}

/// Reasoning and signatures that a provider needs back unchanged. No other provider or person sees
/// them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reasoning {
    /// Names the provider and model that may have it back.
    pub origin: String,
    /// Opaque to all others.
    pub data: Value,
}

/// One whole reply of a model.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// Its text, which may be empty.
    pub text: String,
    /// Its calls. A reply with none is the answer.
    pub calls: Vec<Call>,
    /// What must go back with it.
    pub reasoning: Option<Reasoning>,
    /// Tokens in and out, if the server said. Otherwise the loop estimates them.
    pub tokens: Option<u64>,
    /// Whether the model ran out of room before it had finished.
    pub cut_off: bool,
}

/// Progress during a turn, for a channel to show. All of its text is untrusted.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A request to the model has started.
    Waiting,
    /// A piece of the model's text. It has not been checked yet.
    Text(&'a str),
    /// The request failed for this reason and will be sent again; the text so far is void.
    Retrying(&'a str),
    /// A call has entered the cascade.
    Calling(&'a Call),
    /// A call has ended.
    Called(&'a Record),
    /// The answer was sent back to the model, for these claims or else for a promise not kept.
    Correcting(&'a [Unverified]),
}

/// A source of model replies.
pub trait Provider: Send + Sync {
    /// Gets one reply, and reports [`Event::Text`] and [`Event::Retrying`] on the way.
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        cancel: &Cancel,
    ) -> Result<Reply, Error>;
}
