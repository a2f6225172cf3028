//! Asking a person.

use serde::{Deserialize, Serialize};

use crate::{Cancel, Plan, Reason, Sender, Session};

/// What a person is asked to approve. All of its text is untrusted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Question {
    /// The id of the call that waits.
    pub call_id: String,
    /// Who the call is for.
    pub sender: Sender,
    /// The tool's name.
    pub tool: String,
    /// The exact command, the diff, or else the arguments. An approver shows all of it or refuses.
    pub preview: String,
    /// Why the layers ask.
    pub reasons: Vec<Reason>,
    /// What wider approvals there are to choose from, each saying what it would cover.
    pub offers: Vec<String>,
}

/// What came of a question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Yes, this time, from the person named.
    #[error("approved")]
    Once(String),
    /// Yes to this exact call for the rest of the session, from the person named.
    #[error("approved for the session")]
    ForSession(String),
    /// Yes, and to the offer with this index, from the person named.
    #[error("approved with an offer")]
    Offer(String, usize),
    /// No, with these words for the model.
    #[error("approval was denied, and the user said {0:?}")]
    DeniedWith(String),
    /// No.
    #[error("approval was denied")]
    Denied,
    /// Nobody answered in time.
    #[error("approval timed out")]
    TimedOut,
    /// There is nobody to ask.
    #[error("there is nobody to ask for approval")]
    Nobody,
}

/// Puts questions to a person.
pub trait Approver: Send + Sync {
    /// Waits for the answer, and gives up when `cancel` says so.
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer;
}

/// Keeps approvals that cover more than one exact call.
pub trait StandingApprovals: Send + Sync {
    /// Answers from those that it keeps. Otherwise it adds its offers to the question, has `ask`
    /// put it, and keeps the offer that is chosen.
    fn answer(
        &self,
        session: &Session,
        plan: &Plan,
        question: Question,
        ask: &dyn Fn(&Question) -> Answer,
    ) -> Answer;
}

/// The approver of an unattended run.
#[expect(clippy::exhaustive_structs, reason = "it has no state, and never will")]
pub struct Nobody;

impl Approver for Nobody {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Nobody
    }
}
