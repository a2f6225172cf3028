//! The open questions, on disk, so that one process can ask and another answer.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use tollgate_kernel::{Answer, Cancel, Error, Question, Sender};
use tollgate_stop::watch;
use tollgate_store::Database;

use crate::wakeup::Watch;
use crate::{Event, Json, Key, millis, now, random_id};

/// An asker shows this often that it is still there, and counts as gone after five misses.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(2);
const GONE_AFTER: Duration = HEARTBEAT.saturating_mul(5);
/// An ended question stays this long, so that the chats which showed it can say how it ended.
const LINGER_MILLIS: i64 = 60_000;
const MAX_REQUEST_CHARS: usize = 300;

/// A question that waits for its answer. All of its text is untrusted.
///
/// This is its stored form, which does not follow changes to the kernel's [`Question`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// Random, and good for this one call and one answer.
    pub id: String,
    /// Who the call is for.
    pub sender: Sender,
    /// What they call themselves, which proves nothing.
    #[serde(default)]
    pub sender_name: Option<String>,
    /// The start of the message that led to the call.
    #[serde(default)]
    pub request: Option<String>,
    /// The event whose turn waits, if the service runs it.
    #[serde(default)]
    pub event: Option<Key>,
    /// The tool's name.
    pub tool: String,
    /// The exact command, the diff, or else the arguments.
    pub preview: String,
    /// Each layer that asks, with its reason.
    pub reasons: Vec<(u8, String)>,
    /// The wider approvals to choose from, each saying what it would cover.
    #[serde(default)]
    pub offers: Vec<String>,
    /// What a yes for the session would cover, such as `this exact call`.
    #[serde(default)]
    pub covers: String,
    /// The host that a running command waits to reach, if the question is about that.
    #[serde(default)]
    pub host: Option<String>,
    /// When it becomes a denial, in milliseconds since 1970.
    pub expires: i64,
    pub(super) address: Address,
}

impl Pending {
    /// Who the call is for, as in `telegram:5555 (Anna)`. The identity comes first, since anyone
    /// can choose a name.
    pub fn asker(&self) -> String {
        match &self.sender_name {
            Some(name) => format!("{} ({name})", self.sender.identity()),
            None => self.sender.identity(),
        }
    }
}

/// Where a question is shown.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Address {
    pub(super) channel: String,
    /// Set if the question goes back to where its request came from; unset if the operator chose
    /// the channel.
    pub(super) chat: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Once(String),
    Session(String),
    Offer { by: String, index: usize },
    Denied(String),
    DeniedWith { by: String, words: String },
    TimedOut,
    Withdrawn,
    Nobody,
}

impl Outcome {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Once(by) => format!("Approved once by {by}."),
            Self::Session(by) => format!("Approved for the session by {by}."),
            Self::Offer { by, index } => {
                format!("Approved with offer {} by {by}.", index.saturating_add(1))
            }
            Self::Denied(by) | Self::DeniedWith { by, .. } => format!("Denied by {by}."),
            Self::TimedOut => "Timed out, so the call did not run.".into(),
            Self::Withdrawn | Self::Nobody => "Withdrawn; the call did not run.".into(),
        }
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Once(by) => Self::Once(by),
            Outcome::Session(by) => Self::ForSession(by),
            Outcome::Offer { by, index } => Self::Offer(by, index),
            Outcome::DeniedWith { words, .. } => Self::DeniedWith(words),
            Outcome::Denied(_) | Outcome::Withdrawn => Self::Denied,
            Outcome::TimedOut => Self::TimedOut,
            Outcome::Nobody => Self::Nobody,
        }
    }
}

/// As much of a request as a question quotes, on one line.
fn start_of(request: &str) -> Option<String> {
    let words = Vec::from_iter(request.split_whitespace()).join(" ");
    let mut start = format!("{words:.MAX_REQUEST_CHARS$}");
    if start.len() < words.len() {
        start.push('…');
    }
    (!start.is_empty()).then_some(start)
}

pub(super) struct QuestionStore(pub(super) Database);

impl QuestionStore {
    pub(super) fn new(state: &Path) -> Self {
        Self(Database::new(
            state.join("approvals.db"),
            "the open questions",
            &[include_str!("schema-1.sql"), include_str!("schema-2.sql")],
        ))
    }

    /// Posts a question and waits. The call's arguments never leave the asker, so an answer fits no
    /// other call.
    pub(super) fn ask(
        &self,
        question: &Question,
        event: Option<&Event>,
        address: Address,
        wait: Duration,
        cancel: &Cancel,
    ) -> Result<Answer, Error> {
        let id = self.insert(question, event, address, wait)?;
        let cancel = cancel.or_after(wait);
        let watch = self.watch(&cancel);
        let mut last_heartbeat = Instant::now();
        loop {
            // Whichever is written first stands, so an approver who was told "approved" is not
            // overruled.
            match cancel.check() {
                Ok(()) => {}
                Err(Error::TimedOut) => _ = self.end(&id, &Outcome::TimedOut)?,
                Err(_) => _ = self.end(&id, &Outcome::Withdrawn)?,
            }
            if let Some(outcome) = self.outcome(&id)? {
                return Ok(outcome.into());
            }
            if last_heartbeat.elapsed() >= HEARTBEAT {
                self.heartbeat(&id)?;
                last_heartbeat = Instant::now();
            }
            watch.wait(Some(HEARTBEAT.saturating_sub(last_heartbeat.elapsed())));
        }
    }

