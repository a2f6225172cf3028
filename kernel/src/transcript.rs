//! The model's history.

use serde::{Deserialize, Serialize};

use crate::{Block, Call, Reasoning};

/// One entry of a transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "a provider must send every kind")]
pub enum Message {
    /// What the person said, and what came with it. It opens a turn.
    User(Vec<Block>),
    /// What the runtime told the model, such as a correction. Providers send it in the user's role.
    Notice(String),
    /// One reply of the model.
    Assistant {
        /// Its text, which may be empty.
        text: String,
        /// Its calls, with their results.
        exchanges: Vec<Exchange>,
        /// What its provider wants back.
        reasoning: Option<Reasoning>,
    },
}

impl Message {
    /// The calls that it made, with their results.
    pub fn exchanges(&self) -> &[Exchange] {
        match self {
            Self::Assistant { exchanges, .. } => exchanges,
            _ => &[],
        }
    }
}

/// A call and its result. They are one value, so no trimming or crash can part them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exchange {
    /// The call as the model made it, with an id that is unique in the transcript.
    pub call: Call,
    /// What the model is told. Until the call ends, that its outcome is unknown.
    pub result: Vec<Block>,
    /// Whether the call succeeded.
    pub ok: bool,
}
