//! Finds the files under a folder, in order, through directory handles.
//!
//! The `ignore` crate's own walker opens by path: it would follow a swapped link, and wait on a
//! FIFO named `.gitignore`.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileType};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use tollgate_kernel::Cancel;
use tollgate_paths::Rules;

use crate::glob::Glob;
use crate::place::Place;

const MAX_DEPTH: usize = 100;
const MAX_IGNORE_BYTES: u64 = 256 << 10;

/// A regular file, as it was when its folder was listed.
pub(crate) struct Found {
    pub(crate) folder: Arc<Dir>,
    pub(crate) path: PathBuf,
}

/// Passes over links, `.git`, forbidden paths, what a `.gitignore` names, and the files that the
/// glob does not pick. An error is a folder left out.
pub(crate) struct Walk<'a> {
    rules: &'a Rules,
    /// Ends the walk early, since a glob may pass over any number of files in one step.
    cancel: &'a Cancel,
    glob: Option<Glob<'a>>,
    levels: Vec<Level>,
}

struct Level {
    folder: Arc<Dir>,
    path: PathBuf,
    ignore: Gitignore,
    /// Whether an entry may be forbidden. In most folders none can, and asking for each is slow.
    may_hold_forbidden: bool,
    /// Last first.
    pending: Vec<(OsString, FileType)>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(
        path: &'a Path,
        glob: Option<&str>,
        rules: &'a Rules,
        cancel: &'a Cancel,
    ) -> io::Result<Self> {
        let glob = glob.filter(|glob| !glob.is_empty());
        let mut walk = Self {
            rules,
            cancel,
            glob: glob
                .map(|glob| Glob::new(glob, path, rules.root()))
                .transpose()?,
            levels: Vec::new(),
        };
        let above: Vec<&Path> = path
            .ancestors()
            .skip(1)
            .take_while(|above| above.starts_with(rules.root()))
            .collect();
        for path in above.into_iter().rev() {
            walk.levels.push(walk.level(
                Place::find(path)?.open_folder()?,
                path.into(),
                Vec::new(),
            ));
        }
        walk.enter(Place::find(path)?.open_folder()?, path.into())?;
        Ok(walk)
    }

    fn enter(&mut self, folder: Dir, path: PathBuf) -> io::Result<()> {
        if self.levels.len() >= MAX_DEPTH {
            return Err(io::Error::other(format!(
                "it is more than {MAX_DEPTH} folders deep"
            )));
        }
        let entries = folder
            .entries()?
            .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))));
        let mut pending = entries.collect::<io::Result<Vec<_>>>()?;
        pending.sort_unstable_by(|(one, _), (other, _)| other.cmp(one));
        self.levels.push(self.level(folder, path, pending));
        Ok(())
    }

    fn level(&self, folder: Dir, path: PathBuf, pending: Vec<(OsString, FileType)>) -> Level {
        let place = Place {
            folder,
            name: ".gitignore".as_ref(),
        };
        let mut bytes = Vec::new();
        let mut ignore = GitignoreBuilder::new(&path);
        // Without its rules, or with a bad one, the search only covers more.
        if !self.rules.forbids(&path.join(place.name)) {
            _ = place
                .open_file()
                .and_then(|file| file.take(MAX_IGNORE_BYTES).read_to_end(&mut bytes));
        }
        for line in tollgate_text::without_bom(&String::from_utf8_lossy(&bytes)).lines() {
            _ = ignore.add_line(None, line);
        }
        Level {
            folder: Arc::new(place.folder),
            may_hold_forbidden: self.rules.forbids(&path) || self.rules.forbids_under(&path),
            path,
            ignore: ignore.build().unwrap_or_else(|_| Gitignore::empty()),
            pending,
        }
    }

    fn skips(&self, path: &Path, kind: FileType) -> bool {
        let mut matches = self
            .levels
            .iter()
            .rev()
            .map(|level| level.ignore.matched(path, kind.is_dir()));
        !(kind.is_dir() || kind.is_file())
            || path.ends_with(".git")
            || kind.is_file() && self.glob.as_ref().is_some_and(|glob| !glob.picks(path))
            || (self
                .levels
                .last()
                .is_none_or(|level| level.may_hold_forbidden)
                && self.rules.forbids(path))
            || matches
                .find(|matched| !matched.is_none())
                .is_some_and(|matched| matched.is_ignore())
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Found, (PathBuf, io::Error)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let level = self.levels.last_mut()?;
            let Some((name, kind)) = level.pending.pop() else {
                self.levels.pop();
                self.cancel.check().ok()?;
                continue;
            };
            let folder = Arc::clone(&level.folder);
            let path = level.path.join(&name);
            if self.skips(&path, kind) {
                continue;
            }
            if kind.is_file() {
                return Some(Ok(Found { folder, path }));
            }
            if let Err(error) = folder
                .open_dir_nofollow(name)
                .and_then(|inner| self.enter(inner, path.clone()))
            {
                return Some(Err((path, error)));
            }
        }
    }
}

/// A path as a result shows it: from the workspace, and on one line.
pub(crate) fn shown_name(path: &Path, root: &Path) -> String {
    tollgate_text::visible_line(&path.strip_prefix(root).unwrap_or(path).to_string_lossy())
}
