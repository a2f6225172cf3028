//! The workspace's checkpoints, for the console.
#![cfg(feature = "undo")]

use std::sync::Arc;

use serde_json::{Value, json};
use tollgate_gateway::sources::{Changes, Sources};
use tollgate_inbox::Undone;
use tollgate_kernel::{Cancel, Error, Redactor, Sender};
use tollgate_text::Secrets;
use tollgate_undo::{Checkpoint, Checkpoints, Which};

use crate::runtime::Runtime;
use crate::wiring::chat_changes::take_back;

const MAX_DIFF_BYTES: usize = 512 << 10;
const MAX_FILES_NAMED: usize = 50;

pub(super) fn add(runtime: &Runtime, sources: &mut Sources) -> Result<(), Error> {
    if runtime.sections().undo.enabled != Some(false) {
        sources.changes = Some(Box::new(Workspace {
            checkpoints: runtime.checkpoints()?,
            secrets: runtime.secrets()?,
        }));
    }
    Ok(())
}

struct Workspace {
    checkpoints: Arc<Checkpoints>,
    secrets: Secrets,
}

impl Changes for Workspace {
    fn list(&self, limit: usize) -> Result<Vec<Value>, Error> {
        let checkpoints = self.checkpoints.list(None, limit)?;
        let shown = checkpoints.iter().map(show);
        Ok(shown.map(|it| self.secrets.redact_json(&it)).collect())
    }

    fn diff(&self, id: &str) -> Result<String, Error> {
        self.secrets.update();
        let diff = self.checkpoints.diff(Which::Id(id), MAX_DIFF_BYTES)?;
        Ok(self.secrets.redact(&diff))
    }

    fn undo(&self, id: &str, by: &Sender) -> Result<Undone, Error> {
        let mut undone = take_back(&self.checkpoints, id, by, &Cancel::default())?;
        undone.summary = self.secrets.redact(&undone.summary);
        Ok(undone)
    }
}

fn show(checkpoint: &Checkpoint) -> Value {
    let files = checkpoint.files.iter();
    let named = files
        .filter(|file| !file.is_gits_own())
        .take(MAX_FILES_NAMED);
    let named = Vec::from_iter(named);
    json!({
        "id": checkpoint.id,
        "time": checkpoint.time,
        "title": checkpoint.title,
        "undoes": checkpoint.undoes,
        "undone": checkpoint.undone,
        "more_files": checkpoint.files.len() - named.len(),
        "files": named,
    })
}
