//! What the model is shown. The loop decides when; these traits decide how much, and in what words.

use crate::{Agent, Block, Cancel, Channel, Error, Reply, Report, Session, Spec};

/// Fits a session's history to the model's context window.
pub trait ContextPolicy: Send + Sync {
    /// Adds the message that opens a turn, without its secrets, and marks any outside text.
    fn add_message(&self, session: &mut Session, message: Vec<Block>);

    /// Sends the history, or as much as fits, to the agent's provider, and returns the reply.
    ///
    /// Each call in the reply must have an id that the transcript does not hold yet.
    fn ask(&self, step: Step<'_>) -> Result<Reply, Error>;
}

/// One request to the model, before it is fitted.
#[expect(clippy::exhaustive_structs, reason = "a policy takes it apart")]
pub struct Step<'a> {
    /// The provider and the system prompt.
    pub agent: &'a Agent,
    /// Its transcript is the history. A policy may shorten that for good.
    pub session: &'a mut Session,
    /// The tools on offer.
    pub tools: &'a [Spec],
    /// Is shown the reply as it comes in.
    pub channel: &'a dyn Channel,
    /// Ends the request early.
    pub cancel: &'a Cancel,
}

/// Decides what the runtime tells the model, and words it. `turn` is the turn so far.
pub trait Feedback: Send + Sync {
    /// The result of the turn's last call, as the model reads it.
    fn result(&self, turn: &Report, tools: &[Spec]) -> Vec<Block>;

    /// Fails if the turn's last call shows that the model is stuck, which ends the turn.
    fn check_progress(&self, turn: &Report, tools: &[Spec]) -> Result<(), Error>;

    /// What to tell the model, if this answer should go back to it. The turn holds its review.
    fn correction(&self, answer: &str, turn: &Report) -> Option<String>;

    /// The text that stands in for a result.
    fn notice(&self, notice: Notice) -> String;
}

/// Why a result is missing.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_enums, reason = "each needs its words")]
pub enum Notice {
    /// The call has not ended, and after a crash it never will.
    OutcomeUnknown,
    /// The turn was stopped before the call.
    NotRun,
}
