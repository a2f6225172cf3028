//! Tells a layer whether a write would change what git runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tollgate_kernel::Reason;
use tollgate_paths::{git_protected, judge_change};

use crate::disk::Disk;
use crate::layout;
use crate::scope::Scope;
use crate::search::Search;
use crate::walk::{Role, Visitor, walk};

/// Finds the files that decide what git runs, whatever they are called.
pub struct Finder {
    pub(crate) scope: Scope,
    pub(crate) search: Search,
}

/// The protected files at one moment, with those that are missing.
#[derive(Default)]
pub struct ProtectedFiles {
    files: BTreeSet<PathBuf>,
    hooks_folders: BTreeSet<PathBuf>,
}

impl Finder {
    /// For the repositories in `scope` and around it. Nothing is read yet.
    pub fn new(scope: Scope) -> Self {
        Self {
            search: Search::new(&scope),
            scope,
        }
    }

    /// Looks at every repository, and changes nothing.
    pub fn files(&self) -> ProtectedFiles {
        let disk = Disk::read_only(&self.scope);
        let mut files = ProtectedFiles::default();
        walk(&disk, &self.search.run(&disk), &mut files);
        files
    }
}

impl ProtectedFiles {
    /// Asks about a change to `resolved` if that could change what git runs.
    pub fn judge(&self, named: &str, resolved: &Path) -> Option<Reason> {
        let is_hook = self
            .hooks_folders
            .iter()
            .any(|folder| resolved.starts_with(folder));
        if is_hook || self.files.contains(resolved) || completes_a_repository(resolved) {
            return Some(git_protected(named));
        }
        judge_change(named, resolved)
    }

    /// The same for deleting `resolved` with all that is in it.
    pub fn judge_deletion(&self, named: &str, resolved: &Path) -> Option<Reason> {
        let mut protected = self.files.iter().chain(&self.hooks_folders);
        if protected.any(|path| path.starts_with(resolved) && layout::exists(path)) {
            return Some(git_protected(named));
        }
        self.judge(named, resolved)
    }
}

/// Whether making `path` turns a folder into a repository, and so the files that lie in it into
/// hooks and config.
fn completes_a_repository(path: &Path) -> bool {
    path.ancestors().any(|step| {
        let Some(folder) = step.parent() else {
            return false;
        };
        let will_have = |name: &str| step.ends_with(name) || layout::exists(&folder.join(name));
        let is_required = layout::REQUIRED_ENTRIES
            .iter()
            .any(|name| step.ends_with(name));
        is_required && layout::has_required_entries(will_have) && !layout::is_git_folder(folder)
    })
}

impl Visitor for ProtectedFiles {
    fn visit(&mut self, path: &Path, _: Role) {
        self.files.insert(path.to_owned());
    }

    fn visit_hooks_folder(&mut self, folder: &Path) {
        self.hooks_folders.insert(folder.to_owned());
    }
}
