//! A standing approval, as it is stored.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use tollgate_kernel::Session;

use crate::line::quote;

/// One standing approval. Its JSON is part of the store's format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Approval {
    /// Its number, which no other ever gets.
    #[serde(skip)]
    pub id: i64,
    /// The calls that it covers.
    pub rule: Rule,
    /// The workspace that it holds in.
    pub workspace: String,
    /// The identity of the one sender whose calls it covers.
    pub sender: String,
    /// The channel that they must come on. An MCP host is the operator too, but is not the person.
    pub channel: String,
    /// Who gave it.
    pub by: String,
    /// When, in milliseconds since 1970.
    pub time: i64,
    /// The reasons that were asked. A rule answers no other.
    pub(crate) reasons: BTreeSet<String>,
    /// How the call that was asked about reached beyond undo. A rule covers no wider reach.
    pub(crate) gaps: BTreeSet<String>,
    /// With none, it is for the workspace, and lasts until it is revoked.
    pub(crate) term: Option<Term>,
}

/// The calls that an approval covers. Its `Display` says so to a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// Every call that the sandbox confines and a checkpoint covers.
    Undoable,
    /// A command that starts with these words, and has no option that could run a program.
    CommandPrefix(Vec<String>),
    /// The command of exactly these words.
    Command(Vec<String>),
    /// Writing and editing files under this folder of the workspace.
    EditsUnder(String),
    /// Writing and editing this file at the top of the workspace.
    EditsOf(String),
    /// The connections of commands to this host, at any public address.
    Host(String),
}

/// What ends an approval for a session.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Term {
    pub(crate) session: String,
    /// In milliseconds since 1970.
    pub(crate) expires: i64,
    /// The process that it ends with.
    pub(crate) holder: Option<String>,
    /// If a stop ends it, the id of the last stop or resume before it.
    pub(crate) last_stop: Option<String>,
}

impl Approval {
    /// The id of its session, unless it is for the workspace.
    pub fn session(&self) -> Option<&str> {
        Some(&self.term.as_ref()?.session)
    }

    /// When it ends at the latest, in milliseconds since 1970.
    pub fn expires(&self) -> Option<i64> {
        Some(self.term.as_ref()?.expires)
    }

    pub(crate) fn is_for(&self, session: &Session) -> bool {
        self.sender == session.sender.identity()
            && self.channel == session.sender.channel
            && self.session().is_none_or(|id| id == session.id)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undoable => write!(out, "all that can be undone"),
            Self::CommandPrefix(words) => write!(out, "`{} …`", quote(words)),
            Self::Command(words) => write!(out, "exactly `{}`", quote(words)),
            Self::EditsUnder(folder) => write!(out, "edits under `{folder}/`"),
            Self::EditsOf(file) => write!(out, "edits of `{file}`"),
            Self::Host(host) => write!(out, "connections to `{host}`"),
        }
    }
}
