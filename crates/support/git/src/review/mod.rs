//! Compares the protected files with the snapshot, and reverts what nobody approved.

mod verdict;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use self::verdict::{Change, Verdict};
use crate::approval::Approvals;
use crate::disk::{Disk, Node};
use crate::layout;
use crate::report::Report;
use crate::search::Search;
use crate::snapshot::Snapshot;
use crate::walk::{Role, Visitor, walk};

/// Returns a snapshot of what may stay. Taking one afterwards would let a running command slip a
/// file in.
pub(crate) fn review(
    disk: &Disk<'_>,
    search: &Search,
    snapshot: &Snapshot,
    approvals: &Approvals,
    report: &mut Report,
) -> Snapshot {
    let mut found = search.run(disk);
    found.git_folders.extend(snapshot.unmoved_git_folders());
    let mut review = Review {
        disk,
        snapshot,
        approvals,
        report,
        accepted: Snapshot::default(),
        git_folders: BTreeSet::new(),
        current: Repository::default(),
    };
    walk(disk, &found, &mut review);
    if review.restore_removed_hooks() {
        // A hook that is back may be a link to a file that has changed.
        walk(disk, &found, &mut review);
    }
    review.accepted
}

struct Review<'a> {
    disk: &'a Disk<'a>,
    snapshot: &'a Snapshot,
    approvals: &'a Approvals,
    report: &'a mut Report,
    accepted: Snapshot,
    git_folders: BTreeSet<PathBuf>,
    current: Repository,
}

/// The repository that is being visited.
#[derive(Default)]
struct Repository {
    work_tree: Option<PathBuf>,
    git_folders: Vec<PathBuf>,
    /// Whether an approved change leads git to more files, which were approved along with it.
    is_redirected: bool,
}

impl Visitor for Review<'_> {
    fn visit(&mut self, path: &Path, role: Role) {
        if self.disk.scope.holds(path) {
            let accepted = self.review_file(path, role);
            self.accepted.add_file(path, accepted);
        }
    }

    fn enter(&mut self, work_tree: Option<&Path>) {
        self.current = Repository {
            work_tree: work_tree.map(Path::to_owned),
            ..Repository::default()
        };
        if let Some(folder) = work_tree {
            self.accepted.add_place(folder, false);
        }
    }

    fn enter_git_folder(&mut self, folder: &Path) {
        self.current.git_folders.push(folder.to_owned());
        self.git_folders.insert(folder.to_owned());
        self.accepted.add_place(folder, true);
    }
}

impl<'a> Review<'a> {
    /// Leaves at `path` only what may stay, and returns that.
    fn review_file(&mut self, path: &Path, role: Role) -> Option<Node> {
        let earlier = self.snapshot.earlier(path);
        let Some(now) = self.disk.read(path) else {
            // Without its `commondir`, a linked work tree would have hooks and config of its own.
            if role == Role::Commondir
                && let Some(earlier) = earlier
                && self.restore(path, earlier)
            {
                return Some(earlier.clone());
            }
            return None;
        };
        if earlier == Some(&now) || earlier.is_none() && self.is_approved_by_redirection(path) {
            return Some(now);
        }
        let originals = self.originals(path);
        let change = Change {
            disk: self.disk,
            path,
            role,
            earlier,
            originals: &originals,
            now: &now,
        };
        let judgement = change.judge(self.approvals);
        self.current.is_redirected |= judgement.redirects;
        let Verdict::Replace { with, what } = judgement.verdict else {
            return Some(now);
        };
        let outcome = self.replace(path, &now, with.as_ref());
        self.report.add(what, path, outcome);
        with
    }

    fn is_approved_by_redirection(&self, path: &Path) -> bool {
        self.current.is_redirected
            && !self
                .current
                .git_folders
                .iter()
                .any(|folder| path.starts_with(folder))
    }

    /// A new repository may be a copy. These are the user's own files, of which `path` may then be
    /// a copy.
    fn originals(&self, path: &Path) -> Vec<&'a Node> {
        let places = || {
            self.current
                .git_folders
                .iter()
                .chain(&self.current.work_tree)
        };
        // The git folder comes first, if it is known yet: a copied `.git` may be put in an old work
        // tree.
        if places()
            .next()
            .is_none_or(|folder| self.snapshot.origin(folder).is_some())
        {
            return Vec::new();
        }
        let relative = places().filter_map(|folder| path.strip_prefix(folder).ok());
        relative
            .flat_map(|relative| self.snapshot.anywhere(relative))
            .collect()
    }

    /// Removes first, so that a full disk can cost the old file but never leave the new one in
    /// force.
    fn replace(&mut self, path: &Path, now: &Node, with: Option<&Node>) -> io::Result<()> {
        if self.report.back_up(path, now).is_err() {
            let mut name = path.file_name().unwrap_or_default().to_owned();
            name.push(".unapproved.sample");
            self.disk
                .rename(path, &name)
                .or_else(|_| self.disk.remove(path))?;
        }
        let replaced = with.map(|node| self.disk.put(path, node));
        if !matches!(replaced, Some(Ok(()))) && layout::exists(path) {
            self.disk.remove(path)?;
        }
        replaced.unwrap_or(Ok(()))
    }

    /// Puts back the hooks that are missing from git folders, and says whether there were any.
    fn restore_removed_hooks(&mut self) -> bool {
        let snapshot = self.snapshot;
        let mut restored = false;
        for folder in self.git_folders.clone() {
            let Some(origin) = snapshot.origin(&folder) else {
                continue;
            };
            for (recorded, node) in snapshot.files_under(&origin.join("hooks")) {
                let path = folder.join(recorded.strip_prefix(origin).unwrap_or(recorded));
                if self.disk.read(&path).is_none() {
                    restored |= self.restore(&path, node);
                }
            }
        }
        restored
    }

    fn restore(&mut self, path: &Path, node: &Node) -> bool {
        if self.approvals.cover_removal(path) {
            return false;
        }
        let outcome = self.disk.put(path, node);
        let restored = outcome.is_ok();
        self.report.add("the removal of".into(), path, outcome);
        restored
    }
}
