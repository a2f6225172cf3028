//! The part of the file system that a command gets. Every backend enforces the same view.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use tollgate_paths::is_within;

use super::{TMP, top_in_tmp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

/// Resolved paths with the access to all beneath each. The deepest entry decides.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct View {
    entries: BTreeMap<PathBuf, Access>,
    /// The links by which the entries are known, with their targets.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    pub(crate) fn access(&self, path: &Path) -> Access {
        let mut deepest_first = self.entries.iter().rev();
        deepest_first
            .find(|(entry, _)| is_within(path, entry))
            .map_or(Access::Hidden, |(_, access)| *access)
    }

    /// Each folder comes before what lies in it.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.entries
            .iter()
            .map(|(path, access)| (path.as_path(), *access))
    }

    /// Whether anything strictly beneath `folder` is hidden.
    pub(crate) fn hides_beneath(&self, folder: &Path) -> bool {
        let later = self
            .entries
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later
            .take_while(|(path, _)| path.starts_with(folder))
            .any(|(_, access)| *access == Access::Hidden)
    }

    /// Gives at least `access` to `resolved`, which a command knows as `named`.
    pub(crate) fn show(&mut self, named: &Path, resolved: &Path, access: Access) {
        if named != resolved {
            self.add_links(named, 0);
        }
        // A readable `/` does not bring the machine's `/tmp` along.
        let is_replaced = resolved.starts_with(TMP) && access != Access::Hidden && {
            let mut above = resolved.ancestors().take_while(|it| it.starts_with(TMP));
            !above.any(|above| self.entries.contains_key(above))
        };
        if self.access(resolved) < access || is_replaced {
            self.entries
                .retain(|path, old| !is_within(path, resolved) || *old != Access::Read);
            self.entries.insert(resolved.to_owned(), access);
        }
    }

    /// Takes away `resolved` and all beneath it.
    pub(crate) fn hide(&mut self, resolved: &Path) {
        self.entries.retain(|path, _| !is_within(path, resolved));
        if self.access(resolved) != Access::Hidden {
            self.entries.insert(resolved.to_owned(), Access::Hidden);
        }
    }

    /// Sets the access to one path, whatever lies above and beneath it.
    pub(crate) fn set(&mut self, resolved: &Path, access: Access) {
        self.entries.insert(resolved.to_owned(), access);
    }

    /// Whether a private folder can be put at `/tmp`, since the machine's own is not granted.
    pub(crate) fn leaves_tmp_free(&self) -> bool {
        let tmp = Path::new(TMP);
        let is_granted = self
            .entries
            .get(tmp)
            .is_some_and(|it| *it != Access::Hidden);
        !is_granted && !self.links.contains_key(tmp) && !tmp.is_symlink()
    }

    /// The entries of the machine's `/tmp` that lead to something in view, some more than once.
    pub(crate) fn tops_in_tmp(&self) -> impl Iterator<Item = &Path> {
        let shown = self
            .entries()
            .filter(|(_, access)| *access != Access::Hidden);
        let links = self.links.keys().map(PathBuf::as_path);
        shown
            .map(|(path, _)| path)
            .chain(links)
            .filter_map(top_in_tmp)
    }

    /// The access to the folder that `path` lies in.
    pub(crate) fn access_above(&self, path: &Path) -> Access {
        path.parent()
            .map_or(Access::Hidden, |above| self.access(above))
    }

    /// Notes the links on the way to `path`, and returns where it leads.
    fn add_links(&mut self, path: &Path, depth: usize) -> PathBuf {
        let mut reached = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                reached.pop();
                continue;
            }
            reached.push(component);
            // The path has been resolved before, so only a link that has changed since can loop.
            if let Some(target) = reached.read_link().ok().filter(|_| depth < 8) {
                self.links.insert(reached.clone(), target.clone());
                reached = self.add_links(&reached.with_file_name(target), depth + 1);
            }
        }
        reached
    }
}
