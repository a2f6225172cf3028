//! Where a question goes, and who may answer it.

mod display;
mod lease;
mod store;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use display::show_questions;
pub use lease::Leased;
pub(crate) use lease::{Leases, OnLeaseEnd};
pub use store::Pending;
use store::{Address, Outcome, QuestionStore};
use tollgate_kernel::{Answer, Approver, Cancel, Error, Question, Sender};

use crate::{Event, Inbox, Route, lock_file};

/// The name of the web console as a channel for questions.
pub const CONSOLE: &str = "console";

/// The words of a denial go into the model's history and the audit log. This is as much as one
/// Telegram message holds.
const MAX_DENIAL_CHARS: usize = 4096;

/// The file that holds the open questions of the folder `state`, to be checked.
pub fn questions_database(state: &Path) -> tollgate_store::Database {
    QuestionStore::new(state).0
}

/// A person's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// Yes, this time.
    Once,
    /// Yes to this exact call for the rest of the session, which under `serve` is at most eight
    /// hours.
    Session,
    /// Yes, and to the entry of [`Pending::offers`] with this index.
    Offer(usize),
    /// No.
    Deny,
    /// No, with these words for the model.
    DenyWith(String),
}

/// Why an answer did not count.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Declined {
    /// This person may not answer it, or not from there. It stays open.
    NotApprover(Error),
    /// It was answered already, has expired, or never was.
    Gone,
    /// It names no offer of the question's, or has too many words. The question stays open.
    Invalid(Error),
    /// The answer could not be stored.
    Failed(Error),
}

impl fmt::Display for Declined {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotApprover(error) | Self::Invalid(error) | Self::Failed(error) => error.fmt(out),
            Self::Gone => out.write_str("this question is no longer open"),
        }
    }
}

/// The approver of a process that has its questions put by a running `tollgate serve`.
pub struct Routed {
    state: PathBuf,
    store: QuestionStore,
    channel: String,
    timeout: Duration,
}

impl Routed {
    /// Asks on `channel`, through the service that uses the folder `state`. It logs what it waits
    /// for.
    pub fn new(state: &Path, channel: &str, timeout: Duration) -> Self {
        Self {
            state: state.into(),
            store: QuestionStore::new(state),
            channel: channel.into(),
            timeout,
        }
    }
}

impl Approver for Routed {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let channel = self.channel.clone();
        if !lock_file::is_serving(&self.state) {
            tracing::warn!(
                "Asking on {channel} (autonomy.approver_channel) needs a running `tollgate serve`."
            );
            return Answer::Nobody;
        }
        tracing::info!("Waiting for approval on {channel}.");
        let address = Address {
            channel,
            chat: None,
        };
        self.store
            .ask(question, None, address, self.timeout, cancel)
            .unwrap_or_else(|error| {
                tracing::warn!("{error}");
                Answer::Nobody
            })
    }
}

/// How the service's own questions are put.
pub(crate) struct Routing {
    store: QuestionStore,
    pub(crate) console: bool,
    pub(crate) channel: Option<String>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) timeout: Duration,
}

impl Routing {
    pub(crate) fn new(state: &Path) -> Self {
        let timeout = Duration::from_secs(300);
        Self {
            store: QuestionStore::new(state),
            console: false,
            channel: None,
            approver: None,
            timeout,
        }
    }

    /// Drops the questions of a service that was killed. Those of other processes, which still
    /// wait, come back.
    pub(crate) fn recover(&self) -> Result<(), Error> {
        self.store.expire_heartbeats()
    }
}

impl Inbox {
    /// The open questions that `person` may answer on `channel`.
    pub fn pending(&self, channel: &str, person: &Sender) -> Result<Vec<Pending>, Error> {
        let mut open = self.routing.store.open()?;
        open.retain(|question| self.may_answer(question, channel, person).is_ok());
        Ok(open)
    }

    /// Answers a question on the person's own channel. It takes effect at once, and only once.
    pub fn answer(&self, id: &str, person: &Sender, choice: Choice) -> Result<(), Declined> {
        self.answer_on(&person.channel, id, person, choice)
    }

