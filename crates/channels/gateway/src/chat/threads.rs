//! Finds the session that a client's history belongs to.
//!
//! A client sends the whole history each time, and may have changed it. Only a history that is
//! exactly what this gateway last gave the same sender goes on in its session, with that session's
//! ledger and approvals.

use std::collections::VecDeque;
use std::sync::Mutex;

use serde_json::json;
use tollgate_kernel::{Message, Sender, digest};

use super::request::Chat;
use crate::locked;

const KEPT: usize = 1024;

/// The mark of each recent history, with its conversation unless that has gone on or is in doubt.
#[derive(Default)]
pub(crate) struct Threads(Mutex<VecDeque<(String, Option<String>)>>);

/// What is known of a history by its digest alone.
#[derive(Clone)]
pub(super) struct Mark(String);

impl Mark {
    pub(super) fn of(sender: &Sender, chat: &Chat) -> Self {
        let start = Self(json!([sender.identity(), chat.instructions]).to_string());
        chat.history
            .iter()
            .fold(start, |mark, message| mark.then(message))
    }

    pub(super) fn then(&self, message: &Message) -> Self {
        Self(digest(json!([self.0, message]).to_string()))
    }
}

impl Threads {
    /// A session goes on in one direction only, so a second branch from the same history does not
    /// find it.
    pub(super) fn take(&self, mark: &Mark) -> Option<String> {
        locked(&self.0)
            .iter_mut()
            .find(|(known, _)| *known == mark.0)?
            .1
            .take()
    }

    /// Chats that have read the same cannot be told apart, so then none goes on from there.
    pub(super) fn keep(&self, mark: Mark, conversation: String) {
        let mut threads = locked(&self.0);
        let twin = threads
            .iter()
            .position(|(known, _)| *known == mark.0)
            .and_then(|place| threads.remove(place));
        threads.truncate(KEPT - 1);
        threads.push_front((mark.0, twin.is_none().then_some(conversation)));
    }
}
