//! Tells a session's model what was undone, whichever process did it.

use std::sync::Arc;

use tollgate_kernel::{Block, ContextPolicy, Error, Message, Redactor, Reply, Session, Step};

use crate::api::{first, is_in_git};
use crate::{Checkpoint, Checkpoints, Undone};

const UNDID: &str = "The user undid changes that you made";
const REDID: &str = "The user took back an earlier undo";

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
    fn take_notice(&self, session: &Session) -> Option<Message> {
        let notices = self.checkpoints.take_notices(&session.id).ok()?;
        (!notices.is_empty()).then(|| Message::Notice(notices.join("\n")))
    }
}

impl ContextPolicy for UndoNotices {
    /// The notices go just before the message, but only once that is added: a policy takes a
    /// history that ends in a notice for a task that was stopped.
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        // One is last if the message after it got no reply and was taken out again.
        let mut notices = Vec::new();
        while let Some(unread) = session.transcript.pop_if(|last| is_notice(last)) {
            notices.insert(0, unread);
        }
        notices.extend(self.take_notice(session));
        self.policy.add_message(session, message);
        let transcript = &mut session.transcript;
        let message = transcript.pop_if(|last| matches!(last, Message::User(_)));
        transcript.extend(notices.into_iter().chain(message));
    }

    fn ask(&self, step: Step<'_>) -> Result<Reply, Error> {
        // A message stays last until it has a reply, so that the loop can take it out again.
        if !matches!(step.session.transcript.last(), Some(Message::User(_))) {
            let notice = self.take_notice(step.session);
            step.session.transcript.extend(notice);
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
            Some(_) => REDID,
            None => UNDID,
        };
        let text = self.secrets.redact(&format!(
            "{what}. These paths are restored to how they were before that: {}. \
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

fn is_notice(message: &Message) -> bool {
    matches!(message, Message::Notice(text) if text.starts_with(UNDID) || text.starts_with(REDID))
}
