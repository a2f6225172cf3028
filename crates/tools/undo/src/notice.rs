//! Tells a session's model what was undone, whichever process did it.

use std::sync::Arc;

use tollgate_kernel::{Block, ContextPolicy, Error, Message, Redactor, Reply, Session, Step};

use crate::api::{first, is_in_git};
use crate::{Checkpoint, Checkpoints, Undone};

/// A context policy that first adds a notice of each undo to the end of the history.
pub struct UndoNotices {
    policy: Arc<dyn ContextPolicy>,
    checkpoints: Arc<Checkpoints>,
}

impl UndoNotices {
    /// Wraps `policy`.
    pub fn new(policy: Arc<dyn ContextPolicy>, checkpoints: Arc<Checkpoints>) -> Self {
        Self {
            policy,
            checkpoints,
        }
    }

    /// A store that cannot be read keeps its notices, and fails the next change with the cause.
    fn add_notices(&self, session: &mut Session) {
        let notices = self
            .checkpoints
            .take_notices(&session.id)
            .unwrap_or_default();
        if !notices.is_empty() {
            session.transcript.push(Message::Notice(notices.join("\n")));
        }
    }
}

impl ContextPolicy for UndoNotices {
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        self.add_notices(session);
        self.policy.add_message(session, message);
    }

    fn ask(&self, step: Step<'_>) -> Result<Reply, Error> {
        // A message stays last until it has a reply, so that the loop can take it out again.
        if !matches!(step.session.transcript.last(), Some(Message::User(_))) {
            self.add_notices(step.session);
        }
        self.policy.ask(step)
    }
}

impl Checkpoints {
    pub(crate) fn leave_notice(&self, target: &Checkpoint, undone: &Undone) -> Result<(), Error> {
        if undone.restored.is_empty() {
            return Ok(());
        }
        let (in_git, files): (Vec<_>, Vec<_>) =
            undone.restored.iter().partition(|path| is_in_git(path));
        let mut names = first(
            files
                .iter()
                .map(|path| format!("{:?}", format!("{path:.200}"))),
        );
        if !in_git.is_empty() {
            names.push("git's own files".into());
        }
        let what = match target.undoes {
            Some(_) => "took back an earlier undo",
            None => "undid changes that you made",
        };
        let text = self.secrets.redact(&format!(
            "The user {what}. These paths are restored to how they were before that: {}. \
            Read them again before you rely on them, and do not redo the work unless asked.",
            names.join(", ")
        ));
        let sql = "INSERT INTO notices VALUES (?, ?)";
        self.query(|connection| connection.execute(sql, [&target.session, &text]))
            .map(drop)
    }

    fn take_notices(&self, session: &str) -> Result<Vec<String>, Error> {
        if !self.store.exists() {
            return Ok(Vec::new());
        }
        self.query(|connection| {
            let sql = "SELECT rowid, text FROM notices WHERE session = ? ORDER BY rowid";
            let rows: Vec<(i64, String)> = connection
                .prepare_cached(sql)?
                .query_map([session], |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            if let Some((last, _)) = rows.last() {
                let sql = "DELETE FROM notices WHERE session = ? AND rowid <= ?";
                connection.execute(sql, (session, last))?;
            }
            Ok(rows.into_iter().map(|(_, text)| text).collect())
        })
    }
}
