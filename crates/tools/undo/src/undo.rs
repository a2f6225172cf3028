//! Decides what an undo restores and what it leaves alone. An undo is a call with a checkpoint of
//! its own, which is why it can be undone, and can go on after it was killed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::OptionalExtension;
use tollgate_kernel::{Cancel, Error};

use crate::api::first;
use crate::history::{self, Stored};
use crate::record::Call;
use crate::repository::{UsedSince, stage_the_same};
use crate::restore::Restorer;
use crate::scan::{Scan, unsaved};
use crate::scope::Scope;
use crate::tree::{Change, Entry, Folder, Kind, Node, is_within, same, shown, split};
use crate::{Checkpoints, LeftAlone, Undo, Undone, Which, disk};

const EDITED: &str = "it has been edited since; --force restores it anyway";
const IN_USE: &str = "the repository has been used since; --force removes it anyway";
const JOB_RUNS: &str = "A job is still running, and may change these files again.";

/// The paths that stay as they are, each with the reason.
type Refusals = BTreeMap<Vec<u8>, String>;

impl Checkpoints {
    /// Takes changes back, enters that in the audit log, and has the model told.
    pub fn undo(&self, undo: &Undo<'_>, cancel: &Cancel) -> Result<Undone, Error> {
        if !self.store.exists() {
            return Err(self.not_found(undo.which));
        }
        let _lock = self.open(cancel)?;
        let (target, changes) = self.choose(undo)?;
        let undid = target.summary.id.clone();
        if let Some(journal) = &self.journal {
            journal(&undid, undo)?;
        }
        let scope = Scope::of(
            changes.iter().map(|change| change.path.clone()).collect(),
            true,
        );
        let before = Scan::saving_what_fits(self, &scope, cancel).run(None)?;
        let time = crate::now();
        let call = Call {
            session: target.summary.session.clone(),
            title: format!("undo {undid}"),
            undoes: Some(undid.clone()),
            time,
            // A slow disk restores a hundred files a second.
            deadline: time + 60_000 + 10 * changes.len() as u64,
            unreviewed: target.interrupted || target.unreviewed,
            ..Call::default()
        };
        let running = self.begin(call, scope, before)?;
        let mut notes = notes(&target);
        if self.has_running_job()? {
            notes.push(JOB_RUNS.into());
        }
        let mut refusals = Refusals::new();
        let now = &running.before;
        let used = UsedSince::find(self.rules.root(), target.summary.time, &changes, |change| {
            let current = now.find(&change.path).map(|node| node.entry);
            !same(current, change.old) && (change.edited || self.is_edited(change, now))
        });
        let mut wanted: Vec<_> = changes.iter().collect();
        if !undo.force {
            for folder in used.made_by(&changes) {
                wanted.retain(|change| !is_within(&change.path, folder));
                refusals.insert(folder.to_vec(), IN_USE.into());
            }
        }
        if wanted.iter().any(|change| used.needs(change)) {
            wanted.retain(|change| !used.needs(change));
            notes.push("Git's new objects are kept, since later work may need them.".into());
        }
        refusals.extend(self.restore(&target, &wanted, now, undo.force, cancel));
        let entered = self.end(running)?;
        let restored = history::files(&entered.changes);
        let removed = restored.iter().filter(|file| file.change == "deleted");
        let left_alone = refusals.into_iter();
        let undone = Undone {
            undid,
            id: entered.id,
            removed: removed.map(|file| file.path.clone()).collect(),
            restored: restored.into_iter().map(|file| file.path).collect(),
            left_alone: left_alone
                .map(|(path, reason)| LeftAlone {
                    path: shown(&path),
                    reason,
                })
                .collect(),
            notes,
        };
        if undo.path.is_none() && undone.left_alone.is_empty() {
            self.mark_undone(&undone)?;
        }
        self.leave_notice(&target.summary, &undone)?;
        // The undo is done, and the next call prunes again.
        _ = self.prune();
        Ok(undone)
    }

