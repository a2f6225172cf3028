//! Takes the checkpoint before a call, and enters its changes after it, or after its process died.
//!
//! Every function here needs the store's lock.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::lock;

use crate::scan::{Scan, Snapshot};
use crate::scope::Scope;
use crate::store::Lock;
use crate::tree::{Change, Entry, Folder, Hash, Kind, compare};
use crate::{Checkpoints, disk, history, restore};

/// A smaller first checkpoint is over before a bar could be read.
const MIN_BAR_BYTES: u64 = 16 << 20;

/// What is kept about a call while it runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) session: String,
    pub(crate) turn: u64,
    pub(crate) title: String,
    pub(crate) undoes: Option<String>,
    pub(crate) time: u64,
    /// By this time it has ended, even if its process was killed.
    pub(crate) deadline: u64,
    /// The rank of the newest checkpoint when it began.
    pub(crate) rank: i64,
    pub(crate) interrupted: bool,
    pub(crate) unreviewed: bool,
    pub(crate) left_out: BTreeSet<String>,
    /// Whether it is a stretch of a job.
    #[serde(default)]
    pub(crate) is_job: bool,
    /// The checkpoint of the job's last stretch, which this one joins while that is the newest.
    #[serde(default)]
    pub(crate) joins: Option<String>,
}

/// A call that has its checkpoint. If this is dropped, the next user of the store ends it.
pub(crate) struct Running {
    id: String,
    pub(crate) call: Call,
    pub(crate) scope: Scope,
    pub(crate) before: Arc<Folder>,
    _alive: Option<Lock>,
}

/// What a call changed.
pub(crate) struct Entered {
    /// Its checkpoint, if it changed anything.
    pub(crate) id: Option<String>,
    /// The paths that it changed, each from where it stood before the turn.
    pub(crate) changes: Vec<Change>,
    /// The same, each from where it stood before this call.
    pub(crate) own_changes: Vec<Change>,
    pub(crate) left_out: BTreeSet<String>,
}

impl Checkpoints {
    /// Takes the store's lock, and enters the changes of jobs, and of calls whose process has died.
    pub(crate) fn open(&self, cancel: &Cancel) -> Result<Lock, Error> {
        let lock = self.store.lock(cancel)?;
        let rows: Vec<(String, Hash, String, Option<Vec<u8>>)> = self.query(|connection| {
            let sql = "SELECT id, tree, call, paths FROM running WHERE workspace = ?";
            let mut select = connection.prepare(sql)?;
            select
                .query_map([self.workspace()], |row| row.try_into())?
                .collect()
        })?;
        let mut only_jobs_run = true;
        for (id, tree, call, paths) in rows {
            let Some(alive) = self.store.lock_call(&id)? else {
                only_jobs_run &= is_job(&call);
                continue;
            };
            let (Some(before), Ok(mut call)) =
                (self.store.tree(tree)?, serde_json::from_str::<Call>(&call))
            else {
                self.query(|store| store.execute("DELETE FROM running WHERE id = ?", [&id]))?;
                continue;
            };
            call.interrupted = true;
            let scope = Scope::decode(paths.as_deref(), call.undoes.is_some());
            if call.undoes.is_some() {
                restore::remove_drafts(self.rules.root(), &scope);
            }
            self.end(Running {
                id,
                call,
                scope,
                before,
                _alive: Some(alive),
            })?;
        }
        self.enter_jobs(only_jobs_run);
        Ok(lock)
    }

    /// Whether a job that may write is running in this workspace, in any process.
    pub(crate) fn has_running_job(&self) -> Result<bool, Error> {
        let calls: Vec<String> = self.query(|connection| {
            let mut select = connection.prepare("SELECT call FROM running WHERE workspace = ?")?;
            let rows = select.query_map([self.workspace()], |row| row.get(0))?;
            rows.collect()
        })?;
        Ok(calls.iter().any(|call| is_job(call)))
    }

    /// Saves the scope as it is. If it is over a limit, the snapshot only says so.
    pub(crate) fn snapshot(&self, scope: &Scope, cancel: &Cancel) -> Result<Snapshot, Error> {
        self.store.require_room(0)?;
        let head = if scope.is_whole() { self.head()? } else { None };
        let last = head
            .map(|(hash, _)| self.last_tree(hash))
            .transpose()?
            .flatten();
        let mut scan = Scan::saving(self, scope, cancel);
        if last.is_none() || head.is_some_and(|(_, complete)| !complete) {
            let measured = Scan::measuring(self, scope, cancel).run(last.as_ref())?;
            if measured.excess.is_some() {
                return Ok(measured);
            }
            if last.is_none() && measured.bytes >= MIN_BAR_BYTES {
                scan.progress = self.progress.map(|start| start(measured.bytes));
            }
        }
        let snapshot = scan.run(last.as_ref())?;
        self.set_head(scope, &snapshot)?;
        Ok(snapshot)
    }

