//! What the runtime knows about one call.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Answer, Effect, Error, Exit, Image, Kind, Reason, Session, Source};

/// One entry of a session's ledger. Only the engine makes one, and it redacts known secrets.
///
/// ```compile_fail,E0639
/// use tollgate_kernel::Record;
/// fn forge(other: Record) -> Record { Record { seq: 1, ..other } }
/// ```
///
/// A copy can be changed, or read from JSON, but it cannot be entered in a ledger:
///
/// ```compile_fail,E0624
/// use tollgate_kernel::{Record, Session};
/// fn enter(session: &mut Session, record: Record) { session.append(record); }
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The call's id, which is also in each event and question about it.
    pub id: String,
    /// Its number in the session, from 1.
    pub seq: u64,
    /// The turn of the session that it belongs to.
    pub turn: u64,
    /// When it arrived, in milliseconds since 1970.
    pub time: u64,
    /// The tool's name.
    pub tool: String,
    /// The arguments.
    pub args: Value,
    /// The effects that were judged.
    pub effects: Vec<Effect>,
    /// Who approved it, if a layer asked.
    pub approved_by: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
    /// The layer at which it stopped, if the outcome says that it was blocked or not approved.
    pub layer: Option<u8>,
    /// The result, or what a failed call printed.
    pub value: String,
    /// The pictures that came with the result.
    pub images: Vec<Image>,
    /// Who wrote the result.
    pub source: Source,
    /// How its process ended, if it started one.
    pub exit: Option<Exit>,
    /// What else the runtime learned from running it, such as the files that it changed.
    pub facts: Map<String, Value>,
    /// Issued for a success, if the engine has a signer.
    pub receipt: Option<String>,
    /// Why a journal could not record its end.
    pub journal_error: Option<String>,
}

/// How a call ended. Its `Display` is the error that the caller is given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It has not ended yet.
    #[error("outcome unknown")]
    Pending,
    /// It ran and succeeded.
    #[error("it succeeded")]
    Succeeded,
    /// It ran and failed, for this reason. The record has its output.
    #[error("{0}")]
    Failed(String),
    /// It gave no output: its arguments were bad, the tool could not do it, or it was cancelled.
    #[error("{0}")]
    Error(#[from] Error),
    /// A layer stopped it, and nothing ran.
    #[error("LAYER {} BLOCK: {}", .0.layer, .0.message)]
    Blocked(Reason),
    /// The layers asked, and got no approval. Nothing ran.
    #[error("LAYER {} BLOCK: {answer}: {}", first_layer(.reasons), messages(.reasons))]
    Unapproved {
        /// What came of the question.
        answer: Answer,
        /// Why the layers asked.
        reasons: Vec<Reason>,
    },
}

impl Outcome {
    pub(crate) fn layer(&self) -> Option<u8> {
        match self {
            Self::Blocked(reason) => Some(reason.layer),
            Self::Unapproved { reasons, .. } => Some(first_layer(reasons)),
            _ => None,
        }
    }
}

fn first_layer(reasons: &[Reason]) -> u8 {
    reasons.first().map_or(0, |reason| reason.layer)
}

fn messages(reasons: &[Reason]) -> String {
    let messages: Vec<&str> = reasons.iter().map(|reason| &*reason.message).collect();
    messages.join("; ")
}

impl Record {
    /// Whether it ran and succeeded.
    pub fn ok(&self) -> bool {
        self.outcome == Outcome::Succeeded
    }

    /// Whether the tool gave a `value`, even an empty one.
    pub fn has_output(&self) -> bool {
        matches!(self.outcome, Outcome::Succeeded | Outcome::Failed(_))
    }

    /// Whether it declares an effect that does more than read.
    pub fn changes(&self) -> bool {
        self.effects.iter().any(Effect::changes)
    }

    /// Whether it is known to only read. A call that declares no effects is not.
    pub fn only_reads(&self) -> bool {
        self.target().is_some() && !self.changes()
    }

    /// The target of the tool's first effect. A citation is the caller's, and does not count.
    pub fn target(&self) -> Option<&str> {
        let effect = self
            .effects
            .iter()
            .find(|effect| effect.kind != Kind::CITATION)?;
        Some(&effect.target)
    }

    /// What went wrong, in the call or in journalling it.
    pub fn error(&self) -> Option<String> {
        match &self.journal_error {
            Some(error) if self.ok() => Some(format!("it succeeded, but {error}")),
            Some(error) => Some(format!("{}; also, {error}", self.outcome)),
            None => (!self.ok()).then(|| self.outcome.to_string()),
        }
    }

    /// The object that `tollgate call --json` prints.
    pub fn reply(&self) -> Value {
        let mut reply = json!({
            "tool": self.tool,
            "ok": self.ok(),
            "value": self.has_output().then_some(&self.value),
            "receipt": self.receipt,
            "layer": self.layer,
            "error": self.error(),
        });
        if let Value::Object(fields) = &mut reply {
            fields.retain(|_, value| !value.is_null());
            fields.extend(self.facts.clone());
            if let Value::Object(exit) = json!(self.exit) {
                fields.extend(exit);
            }
        }
        reply
    }

    pub(crate) fn remove_output(&mut self) {
        self.value = String::new();
        self.images.clear();
        self.exit = None;
    }
}

/// A lasting account of calls.
pub trait Journal: Send + Sync {
    /// The call has passed and is about to run. On an error it does not run.
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error>;

    /// The call has ended, in whatever way. A call that never ran had no `begin`.
    ///
    /// On an error, the result of a read is withheld.
    fn end(&self, session: &Session, record: &Record) -> Result<(), Error>;
}
