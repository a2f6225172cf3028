//! Which part of the workspace a checkpoint looks at.

use std::collections::{BTreeSet, HashMap};

use crate::tree::split;

/// The whole workspace by default. Else some paths, and the folders on the way to them.
#[derive(Default)]
pub(crate) struct Scope {
    pub(crate) paths: Option<Vec<Vec<u8>>>,
    /// The names to look at in each folder on the way.
    pub(crate) names: HashMap<Vec<u8>, BTreeSet<Vec<u8>>>,
    /// Whether a folder at one of the paths counts without what it holds.
    pub(crate) shallow: bool,
}

impl Scope {
    pub(crate) fn of(paths: Vec<Vec<u8>>, shallow: bool) -> Self {
        let mut names: HashMap<_, BTreeSet<_>> = HashMap::new();
        for path in &paths {
            let mut path = path.as_slice();
            while !path.is_empty() {
                let (folder, name) = split(path);
                names
                    .entry(folder.to_vec())
                    .or_default()
                    .insert(name.to_vec());
                path = folder;
            }
        }
        Self {
            paths: Some(paths),
            names,
            shallow,
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.paths.is_none()
    }

    pub(crate) fn encode(&self) -> Option<Vec<u8>> {
        let paths = self.paths.as_ref()?.iter();
        Some(
            paths
                .flat_map(|path| path.iter().copied().chain([0]))
                .collect(),
        )
    }

    pub(crate) fn decode(bytes: Option<&[u8]>, shallow: bool) -> Self {
        bytes.map_or_else(Self::default, |bytes| {
            let paths = bytes
                .split(|&byte| byte == 0)
                .filter(|path| !path.is_empty());
            Self::of(paths.map(Vec::from).collect(), shallow)
        })
    }
}
