//! `tollgate backup`.
#![cfg(feature = "backup")]

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tollgate_backup::{Backup, Saved};
use tollgate_kernel::Error;

use super::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::runtime::Runtime;
use crate::wiring::audit;
use crate::{places, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The archive to write, such as tollgate.tar.gz; - is standard output
    file: PathBuf,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime_to_inspect()?;
        let backup = plan(&runtime)?;
        if self.file == Path::new("-") {
            if io::stdout().is_terminal() {
                return Err(Failure::usage(
                    "a backup is not written to a terminal; name a file, or pipe it",
                ));
            }
            note_skipped(&backup.write(&mut io::stdout().lock())?);
            return Ok(ExitCode::SUCCESS);
        }
        let saved = backup.save(&self.file)?;
        note_skipped(&saved);
        let (files, bytes) = (saved.totals.files, saved.totals.bytes);
        if options.json {
            let file = self.file.to_string_lossy();
            terminal::print_json(&json!({ "file": file, "files": files, "bytes": bytes }))?;
        } else {
            terminal::print(&format!(
                "Saved {files} files of {} in {}.\nIt holds your keys and sign-ins, and is not \
                encrypted. The config and the workspace are not in it.",
                backup.state.display(),
                self.file.display()
            ))?;
        }
        if is_in_workspace(&self.file, &runtime) {
            terminal::note("An agent that works in this folder can read the backup; move it away.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn plan(runtime: &Runtime) -> Result<Backup, Error> {
    let state = places::state()?;
    let files = state.read_dir().into_iter().flatten().flatten();
    let mut logs = Vec::from_iter(
        files
            .map(|entry| entry.path())
            .filter(|it| audit::is_log(it)),
    );
    logs.push(audit::log_file(runtime)?);
    logs.retain(|log| log.is_file());
    let key = Some(audit::key_file(runtime)?).filter(|key| !key.starts_with(&state));
    Ok(Backup { state, logs, key })
}

fn note_skipped(saved: &Saved) {
    if let Some(first) = saved.skipped.first() {
        terminal::note(&format!(
            "Links and overlong paths are not saved: {} in all, such as {first:?}.",
            saved.skipped.len()
        ));
    }
}

fn is_in_workspace(file: &Path, runtime: &Runtime) -> bool {
    file.canonicalize()
        .is_ok_and(|file| file.starts_with(audit::workspace(runtime)))
}
