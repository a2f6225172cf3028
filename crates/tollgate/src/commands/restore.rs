//! `tollgate restore`. It reads no config, which a new machine may not have yet.
#![cfg(feature = "backup")]

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tollgate_backup::{NAMED_KEY, NAMED_LOG, Restore, Totals};
use tollgate_kernel::Error;
use tollgate_sessions::Sessions;

use super::sessions::TERMINAL_KEY;
use super::{Command, CommandResult, Options};
use crate::settings::Settings;
use crate::{places, terminal, wiring};

/// The key of a workspace's session is one of these and its path.
const WORKSPACE_KEYS: &[&str] = &[
    TERMINAL_KEY,
    #[cfg(feature = "acp")]
    tollgate_acp::SESSION_KEY,
];

#[derive(clap::Args)]
pub(super) struct Args {
    /// The archive that `backup` wrote; - is standard input
    file: PathBuf,
    /// The workspaces at or below OLD are now at NEW, and their checkpoints and sessions follow
    #[arg(long, value_name = "OLD=NEW", value_parser = Move::parse)]
    moved: Vec<Move>,
}

#[derive(Clone)]
struct Move {
    old: PathBuf,
    new: PathBuf,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let state = places::state()?;
        let refused = |cause: &dyn std::fmt::Display| {
            Error::new(format!(
                "nothing was restored from {:?}: {cause}",
                self.file
            ))
        };
        let mut source = self.open().map_err(|error| refused(&error))?;
        let restore = Restore::begin(&state)?;
        let (totals, workspaces) = self
            .prepare(&restore, &mut source)
            .map_err(|it| refused(&it))?;
        restore.finish()?;

        let absent = workspaces.iter().filter(|workspace| !workspace.is_dir());
        let absent = Vec::from_iter(absent.map(|workspace| workspace.to_string_lossy()));
        if options.json {
            terminal::print_json(&json!({
                "state": state.to_string_lossy(), "files": totals.files, "bytes": totals.bytes,
                "absent_workspaces": absent,
            }))?;
        } else {
            let (files, state) = (totals.files, state.display());
            terminal::print(&format!("Restored {files} files into {state}."))?;
        }
        if !absent.is_empty() {
            terminal::note(&format!(
                "These workspaces have checkpoints or sessions, and are not here: {absent:?}. \
                Put them back, or restore again with --moved OLD=NEW."
            ));
        }
        note_named_files(&state);
        Ok(ExitCode::SUCCESS)
    }
}

impl Args {
    fn open(&self) -> io::Result<Box<dyn Read>> {
        if self.file == Path::new("-") {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(File::open(&self.file)?))
    }

    /// Makes the draft ready to be used, and returns its workspaces.
    fn prepare(
        &self,
        restore: &Restore,
        source: &mut dyn Read,
    ) -> Result<(Totals, BTreeSet<PathBuf>), Error> {
        let totals = restore.unpack(source)?;
        let draft = restore.draft();
        let state = places::state()?;
        let stores = wiring::runtime(Settings::parse("")?).stores()?;
        for store in stores.iter().filter_map(|it| it.moved(&state, &draft)) {
            store.check()?;
        }
        let mut moved = Moved::new(&self.moved);
        move_sessions(&draft, &mut moved)?;
        #[cfg(feature = "undo")]
        move_checkpoints(&draft, &mut moved)?;
        Ok((totals, moved.finish()?))
    }
}

impl Move {
    fn parse(text: &str) -> Result<Self, String> {
        let paths = text.split_once('=').filter(|(old, _)| old.starts_with('/'));
        let (old, new) = paths.ok_or("write the old whole path, =, and the new one")?;
        let new = Path::new(new).canonicalize();
        Ok(Self {
            old: old.into(),
            new: new.map_err(|error| format!("the new folder cannot be used: {error}"))?,
        })
    }
}

/// Gives each workspace its new path, and remembers which it has seen.
struct Moved<'a> {
    moves: &'a [Move],
    before: BTreeSet<PathBuf>,
    after: BTreeSet<PathBuf>,
    /// The paths that a workspace was moved to.
    targets: BTreeSet<PathBuf>,
}

impl<'a> Moved<'a> {
    fn new(moves: &'a [Move]) -> Self {
        Self {
            moves,
            before: BTreeSet::new(),
            after: BTreeSet::new(),
            targets: BTreeSet::new(),
        }
    }

    /// The new path, if it has one. The first move that fits counts.
    fn follow(&mut self, workspace: &Path) -> Option<PathBuf> {
        let new = self.moves.iter().find_map(|Move { old, new }| {
            let below = workspace.strip_prefix(old).ok()?;
            Some(new.iter().chain(below).collect::<PathBuf>())
        });
        self.before.insert(workspace.into());
        self.after.insert(new.clone().unwrap_or(workspace.into()));
        let new = new.filter(|new| new != workspace);
        self.targets.extend(new.clone());
        new
    }

    fn finish(self) -> Result<BTreeSet<PathBuf>, Error> {
        let before = &self.before;
        for Move { old, .. } in self.moves {
            if !before.iter().any(|workspace| workspace.starts_with(old)) {
                return Err(Error::new(format!(
                    "it has no workspace at or below {old:?} (--moved); it has {before:?}"
                )));
            }
        }
        let is_moved = |path: &Path| self.moves.iter().any(|it| path.starts_with(&it.old));
        if let Some(taken) = self
            .targets
            .intersection(before)
            .find(|path| is_moved(path))
        {
            return Err(Error::new(format!(
                "{taken:?} is both the old path of one workspace and the new path of another"
            )));
        }
        Ok(self.after)
    }
}

fn move_sessions(state: &Path, moved: &mut Moved<'_>) -> Result<(), Error> {
    let file = state.join("sessions.db");
    if !file.exists() {
        return Ok(());
    }
    let sessions = Sessions::new(file);
    for key in BTreeSet::from_iter(sessions.list()?.into_iter().map(|listed| listed.key)) {
        for start in WORKSPACE_KEYS {
            if let Some(workspace) = key.strip_prefix(start)
                && let Some(new) = moved.follow(workspace.as_ref())
            {
                sessions.move_key(&key, &format!("{start}{}", new.display()))?;
            }
        }
    }
    Ok(())
}

#[cfg(feature = "undo")]
fn move_checkpoints(state: &Path, moved: &mut Moved<'_>) -> Result<(), Error> {
    let workspaces = tollgate_undo::Workspaces::new(places::checkpoints(state));
    for workspace in workspaces.list()? {
        if let Some(new) = moved.follow(&workspace) {
            workspaces.rename(&workspace, &new)?;
        }
    }
    Ok(())
}

fn note_named_files(state: &Path) {
    for (name, setting) in [(NAMED_KEY, "key_file"), (NAMED_LOG, "audit_log")] {
        let file = state.join(name);
        if file.exists() {
            terminal::note(&format!(
                "The file that receipts.{setting} named is now at {file:?}; name that in the config."
            ));
        }
    }
}
