//! What a source of model replies implements.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, Cancel, Error, Event, Message, Spec};

/// One request to a model.
#[expect(clippy::exhaustive_structs, reason = "a context policy builds it")]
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
    /// Tokens in and out, if the server said. Otherwise the context policy estimates them.
    pub tokens: Option<u64>,
    /// How many of those were the prompt.
    pub input_tokens: u64,
    /// How many of the prompt's were read from the server's cache.
    pub cached_tokens: u64,
    /// Whether the model ran out of room before it had finished.
    pub cut_off: bool,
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

    /// How many tokens the model takes, if its server says.
    fn context_window(&self) -> Option<usize> {
        None
    }
}
