//! Says when a conversation's session is over, so that its jobs and its private files can go.

use std::collections::HashMap;
use std::sync::Mutex;

use tollgate_sync::lock;

type Listener = Box<dyn Fn(&str) + Send + Sync>;

/// The session that each conversation has used since this process began.
#[derive(Default)]
pub(crate) struct OpenSessions {
    pub(crate) on_end: Option<Listener>,
    by_conversation: Mutex<HashMap<String, String>>,
}

/// Ends a session that lasts for one turn, when this is dropped.
pub(crate) struct SingleTurn<'a>(&'a OpenSessions, String);

impl OpenSessions {
    /// Notes a conversation's session, and ends any earlier one.
    pub(crate) fn open(&self, conversation: &str, session: &str) {
        let earlier = lock(&self.by_conversation).insert(conversation.into(), session.into());
        if let Some(earlier) = earlier.filter(|earlier| earlier != session) {
            self.end(&earlier);
        }
    }

    pub(crate) fn open_for_one_turn(&self, session: &str) -> SingleTurn<'_> {
        SingleTurn(self, session.into())
    }

    /// Ends a conversation's session. It stays noted, since a turn that is still running may start
    /// more in it.
    pub(crate) fn reset(&self, conversation: &str) {
        let session = lock(&self.by_conversation).get(conversation).cloned();
        if let Some(session) = session {
            self.end(&session);
        }
    }

    pub(crate) fn forget(&self, conversation: &str) {
        self.reset(conversation);
        lock(&self.by_conversation).remove(conversation);
    }

    pub(crate) fn end(&self, session: &str) {
        if let Some(on_end) = &self.on_end {
            on_end(session);
        }
    }
}

impl Drop for SingleTurn<'_> {
    fn drop(&mut self) {
        self.0.end(&self.1);
    }
}
