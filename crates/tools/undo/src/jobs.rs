//! Keeps a checkpoint open for each job that may write, and enters its changes in stretches.
//!
//! A stretch ends before any other call's checkpoint begins, so the two never hide each other's
//! version of a file. It belongs to the session's latest turn that changed something, so that undo
//! takes turns back in their order.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tollgate_jobs::{CLOCK_LAG, Job};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::lock;

use crate::record::{Call, Running};
use crate::scope::Scope;
use crate::tree::{Change, Entry, Hash, is_within};
use crate::{Checkpoints, disk, fact};

/// If the runtime is killed, what changed this long after a stretch began may be anyone's work. A
/// job that writes begins a new stretch well before that.
const LEASE_MILLIS: u64 = 30_000;

/// A job, and its current stretch.
pub(crate) struct Followed {
    job: Arc<Job>,
    running: Running,
}

impl Call {
    /// The same call, as the stretch of a job that begins now.
    pub(crate) fn into_stretch(self) -> Self {
        let time = crate::now();
        Self {
            is_job: true,
            time,
            deadline: time + LEASE_MILLIS,
            ..self
        }
    }
}

impl Checkpoints {
    /// Keeps the checkpoint of the call that started `job` open until that has ended.
    pub(crate) fn follow(self: &Arc<Self>, job: &Arc<Job>, running: Running) {
        lock(&self.followed).push(Followed {
            job: Arc::clone(job),
            running,
        });
        let checkpoints = Arc::clone(self);
        job.follow(move |job| {
            if let Err(error) = checkpoints.open(&Cancel::default()) {
                give_up(job, &error);
                // Whoever opens the store next enters the stretch, as it does a killed call's.
                lock(&checkpoints.followed).retain(|it| !std::ptr::eq(&*it.job, job));
            }
        });
    }

    /// Enters what the jobs have changed. While another call runs, only those that have ended are
    /// entered, since its changes would be taken for theirs. It needs the store's lock.
    pub(crate) fn enter_jobs(&self, is_alone: bool) {
        let mut followed = lock(&self.followed);
        let due = followed.extract_if(.., |it| is_alone || it.job.is_gone());
        let mut due: Vec<Followed> = due.collect();
        // What two jobs could both have changed goes to the first, and one that has just ended is
        // the likelier.
        due.sort_by_cached_key(|it| !it.job.is_gone());
        for Followed { job, running } in due {
            match self.next_stretch(&job, running) {
                Ok(Some(running)) => followed.push(Followed { job, running }),
                Ok(None) => {}
                Err(error) => give_up(&job, &error),
            }
        }
    }

    /// From now on, the changes of this session's jobs belong to this turn.
    pub(crate) fn move_jobs_to(&self, session: &str, turn: u64) {
        for followed in lock(&self.followed).iter_mut() {
            if followed.job.session == session {
                followed.running.call.turn = turn;
            }
        }
    }

    fn next_stretch(&self, job: &Job, running: Running) -> Result<Option<Running>, Error> {
        // Asked before the walk, which must see the job's last change if no other follows.
        let is_last = job.is_gone();
        let call = running.call.clone();
        let began = SystemTime::UNIX_EPOCH + Duration::from_millis(call.time);
        let mut next = call.into_stretch();
        let (entered, after) = self.end_keeping(running, |changes| {
            remove_edits(self.rules.root(), changes, began, job.write_times());
        })?;
        let has_changed = entered.id.is_some();
        if has_changed {
            job.update_fact("changed", |earlier| fact::after(earlier, &entered));
            next.joins = entered.id;
        }
        let running = (!is_last).then(|| self.begin(next, Scope::default(), after));
        if has_changed {
            // The changes are entered, and the next call prunes again.
            _ = self.prune();
        }
        running.transpose()
    }
}

/// A job whose changes cannot be entered must not go on making them.
fn give_up(job: &Job, error: &Error) {
    job.fail(&format!(
        "was ended, since its changes cannot be entered in a checkpoint: {error}"
    ));
}

/// Takes out the files that were written since the stretch `began`, at a time when the job wrote
/// nothing, with the folders that were made for them. To move, delete or empty a file takes no
/// write, so those stay the job's.
fn remove_edits(
    root: &Path,
    changes: &mut Vec<Change>,
    began: SystemTime,
    may_have_written: impl Fn(SystemTime) -> bool,
) {
    let old: HashSet<Hash> = changes.iter().filter_map(|it| Some(it.old?.hash)).collect();
    let is_edit = |change: &mut Change| {
        // A stamp from just before the stretch may only lag. The content tells: a file that was
        // written earlier and then moved has what the stretch began with.
        let is_old = change.new.is_some_and(|new| old.contains(&new.hash));
        let since = if is_old { began } else { began - CLOCK_LAG };
        let is_idle = |time| time > since && !may_have_written(time);
        let written = times_of_write(&disk::under(root, &change.path));
        written.is_some_and(|times| times.into_iter().all(is_idle))
    };
    let edits: Vec<Change> = changes.extract_if(.., is_edit).collect();
    changes.retain(|change| {
        let is_new_folder = change.old.is_none() && change.new.is_some_and(Entry::is_folder);
        !(is_new_folder && edits.iter().any(|edit| is_within(&edit.path, &change.path)))
    });
}

/// When a file's content and its inode were changed, if that was one step, such as an editor's save.
/// A file system that keeps whole seconds cannot tell.
fn times_of_write(path: &Path) -> Option<[SystemTime; 2]> {
    let found = path.symlink_metadata().ok()?;
    let is_one_step = found.ctime().abs_diff(found.mtime()) <= 1 && found.ctime_nsec() != 0;
    if !found.is_file() || found.len() == 0 || !is_one_step {
        return None;
    }
    let changed = Duration::new(
        found.ctime().try_into().ok()?,
        found.ctime_nsec().try_into().ok()?,
    );
    Some([found.modified().ok()?, SystemTime::UNIX_EPOCH + changed])
}
