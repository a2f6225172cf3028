//! Checkpoints of the workspace, and taking changes back.
#![allow(dead_code, reason = "the store is not joined yet")]

mod api;
mod settings;

pub use api::{Checkpoint, FileChange, LeftAlone, Uncovered, Undo, Undone, Which};
pub use settings::Settings;
use tollgate_kernel::{Cancel, Effect, Error};

/// The checkpoints of one workspace. None is taken yet, so nothing is covered.
#[derive(Default)]
#[non_exhaustive]
pub struct Checkpoints;

impl Checkpoints {
    /// Whether a checkpoint would hold all that these effects can change in the workspace. What
    /// else the sandbox grants a process, such as the network or `write_paths`, is not judged here.
    pub fn covers(&self, _effects: &[Effect], _cancel: &Cancel) -> Result<(), Uncovered> {
        Err(Uncovered::Off)
    }

    /// The newest `limit` checkpoints, of one session or of all, newest first.
    pub fn list(&self, _session: Option<&str>, _limit: usize) -> Result<Vec<Checkpoint>, Error> {
        Ok(Vec::new())
    }

    /// One checkpoint.
    pub fn find(&self, _which: Which<'_>) -> Result<Checkpoint, Error> {
        Err(Error::new(Uncovered::Off))
    }

    /// A checkpoint's unified diff, without secrets, and cut to about `max_bytes`.
    pub fn diff(&self, _which: Which<'_>, _max_bytes: usize) -> Result<String, Error> {
        Err(Error::new(Uncovered::Off))
    }

    /// Takes changes back, enters that in the audit log, and has the model told.
    pub fn undo(&self, _undo: &Undo<'_>, _cancel: &Cancel) -> Result<Undone, Error> {
        Err(Error::new(Uncovered::Off))
    }
}
