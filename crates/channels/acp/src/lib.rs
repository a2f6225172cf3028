//! Offers the agent to an editor, over version 1 of the Agent Client Protocol.
//!
//! The editor shows a turn and answers its questions. It is never asked to read or write a file, or
//! to run a command, so every effect passes the cascade.
#![forbid(unsafe_code)]

mod call;
mod command;
mod connection;
mod conversation;
mod diff;
mod history;
mod markdown;
mod permission;
mod prompt;
mod server;
mod view;

pub use crate::server::KEY as SESSION_KEY;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema as acp;
pub use server::serve;
use tollgate_kernel::{Agent, Approver, Cancel, Error, Journal, Report, Session};

/// Builds the runtime for a folder that the editor names. The engine is to tell the journal of its
/// calls, after every other journal.
pub type OpenWorkspace<'a> =
    &'a dyn Fn(&Path, Arc<dyn Journal>) -> Result<Arc<dyn Workspace>, Error>;

/// The runtime of one folder, which its sessions share.
pub trait Workspace: Send + Sync {
    /// The loop for one more session.
    fn agent(&self) -> Result<Agent, Error>;

    /// What the person must hear at the start of a session.
    fn notices(&self) -> Vec<String>;

    /// The modes that the editor may choose from.
    fn modes(&self) -> Vec<Mode>;

    /// The id of a session's mode.
    fn mode(&self, session: &str) -> &'static str;

    /// Has the layers judge that session's calls in one of the [`modes`](Self::modes), from now on.
    fn set_mode(&self, session: &str, mode: &str) -> Result<(), Error>;

    /// Who gets the questions, if that is not the editor.
    fn approver(&self) -> Option<&dyn Approver>;

    /// How long a question waits for its answer.
    fn approval_timeout(&self) -> Duration;

    /// What the model may see of a file that the editor has attached. It fails for a forbidden one.
    fn screen(&self, path: &Path, text: &str) -> Result<String, Error>;

    /// The diff of a checkpoint. With an empty `id`, that is the session's last.
    fn diff(&self, session: &Session, id: &str) -> Result<String, Error>;

    /// Carries out `/undo` with these arguments, and says what it did.
    fn undo(&self, session: &Session, arguments: &str) -> Result<String, Error>;

    /// Ends a session's jobs, and removes its private files.
    fn end_session(&self, session: &str);

    /// A token that a signal or the stop switch cancels.
    fn cancel(&self) -> Cancel;

    /// A token that only a signal cancels.
    fn signalled(&self) -> Cancel;

    /// Names the stop switch in the report of a turn that it cancelled.
    fn explain(&self, report: Report) -> Report;
}

/// A level of autonomy, as the editor's menu shows it.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "a workspace builds it")]
pub struct Mode {
    /// The level's name in the config.
    pub id: &'static str,
    /// Its name in the menu.
    pub name: &'static str,
    /// What it lets the agent do.
    pub description: &'static str,
}

/// The error for a request that the editor or its user has to correct.
fn refusal(message: impl ToString) -> acp::Error {
    acp::Error::new(acp::ErrorCode::InvalidParams.into(), message.to_string())
}

/// The error for a request that the runtime could not carry out.
fn failure(message: impl ToString) -> acp::Error {
    acp::Error::new(acp::ErrorCode::InternalError.into(), message.to_string())
}
