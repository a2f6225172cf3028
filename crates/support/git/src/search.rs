//! Finds every repository in scope: ignored, nested, bare, or behind a mode that hides it.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use tollgate_paths::Index;

use crate::disk::Disk;
use crate::layout;
use crate::scope::Scope;

/// One index for each folder of a scope.
pub(crate) struct Search(Vec<Index>);

#[derive(Default)]
pub(crate) struct Found {
    /// The folders that hold something named `.git`.
    pub(crate) work_trees: BTreeSet<PathBuf>,
    pub(crate) git_folders: BTreeSet<PathBuf>,
}

impl Search {
    pub(crate) fn new(scope: &Scope) -> Self {
        let index = |folder: &Path| {
            let scope = scope.clone();
            let wanted = |path: &Path| is_named(path, ".git") || is_named(path, "HEAD");
            Index::new(folder, wanted).skipping(move |folder| !scope.holds(folder))
        };
        Self(scope.folders().map(index).collect())
    }

    pub(crate) fn run(&self, disk: &Disk<'_>) -> Found {
        let unlock = |folder: &Path, metadata: &Metadata| {
            if metadata.mode() & 0o500 != 0o500 {
                disk.unlock(folder, Access::READ_OK | Access::EXEC_OK);
            }
        };
        let mut found = Found::default();
        for path in self
            .0
            .iter()
            .flat_map(|index| index.all_files(&unlock).paths)
        {
            let Some(folder) = path.parent() else {
                continue;
            };
            if is_named(&path, ".git") {
                found.work_trees.insert(folder.to_owned());
            } else if layout::is_git_folder(folder) {
                found.git_folders.insert(folder.to_owned());
            }
        }
        found
    }
}

/// Some file systems ignore case.
fn is_named(path: &Path, name: &str) -> bool {
    path.file_name()
        .is_some_and(|own| own.eq_ignore_ascii_case(name))
}
