//! The one error type that crosses the kernel's traits.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::Reason;

/// Why a tool, layer, provider, store or turn could not do its work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Error {
    /// A message for a person or a model: the cause, and the fix if there is one.
    #[error("{0}")]
    Failed(String),
    /// A rule forbids it. From a layer, this is a block by that rule.
    #[error("{}", .0.message)]
    Forbidden(Box<Reason>),
    /// The work was told to stop.
    #[error("cancelled")]
    Cancelled,
    /// The deadline of a [`Cancel`](crate::Cancel) passed.
    #[error("timed out")]
    TimedOut,
    /// No toolset owns the tool.
    #[error("there is no tool named {0:?}")]
    UnknownTool(String),
    /// A call's arguments are not a JSON object.
    #[error(
        "the arguments are not a whole JSON object, so nothing ran; if they were cut off, send less"
    )]
    IncompleteArguments,
    /// A read could not be journalled, for this reason.
    #[error("the result is withheld: {0}")]
    Withheld(String),
    /// The model refused the request as too long.
    #[error("the request does not fit the model's context: {0}")]
    ContextFull(String),
    /// The model declined to answer, for this reason.
    #[error("the model declined to answer: {0}")]
    Declined(String),
    /// The turn made this many requests to the model.
    #[error("it used its {0} steps (agent.max_steps)")]
    StepLimit(u32),
    /// The turn used this many tokens.
    #[error("it used its {0} tokens (agent.max_tokens)")]
    TokenLimit(u64),
    /// The model said nothing, even when asked again.
    #[error("the model's reply was empty")]
    EmptyReply,
}

impl Error {
    /// A failure with this message.
    pub fn new(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }
}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self::Forbidden(Box::new(reason))
    }
}