    /// The checkpoint that is meant, and those of its changes that are.
    fn choose(&self, undo: &Undo<'_>) -> Result<(Stored, Vec<Change>), Error> {
        let path = undo
            .path
            .as_deref()
            .map(|path| self.relative(path))
            .transpose()?;
        let all = self.query(|connection| history::all(connection, self.workspace()))?;
        for mut stored in all
            .iter()
            .filter(|stored| undo.which.matches(&stored.summary))
        {
            let undid = stored.summary.undoes.as_ref().filter(|_| stored.partial);
            match undo.which {
                Which::Session(_) if stored.summary.undone => continue,
                Which::Newest => {
                    let unfinished = all.iter().find(|other| Some(&other.summary.id) == undid);
                    stored = unfinished.unwrap_or(stored);
                }
                _ => {}
            }
            let mut changes = self.query(|store| history::changes(store, &stored.summary.id))?;
            let Some(path) = &path else {
                return Ok((stored.clone(), changes));
            };
            if changes.iter().any(|change| is_within(&change.path, path)) {
                // The folders on the way come back too, if they went.
                changes.retain(|change| {
                    is_within(&change.path, path)
                        || is_within(path, &change.path) && change.new.is_none()
                });
                return Ok((stored.clone(), changes));
            }
        }
        Err(match path {
            Some(path) => Error::new(format!(
                "no change to {:?} was found; `tollgate changes` lists what changed",
                shown(&path)
            )),
            None => self.not_found(undo.which),
        })
    }

    /// A path from the workspace. If it is a link, the link itself is meant.
    fn relative(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let resolved = match path.parent().zip(path.file_name()) {
            Some((parent, name)) => self.rules.resolve(parent)?.join(name),
            None => self.rules.resolve(path)?,
        };
        let inside = resolved.strip_prefix(self.rules.root());
        let inside = inside.map_err(|_| Error::new(format!("{path:?} is not in the workspace")))?;
        Ok(inside.as_os_str().as_bytes().to_vec())
    }

    fn restore(
        &self,
        target: &Stored,
        changes: &[&Change],
        now: &Folder,
        force: bool,
        cancel: &Cancel,
    ) -> Refusals {
        let mut refusals = Refusals::new();
        let mut work = Vec::new();
        for &change in changes {
            let current = now.find(&change.path);
            let is_left_out = |entry: Entry| entry.kind == Kind::LeftOut;
            let is_only_noted = change.old.is_some_and(is_left_out) && change.new.is_none()
                || change.new.is_some_and(is_left_out) && change.old.is_none();
            if is_only_noted || same(current.map(|node| node.entry), change.old) {
                continue;
            }
            match self.objection(target, change, now, force) {
                Some(reason) => _ = refusals.insert(change.path.clone(), reason.into()),
                None => work.push((change, current)),
            }
        }
        let mut restorer = Restorer::new(self.rules.root(), &self.store);
        // What is in the way goes first, from the deepest up; then all comes back from the top.
        let is_in_the_way = |change: &Change, node: &Node| {
            change
                .old
                .is_none_or(|old| old.is_folder() != node.entry.is_folder())
        };
        for (change, current) in work.iter_mut().rev() {
            if let Some(node) = current.take_if(|node| is_in_the_way(change, node))
                && let Err(error) = cancel
                    .check()
                    .and_then(|()| restorer.remove(&change.path, node))
            {
                refusals.insert(change.path.clone(), error.to_string());
            }
        }
        for (change, current) in work {
            if let Some(old) = change.old
                && !refusals.contains_key(&change.path)
                && let Err(error) = cancel
                    .check()
                    .and_then(|()| restorer.put(&change.path, current, old))
            {
                refusals.insert(change.path.clone(), error.to_string());
            }
        }
        let failed = restorer.finish().into_iter();
        refusals.extend(failed.map(|(path, error)| (path, error.to_string())));
        refusals
    }

