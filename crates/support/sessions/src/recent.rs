//! The sessions whose turns ended last, so that a busy conversation is not read again for each
//! message.

use std::collections::VecDeque;

use tollgate_kernel::{Message, Session};

const MAX_SESSIONS: usize = 4;

/// Each session with the revision that it was saved as.
#[derive(Default)]
pub(crate) struct Recent(VecDeque<(Session, i64)>);

impl Recent {
    /// Keeps a copy if the session has just had an answer. Copies share their records.
    pub(crate) fn note(&mut self, session: &Session, revision: i64) {
        self.0.retain(|(kept, _)| kept.id != session.id);
        if let Some(Message::Assistant { exchanges, .. }) = session.transcript.last()
            && exchanges.is_empty()
        {
            self.0.push_front((session.clone(), revision));
            self.0.truncate(MAX_SESSIONS);
        }
    }

    /// The session with this id, unless it has been saved again since.
    pub(crate) fn take(&mut self, id: &str, revision: i64) -> Option<Session> {
        let index = self.0.iter().position(|(kept, _)| kept.id == id)?;
        let (session, kept_revision) = self.0.remove(index)?;
        (kept_revision == revision).then_some(session)
    }
}
