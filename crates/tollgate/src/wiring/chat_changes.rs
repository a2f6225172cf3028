//! Joins the checkpoints to the inbox, for `/diff` and `/undo` in a conversation of `serve`.
#![cfg(all(feature = "serve", feature = "undo"))]

use std::sync::Arc;

use tollgate_inbox::{Diff, Service, Undone};
use tollgate_kernel::{Cancel, Error, Sender};
use tollgate_undo::{Checkpoint, Checkpoints, Undo, Which};

use crate::runtime::Runtime;

/// How far back a conversation's checkpoints are searched. Each undo adds one of its own.
const MAX_SEARCHED: usize = 200;

pub(super) fn join(runtime: &Runtime, service: &mut Service) -> Result<(), Error> {
    if runtime.sections().undo.enabled != Some(false) {
        service.checkpoints(ChatChanges(runtime.checkpoints()?));
    }
    Ok(())
}

struct ChatChanges(Arc<Checkpoints>);

impl ChatChanges {
    /// Both commands go by this, so that a diff shows what an undo would take back.
    fn last(&self, session: &str) -> Result<Option<Checkpoint>, Error> {
        // Usually it is the newest, and then no other's files need be read.
        let mut newest = self.0.list(Some(session), 1)?;
        if let Some(checkpoint) = newest.pop_if(|newest| can_be_undone(newest)) {
            return Ok(Some(checkpoint));
        }
        let mut newest_first = self.0.list(Some(session), MAX_SEARCHED)?.into_iter();
        Ok(newest_first.find(can_be_undone))
    }
}

fn can_be_undone(checkpoint: &Checkpoint) -> bool {
    checkpoint.undoes.is_none() && !checkpoint.undone
}

impl tollgate_inbox::Checkpoints for ChatChanges {
    fn diff(&self, session: &str, max_bytes: usize) -> Result<Option<Diff>, Error> {
        let Some(checkpoint) = self.last(session)? else {
            return Ok(None);
        };
        let id = &checkpoint.id;
        let files = checkpoint.lines().join("\n");
        Ok(Some(Diff {
            summary: format!("What /undo would take back (tollgate changes {id}):\n{files}"),
            text: self.0.diff(Which::Id(id), max_bytes)?,
        }))
    }

    fn undo(&self, session: &str, by: &Sender, cancel: &Cancel) -> Result<Option<Undone>, Error> {
        let Some(checkpoint) = self.last(session)? else {
            return Ok(None);
        };
        take_back(&self.0, &checkpoint.id, by, cancel).map(Some)
    }
}

/// Undoes the checkpoint `id`, and says what to do about anything that was left alone.
pub(super) fn take_back(
    checkpoints: &Checkpoints,
    id: &str,
    by: &Sender,
    cancel: &Cancel,
) -> Result<Undone, Error> {
    let undone = checkpoints.undo(&Undo::new(Which::Id(id), by), cancel)?;
    let complete = undone.left_alone.is_empty();
    let mut summary = undone.to_string();
    if !complete {
        summary += &format!("\nThe operator can restore the rest: tollgate undo {id} --force");
    }
    Ok(Undone { summary, complete })
}
