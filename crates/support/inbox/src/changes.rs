//! `/diff` and `/undo`: showing and taking back what a conversation has changed.

use tollgate_kernel::{Cancel, Error, Sender, Session};

use crate::{Inbox, Reply};

/// A diff is stored with its reply, and read on a phone or in a page.
const MAX_DIFF_BYTES: usize = 128 << 10;
const NOTHING: &str = "This conversation has no change that is left to undo.";

/// The workspace's checkpoints. Each method acts on the session's last turn that changed something
/// and has not been undone, and gives `None` if there is none.
pub trait Checkpoints: Send + Sync {
    /// What that turn changed. A diff over about `max_bytes` is cut, and says so.
    fn diff(&self, session: &str, max_bytes: usize) -> Result<Option<Diff>, Error>;

    /// Takes it back, records who asked for that, and has the model told.
    fn undo(&self, session: &str, by: &Sender, cancel: &Cancel) -> Result<Option<Undone>, Error>;
}

/// What one turn changed.
#[derive(Debug, Clone)]
#[expect(
    clippy::exhaustive_structs,
    reason = "the checkpoints' wiring builds it"
)]
pub struct Diff {
    /// Names the checkpoint and its files, for a person.
    pub summary: String,
    /// The unified diff.
    pub text: String,
}

/// What an undo did.
#[derive(Debug, Clone)]
#[expect(
    clippy::exhaustive_structs,
    reason = "the checkpoints' wiring builds it"
)]
pub struct Undone {
    /// The account for a person.
    pub summary: String,
    /// False if anything was left alone.
    pub complete: bool,
}

impl Inbox {
    /// Whether conversations can show and take back their changes.
    pub fn has_checkpoints(&self) -> bool {
        self.checkpoints.is_some()
    }

    /// Whether this sender can have them shown.
    pub fn may_diff(&self, sender: &Sender) -> bool {
        self.has_checkpoints() && self.check_sees_checkpoints(sender).is_ok()
    }

    /// An undo changes the workspace with no question, so it is for those who may approve a change:
    /// the approvers, and while none is listed, a person with no role in a chat that can ask
    /// them.
    pub fn check_undoer(&self, sender: &Sender) -> Result<(), Error> {
        let outbox = self.outboxes.get(&sender.channel);
        self.check_sees_checkpoints(sender)?;
        let can_be_asked = outbox.is_some_and(|outbox| outbox.outlet.asks());
        if !self.settings.has_approvers() && can_be_asked && self.roles().of(sender).is_none() {
            return self.admit(sender);
        }
        self.check_approver(sender)
            .map_err(|error| Error::new(format!("only an approver may undo, and {error}")))
    }

    pub(crate) fn diff(&self, session: &Session) -> Result<Reply, Error> {
        self.check_sees_checkpoints(&session.sender)?;
        let Some(diff) = self.checkpoints()?.diff(&session.id, MAX_DIFF_BYTES)? else {
            return Ok(Reply::notice(NOTHING));
        };
        let redactor = &self.agent.engine.redactor;
        redactor.update();
        Ok(Reply {
            diff: Some(redactor.redact(&diff.text)),
            ..Reply::notice(redactor.redact(&diff.summary))
        })
    }

    pub(crate) fn undo(&self, session: &Session, cancel: &Cancel) -> Result<Reply, Error> {
        let by = &session.sender;
        // The sender may have been shut out while the command waited.
        self.check_undoer(by)?;
        let Some(undone) = self.checkpoints()?.undo(&session.id, by, cancel)? else {
            return Ok(Reply::notice(NOTHING));
        };
        Ok(Reply {
            failed: !undone.complete,
            ..Reply::notice(self.agent.engine.redactor.redact(&undone.summary))
        })
    }

    fn checkpoints(&self) -> Result<&dyn Checkpoints, Error> {
        self.checkpoints.as_deref().ok_or_else(|| {
            Error::new("no checkpoints are taken; that needs the feature undo, and undo.enabled")
        })
    }
}