    pub(crate) fn begin(
        &self,
        mut call: Call,
        scope: Scope,
        before: Snapshot,
    ) -> Result<Running, Error> {
        let id = crate::new_id()?;
        let alive = self.store.lock_call(&id)?;
        call.left_out = before.left_out;
        self.query(|connection| {
            call.rank = history::last_rank(connection)?;
            // A command's planted hooks stay in place until it ends.
            let sql = "SELECT 1 FROM running WHERE workspace = ? AND paths IS NULL";
            call.unreviewed |= connection.prepare(sql)?.exists([self.workspace()])?;
            let call = serde_json::json!(call).to_string();
            let row = params![id, self.workspace(), before.tree.hash, call, scope.encode()];
            connection.execute("INSERT INTO running VALUES (?, ?, ?, ?, ?)", row)
        })?;
        Ok(Running {
            id,
            call,
            scope,
            before: before.tree,
            _alive: alive,
        })
    }

    /// It cannot be cancelled, since a call that was cancelled has changed things too.
    pub(crate) fn end(&self, running: Running) -> Result<Entered, Error> {
        Ok(self.end_keeping(running, |_| {})?.0)
    }

    /// The same for the changes that `keep` leaves. It also gives what the walk found.
    pub(crate) fn end_keeping(
        &self,
        running: Running,
        keep: impl FnOnce(&mut Vec<Change>),
    ) -> Result<(Entered, Snapshot), Error> {
        let Running {
            id: call_id,
            mut call,
            scope,
            before,
            _alive,
        } = running;
        let after = Scan::saving_what_fits(self, &scope, &Cancel::default()).run(Some(&before))?;
        self.set_head(&scope, &after)?;
        let mut changes = compare(&before, &after.tree);
        keep(&mut changes);
        call.left_out.extend(after.left_out.iter().cloned());
        if call.interrupted {
            self.doubt_late_changes(call.deadline, &mut changes);
        }
        let workspace = self.workspace();
        let own_changes = changes.clone();
        let mut overwritten = Vec::new();
        let turn = self.query(|connection| {
            history::remove_others(connection, workspace, &call, &mut changes)?;
            let turn = history::of_turn(connection, workspace, &call)?;
            if let Some(turn) = &turn {
                overwritten = history::merge(connection, &turn.summary.id, &mut changes)?;
                call.left_out.extend(turn.left_out.iter().cloned());
            }
            Ok(turn)
        })?;
        self.count_lines(&mut changes);
        self.count_lines(&mut overwritten);
        let id = turn.as_ref().map_or(&call_id, |turn| &turn.summary.id);
        self.query(|connection| {
            let writing = history::write(connection)?;
            if let Some(turn) = turn.as_ref().filter(|_| !overwritten.is_empty()) {
                // It counts as older than the turn, so that a plain undo means the turn.
                let aside = Call {
                    session: call.session.clone(),
                    title: "changes to what you edited during the turn".into(),
                    time: turn.summary.time.saturating_sub(1),
                    interrupted: call.interrupted,
                    unreviewed: call.unreviewed,
                    ..Call::default()
                };
                history::enter(&writing, workspace, &call_id, &aside, &overwritten)?;
            }
            if (turn.is_some() && !call.is_job) || !changes.is_empty() {
                history::enter(&writing, workspace, id, &call, &changes)?;
            }
            writing.execute("DELETE FROM running WHERE id = ?", [&call_id])?;
            writing.commit()
        })?;
        self.store.forget_call(&call_id);
        let entered = Entered {
            own_changes,
            id: (!changes.is_empty()).then(|| id.clone()),
            changes,
            left_out: call.left_out,
        };
        Ok((entered, after))
    }

    /// The hash of the workspace's last tree, and whether that lacks nothing.
    pub(crate) fn head(&self) -> Result<Option<(Hash, bool)>, Error> {
        let sql = "SELECT tree, complete FROM heads WHERE workspace = ?";
        self.query(|store| {
            store
                .query_row(sql, [self.workspace()], |row| row.try_into())
                .optional()
        })
    }

    pub(crate) fn last_tree(&self, hash: Hash) -> Result<Option<Arc<Folder>>, Error> {
        match lock(&self.last).clone() {
            Some(last) if last.hash == hash => Ok(Some(last)),
            _ => self.store.tree(hash),
        }
    }

    fn set_head(&self, scope: &Scope, snapshot: &Snapshot) -> Result<(), Error> {
        if scope.is_whole() {
            let (complete, time) = (snapshot.gap.is_none(), crate::now().cast_signed());
            let row = params![self.workspace(), snapshot.tree.hash, complete, time];
            self.query(|store| store.execute("REPLACE INTO heads VALUES (?, ?, ?, ?)", row))?;
            *lock(&self.last) = Some(snapshot.tree.clone());
        }
        Ok(())
    }

    /// What changed after a killed call's deadline was someone else's work. A deletion is dated by
    /// the folder that it happened in.
    fn doubt_late_changes(&self, deadline: u64, changes: &mut [Change]) {
        for change in changes {
            let path = disk::under(self.rules.root(), &change.path);
            let nearest = path
                .ancestors()
                .find_map(|path| path.symlink_metadata().ok());
            if nearest.is_some_and(|found| found.ctime() > (deadline / 1000).cast_signed()) {
                change.new = Some(Entry::empty(Kind::Unknown, 0));
            }
        }
    }
}

fn is_job(call: &str) -> bool {
    serde_json::from_str(call).is_ok_and(|call: Call| call.is_job)
}
