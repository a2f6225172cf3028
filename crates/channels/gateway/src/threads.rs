//! Finds the session that a client's history belongs to.
//!
//! A client sends the whole history each time, and may have changed it. Only a history that is
//! exactly what this gateway last gave the same sender goes on in its session, with that session's
//! ledger and approvals.

use std::collections::VecDeque;
use std::sync::Mutex;

use serde_json::json;
use tollgate_kernel::{Sender, digest};

use tollgate_sync::lock;

const MAX_ENTRIES: usize = 1024;

/// The fingerprint of each recent history, with its conversation unless that has gone on or is in
/// doubt.
#[derive(Default)]
pub(crate) struct Threads(Mutex<VecDeque<(Fingerprint, Option<String>)>>);

/// The digest of a list of messages.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Chain(String);

impl Chain {
    pub(crate) fn then(&self, message: &str) -> Self {
        Self(digest(format!("{}\n{message}", self.0)))
    }
}

/// What is known of a history by its digests alone.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    /// Of the sender and the system messages.
    context: String,
    messages: Chain,
}

impl Fingerprint {
    pub(crate) fn new(sender: &Sender, instructions: Option<&str>, messages: &Chain) -> Self {
        Self {
            context: digest(json!([sender.identity(), instructions]).to_string()),
            messages: messages.clone(),
        }
    }

    pub(crate) fn then(&self, message: &str) -> Self {
        Self {
            context: self.context.clone(),
            messages: self.messages.then(message),
        }
    }
}

impl Threads {
    /// A session goes on in one direction only, so a second branch from the same history does not
    /// find it.
    pub(crate) fn take(&self, fingerprint: &Fingerprint) -> Option<String> {
        lock(&self.0)
            .iter_mut()
            .find(|(known, _)| known == fingerprint)?
            .1
            .take()
    }

    /// Chats that have read the same cannot be told apart, so then none goes on from there.
    pub(crate) fn keep(&self, fingerprint: Fingerprint, conversation: String) {
        let mut threads = lock(&self.0);
        let twin = threads
            .iter()
            .position(|(known, _)| *known == fingerprint)
            .and_then(|place| threads.remove(place));
        threads.truncate(MAX_ENTRIES - 1);
        threads.push_front((fingerprint, twin.is_none().then_some(conversation)));
    }
}