    /// The same on another channel, such as the [`CONSOLE`].
    pub fn answer_on(
        &self,
        channel: &str,
        id: &str,
        person: &Sender,
        choice: Choice,
    ) -> Result<(), Declined> {
        self.admit(person).map_err(Declined::NotApprover)?;
        let open = self.routing.store.open().map_err(Declined::Failed)?;
        let question = open
            .iter()
            .find(|question| question.id == id)
            .ok_or(Declined::Gone)?;
        self.may_answer(question, channel, person)
            .map_err(Declined::NotApprover)?;
        let outcome = self
            .outcome_of(choice, question, person.identity())
            .map_err(Declined::Invalid)?;
        let counted = self
            .routing
            .store
            .end(id, &outcome)
            .map_err(Declined::Failed)?;
        if !counted {
            return Err(Declined::Gone);
        }
        self.changed();
        Ok(())
    }

    fn outcome_of(&self, choice: Choice, question: &Pending, by: String) -> Result<Outcome, Error> {
        match choice {
            Choice::Once => Ok(Outcome::Once(by)),
            Choice::Session => Ok(Outcome::Session(by)),
            Choice::Offer(index) if index < question.offers.len() => {
                Ok(Outcome::Offer { by, index })
            }
            Choice::Offer(_) => Err(Error::new("this question has no such offer")),
            Choice::Deny => Ok(Outcome::Denied(by)),
            Choice::DenyWith(words) if words.trim().is_empty() => Ok(Outcome::Denied(by)),
            Choice::DenyWith(words) if words.chars().count() > MAX_DENIAL_CHARS => Err(Error::new(
                format!("a denial takes at most {MAX_DENIAL_CHARS} characters; say it in fewer"),
            )),
            Choice::DenyWith(words) => {
                let words = self.agent.engine.redactor.redact(words.trim());
                Ok(Outcome::DeniedWith { by, words })
            }
        }
    }

    fn may_answer(&self, question: &Pending, channel: &str, person: &Sender) -> Result<(), Error> {
        let Address {
            channel: asked_on,
            chat,
        } = &question.address;
        // The console sees every question, unless the operator chose another channel for them.
        if asked_on != channel && !(channel == CONSOLE && chat.is_some()) {
            return Err(Error::new(format!(
                "this question must be answered on {asked_on}"
            )));
        }
        self.check_role_may_answer(person, &question.sender)?;
        // With nobody listed, a question in a chat is for whoever asked, or whoever owns that chat.
        let own = person.identity() == question.sender.identity()
            || (chat.is_some() && person.user == *chat);
        if own && channel != CONSOLE && !self.settings.has_approvers() {
            return self.admit(person);
        }
        self.check_approver(person)
    }

    /// Puts a question that has come up at `origin`, in the turn of `event` if there is one.
    pub(crate) fn ask(
        &self,
        origin: &Route,
        event: Option<&Event>,
        question: &Question,
        cancel: &Cancel,
    ) -> Answer {
        let Routing {
            store,
            channel,
            approver,
            timeout,
            ..
        } = &self.routing;
        if let Some(approver) = approver {
            return approver.ask(question, cancel);
        }
        let address = match channel {
            Some(channel) => Address {
                channel: channel.clone(),
                chat: None,
            },
            None => Address {
                channel: origin.channel().into(),
                chat: Some(origin.chat().into()),
            },
        };
        let answer = store.ask(question, event, address, *timeout, cancel);
        answer
            .inspect_err(|error| self.warn(&error.to_string()))
            .unwrap_or(Answer::Nobody)
    }

    /// Fails unless someone can be asked on `channel`.
    pub(crate) fn check_channel(&self, channel: &str) -> Result<(), Error> {
        let asks = self
            .outboxes
            .get(channel)
            .is_some_and(|outbox| outbox.outlet.asks());
        self.settings.check_channel(
            channel,
            asks || (channel == CONSOLE && self.routing.console),
        )
    }
}
