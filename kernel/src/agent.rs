//! A model joined to an engine.

use std::sync::Arc;

use crate::{
    Approver, Block, ContextPolicy, Engine, Feedback, Nobody, Provider, Record, Reply, Reviewer,
    Store, Unverified,
};

/// A model joined to an engine. A clone is cheap, and may have other limits.
#[derive(Clone)]
#[non_exhaustive]
pub struct Agent {
    /// Judges and runs the calls.
    pub engine: Arc<Engine>,
    /// Gives the replies.
    pub provider: Arc<dyn Provider>,
    /// Fits the history to the model's window.
    pub context: Arc<dyn ContextPolicy>,
    /// Tells the model about its calls and its answer.
    pub feedback: Arc<dyn Feedback>,
    /// Checks the answer.
    pub reviewer: Option<Arc<dyn Reviewer>>,
    /// Keeps the session as it grows.
    pub store: Option<Arc<dyn Store>>,
    /// The system prompt.
    pub system: String,
    /// The limits of each turn.
    pub limits: Limits,
}

impl Agent {
    /// An agent with no system prompt, claim check or store.
    pub fn new(
        engine: Arc<Engine>,
        provider: Arc<dyn Provider>,
        context: Arc<dyn ContextPolicy>,
        feedback: Arc<dyn Feedback>,
        limits: Limits,
    ) -> Self {
        Self {
            engine,
            provider,
            context,
            feedback,
            reviewer: None,
            store: None,
            system: String::new(),
            limits,
        }
    }
}

/// The limits of one turn.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "the caller sets each one")]
pub struct Limits {
    /// The most requests to the model.
    pub max_steps: u32,
    /// The most tokens, in and out, over all of those requests.
    pub max_tokens: u64,
    /// The size of prompt to fit the history to.
    pub context_tokens: usize,
}

/// The side of a turn that faces a person.
pub trait Channel: Approver {
    /// Shows progress. A channel that holds the answer until it is checked shows nothing.
    fn show(&self, _event: Event<'_>) {}

    /// Takes what the person has said since the last step, for the context policy to pass on.
    fn take_input(&self) -> Vec<Block> {
        Vec::new()
    }
}

impl Channel for Nobody {}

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
    /// A request has ended with this reply.
    Replied(&'a Reply),
    /// The runtime has something to say, such as that it has compacted the history.
    Note(&'a str),
    /// A call has entered the cascade. Its outcome is still pending.
    Calling(&'a Record),
    /// That call has printed more, and still runs.
    Printed(&'a Record, &'a str),
    /// The call with the same id has ended.
    Called(&'a Record),
    /// The answer was sent back to the model, for these claims or else for a promise not kept.
    Correcting(&'a [Unverified]),
}
