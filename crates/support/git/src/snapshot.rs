//! The protected files as they were when they were last known to be the user's.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::{Disk, Identity, Node};
use crate::scope::Scope;
use crate::search::Search;
use crate::walk::{Role, Visitor, walk};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(crate) struct Snapshot {
    files: BTreeMap<PathBuf, Node>,
    /// Where each work tree and git folder lay, so that a repository is still known after a move.
    places: HashMap<Identity, Place>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Place {
    path: OsString,
    is_git_folder: bool,
}

/// JSON has only strings for keys.
#[derive(Serialize, Deserialize)]
struct Stored {
    files: Vec<(OsString, Node)>,
    places: Vec<(Identity, Place)>,
}

impl Snapshot {
    /// Records everything as it is now.
    pub(crate) fn take(disk: &Disk<'_>, search: &Search) -> Self {
        let mut recorder = Recorder {
            disk,
            snapshot: Self::default(),
        };
        walk(disk, &search.run(disk), &mut recorder);
        recorder.snapshot
    }

    /// Replaces all that lies in both scopes with what `other` has there.
    pub(crate) fn copy_overlap(&mut self, other: &Self, scopes: [&Scope; 2]) {
        let is_shared = |path: &Path| scopes.iter().all(|scope| scope.holds(path));
        self.files.retain(|path, _| !is_shared(path));
        for (path, node) in &other.files {
            if is_shared(path) {
                self.files.insert(path.clone(), node.clone());
            }
        }
        self.places
            .retain(|_, place| !is_shared(place.path.as_ref()));
        for (identity, place) in &other.places {
            if is_shared(place.path.as_ref()) {
                self.places.insert(*identity, place.clone());
            }
        }
    }

    pub(crate) fn add_file(&mut self, path: &Path, node: Option<Node>) {
        if let Some(node) = node {
            self.files.insert(path.to_owned(), node);
        }
    }

    pub(crate) fn add_place(&mut self, path: &Path, is_git_folder: bool) {
        let place = Place {
            path: path.into(),
            is_git_folder,
        };
        if let Some(identity) = Identity::of(path) {
            self.places.insert(identity, place);
        }
    }

    /// Where a folder lay, if it was a work tree or a git folder.
    pub(crate) fn origin(&self, folder: &Path) -> Option<&Path> {
        self.places
            .get(&Identity::of(folder)?)
            .map(|place| Path::new(&place.path))
    }

    /// What was at `path`, or at the same place in its repository before that was moved.
    pub(crate) fn earlier(&self, path: &Path) -> Option<&Node> {
        let moved = |folder: &Path| {
            self.files
                .get(&self.origin(folder)?.join(path.strip_prefix(folder).ok()?))
        };
        path.ancestors()
            .skip(1)
            .find_map(moved)
            .or_else(|| self.files.get(path))
    }

    /// What lay at this relative path in any work tree or git folder.
    pub(crate) fn anywhere<'a>(&'a self, relative: &Path) -> impl Iterator<Item = &'a Node> {
        self.places
            .values()
            .filter_map(move |place| self.files.get(&Path::new(&place.path).join(relative)))
    }

    pub(crate) fn files_under<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a Node)> {
        self.files
            .range(folder.to_owned()..)
            .take_while(move |(path, _)| path.starts_with(folder))
    }

    /// The git folders that are still where they were, even if they no longer look like one.
    pub(crate) fn unmoved_git_folders(&self) -> impl Iterator<Item = PathBuf> {
        let is_unmoved = |identity: &Identity, place: &Place| {
            Identity::of(place.path.as_ref()) == Some(*identity)
        };
        let unmoved = self
            .places
            .iter()
            .filter(move |(identity, place)| place.is_git_folder && is_unmoved(identity, place));
        unmoved.map(|(_, place)| place.path.clone().into())
    }
}

struct Recorder<'a> {
    disk: &'a Disk<'a>,
    snapshot: Snapshot,
}

impl Visitor for Recorder<'_> {
    fn visit(&mut self, path: &Path, _: Role) {
        if self.disk.scope.holds(path) {
            self.snapshot.add_file(path, self.disk.read(path));
        }
    }

    fn enter(&mut self, work_tree: Option<&Path>) {
        if let Some(folder) = work_tree {
            self.snapshot.add_place(folder, false);
        }
    }

    fn enter_git_folder(&mut self, folder: &Path) {
        self.snapshot.add_place(folder, true);
    }
}

impl From<Stored> for Snapshot {
    fn from(stored: Stored) -> Self {
        let files = stored
            .files
            .into_iter()
            .map(|(path, node)| (path.into(), node))
            .collect();
        Self {
            files,
            places: stored.places.into_iter().collect(),
        }
    }
}

impl From<Snapshot> for Stored {
    fn from(snapshot: Snapshot) -> Self {
        let files = snapshot
            .files
            .into_iter()
            .map(|(path, node)| (path.into(), node))
            .collect();
        Self {
            files,
            places: snapshot.places.into_iter().collect(),
        }
    }
}