    /// Why a path must stay as it is now.
    fn objection(
        &self,
        target: &Stored,
        change: &Change,
        now: &Folder,
        force: bool,
    ) -> Option<&'static str> {
        let current = now.find(&change.path).map(|node| node.entry);
        let path = disk::under(self.rules.root(), &change.path);
        if self.rules.forbids(&path) {
            return Some("it is a forbidden path");
        }
        if let Some(old) = change.old {
            if !old.has_content() && !old.is_folder() {
                return Some("no copy was saved: it was too large, unreadable or not a plain file");
            }
            if old.is_folder() && old.kind != Kind::Folder && !current.is_some_and(Entry::is_folder)
            {
                return Some("what it held was not saved");
            }
            if self.was_reverted(&change.path, old) {
                return Some("that version was reverted, as an unapproved git hook or setting");
            }
        }
        if force {
            return None;
        }
        let is_protected = || tollgate_paths::judge_change("", &path).is_some();
        if target.unreviewed && change.old.is_some_and(Entry::has_content) && is_protected() {
            return Some("a command that was running may have planted it; --force restores it");
        }
        if current.is_some_and(|current| current.kind == Kind::Unsaved) {
            return Some("no copy of it can be saved, so it would be lost; --force goes ahead");
        }
        // An undo that was killed may have done the first of a path's two steps.
        let is_half_done = change.old.is_some_and(|old| {
            let was_folder = change.new.is_some_and(Entry::is_folder);
            match current {
                None => change.new.is_some() && old.is_folder() != was_folder,
                Some(current) => current.is_folder() && old.is_folder() && !was_folder,
            }
        });
        let parent = now.find(split(&change.path).0);
        let is_hidden = parent.is_some_and(|parent| parent.entry.kind == Kind::Closed);
        if is_hidden {
            return Some("its folder could not be read; run undo again");
        }
        (change.edited || self.is_edited(change, now) && !is_half_done).then_some(EDITED)
    }

    /// Whether the path is no longer as the change left it.
    fn is_edited(&self, change: &Change, now: &Folder) -> bool {
        let node = now.find(&change.path);
        let current = node.map(|node| node.entry);
        // There may be room by now for a file that could not be saved then.
        let as_unsaved = node.map(|node| unsaved(node.entry.mode, node.entry.size, node.stamp));
        !same(current, change.new)
            && as_unsaved != change.new
            && !stage_the_same(&self.store, &change.path, [current, change.new])
    }

    /// Whether the guard of git's hooks and settings has kept this very content as one it reverted.
    fn was_reverted(&self, path: &[u8], entry: Entry) -> bool {
        let Some(Ok(reviews)) = self.reverted.as_deref().map(Path::read_dir) else {
            return false;
        };
        reviews.flatten().any(|review| {
            let copy = std::fs::read(disk::under(&review.path(), path));
            copy.is_ok_and(|copy| blake3::hash(&copy) == entry.hash)
        })
    }

    /// Undoing an undo brings its checkpoint back, and so on down the chain.
    fn mark_undone(&self, undone: &Undone) -> Result<(), Error> {
        self.query(|connection| {
            let writing = history::write(connection)?;
            writing.execute(
                "UPDATE checkpoints SET partial = 0 WHERE id = ?",
                [&undone.id],
            )?;
            let sql = "UPDATE checkpoints SET undone = ? WHERE id = ? RETURNING undoes";
            let mut seen = BTreeSet::new();
            let mut next = Some(undone.undid.clone());
            while let Some(id) = next.filter(|id| seen.insert(id.clone())) {
                let is_undone = seen.len() % 2 == 1;
                next = writing
                    .query_row(sql, (is_undone, id), |row| row.get(0))
                    .optional()?
                    .flatten();
            }
            writing.commit()
        })
    }
}

fn notes(target: &Stored) -> Vec<String> {
    let mut notes = Vec::new();
    if !target.left_out.is_empty() {
        notes.push(format!(
            "Left out of the checkpoint, and so not restored, since a tool can make them again: {}",
            first(target.left_out.iter().cloned()).join(", ")
        ));
    }
    if target.interrupted {
        notes.push(
            "Tollgate was killed during this, so an edit made just after counts as the agent's."
                .into(),
        );
    }
    notes
}