    /// Wakes its waiter when any process asks, shows that it still waits, or answers.
    pub(super) fn watch(&self, cancel: &Cancel) -> Watch {
        Watch::new(cancel, |waker| watch::subscribe(self.0.path(), waker))
    }

    /// Stores a question, and returns its id.
    fn insert(
        &self,
        question: &Question,
        event: Option<&Event>,
        address: Address,
        wait: Duration,
    ) -> Result<String, Error> {
        let reasons = question
            .reasons
            .iter()
            .map(|reason| (reason.layer, reason.message.clone()));
        let pending = Pending {
            id: random_id()?,
            sender: question.sender.clone(),
            sender_name: event.and_then(|event| event.sender_name.clone()),
            request: event.and_then(|event| start_of(&event.text)),
            event: event.map(|event| event.key().clone()),
            tool: question.tool.clone(),
            preview: question.preview.clone(),
            reasons: reasons.collect(),
            offers: question.offers.clone(),
            covers: tollgate_report::session_scope(question).into(),
            host: tollgate_report::host_in_question(question).map(Into::into),
            expires: now().saturating_add(millis(wait)),
            address,
        };
        let prune = "DELETE FROM questions WHERE alive < ?";
        let insert = "INSERT INTO questions (id, question, expires, alive) VALUES (?, ?, ?, ?)";
        self.0.with(|db| {
            db.execute(prune, [now() - LINGER_MILLIS])?;
            db.execute(
                insert,
                params![pending.id, Json(&pending), pending.expires, now()],
            )
        })?;
        watch::touch(self.0.path());
        Ok(pending.id)
    }

    fn heartbeat(&self, id: &str) -> Result<(), Error> {
        let sql = "UPDATE questions SET alive = ? WHERE id = ?";
        self.0.with(|db| db.execute(sql, params![now(), id]))?;
        // A service that has just started counts this asker as gone, and must look again.
        watch::touch(self.0.path());
        Ok(())
    }

    /// The questions that can still be answered, oldest first.
    pub(super) fn open(&self) -> Result<Vec<Pending>, Error> {
        let sql = "SELECT question FROM questions
            WHERE outcome IS NULL AND expires > ? AND alive > ? ORDER BY rowid";
        let times = [now(), now() - millis(GONE_AFTER)];
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_map(times, |row| Ok(row.get::<_, Json<_>>(0)?.0))?
                .collect()
        })
    }

    /// Counts every asker as gone until its next heartbeat.
    pub(super) fn expire_heartbeats(&self) -> Result<(), Error> {
        let sql = "UPDATE questions SET alive = min(alive, ?)";
        self.0
            .with(|db| db.execute(sql, [now() - millis(GONE_AFTER)]).map(drop))
    }

    /// Ends a question. Returns false if it had ended already.
    pub(super) fn end(&self, id: &str, outcome: &Outcome) -> Result<bool, Error> {
        let sql = "UPDATE questions SET outcome = ? WHERE id = ? AND outcome IS NULL";
        let has_ended = self
            .0
            .with(|db| db.execute(sql, params![Json(outcome), id]))?
            == 1;
        if has_ended {
            watch::touch(self.0.path());
        }
        Ok(has_ended)
    }

    /// How a question ended. One that is no longer stored was withdrawn.
    pub(super) fn outcome(&self, id: &str) -> Result<Option<Outcome>, Error> {
        let sql = "SELECT outcome FROM questions WHERE id = ?";
        let found = self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_row([id], |row| row.get(0))
                .optional()
        })?;
        Ok(found.map_or(Some(Outcome::Withdrawn), |Json(outcome)| outcome))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_file_of_version_1_only_a_live_question_is_open_and_its_first_answer_stands() {
        let folder = tempfile::tempdir().unwrap();
        let fixture = include_bytes!("../../tests/fixtures/approvals-1.db");
        std::fs::write(folder.path().join("approvals.db"), fixture).unwrap();
        let store = QuestionStore::new(folder.path());
        // The others have expired, lost their asker, or been answered.
        let open = store.open().unwrap();
        let ids: Vec<&str> = open.iter().map(|question| question.id.as_str()).collect();
        assert_eq!(ids, ["open"]);
        assert_eq!(open.first().unwrap().reasons, [(2, "medium risk".into())]);
        assert_eq!(store.end("done", &Outcome::TimedOut), Ok(false));
        assert_eq!(
            store.outcome("done").unwrap().map(Answer::from),
            Some(Answer::Once("operator".into()))
        );
    }

    #[test]
    fn a_file_of_version_2_holds_offers_and_words() {
        let folder = tempfile::tempdir().unwrap();
        let fixture = include_bytes!("../../tests/fixtures/approvals-2.db");
        std::fs::write(folder.path().join("approvals.db"), fixture).unwrap();
        let store = QuestionStore::new(folder.path());
        let open = store.open().unwrap();
        assert_eq!(open.first().unwrap().offers, ["edits under src/"]);
        assert_eq!(
            ["offer", "words"].map(|id| store.outcome(id).unwrap().map(Answer::from)),
            [
                Some(Answer::Offer("operator".into(), 0)),
                Some(Answer::DeniedWith("use a mask".into()))
            ]
        );
    }
}
