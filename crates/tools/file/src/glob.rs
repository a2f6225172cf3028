//! The `glob` of `file_list` and `file_search`.

use std::io;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

const MAX_GLOB_BYTES: usize = 1024;

/// Picks files by their paths.
pub(crate) struct Glob<'a> {
    set: GlobSet,
    is_negated: bool,
    /// Models write a glob from the folder that they name, or else from the workspace.
    starts: [&'a Path; 2],
}

impl<'a> Glob<'a> {
    /// As in a `.gitignore`, a glob with no `/` matches a name at any depth, and `!` negates.
    pub(crate) fn new(glob: &str, folder: &'a Path, root: &'a Path) -> io::Result<Self> {
        if glob.len() > MAX_GLOB_BYTES {
            return Err(io::Error::other(format!(
                "the glob is over {MAX_GLOB_BYTES} bytes; give a shorter one"
            )));
        }
        let negated = glob.strip_prefix('!');
        let glob = negated.unwrap_or(glob);
        let anchored = match glob.strip_prefix("./") {
            Some(rest) => rest.into(),
            None if glob.contains('/') => glob.into(),
            None => format!("**/{glob}"),
        };
        let set = GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build()
            .and_then(|glob| GlobSetBuilder::new().add(glob).build())
            .map_err(|error| {
                io::Error::other(format!(
                    "the glob is not usable: {}; write one like src/**/*.{{c,h}}",
                    error.kind()
                ))
            })?;
        Ok(Self {
            set,
            is_negated: negated.is_some(),
            starts: if glob.starts_with('/') {
                [Path::new(""); 2]
            } else {
                [folder, root]
            },
        })
    }

    pub(crate) fn picks(&self, path: &Path) -> bool {
        let mut names = self
            .starts
            .iter()
            .filter_map(|start| path.strip_prefix(start).ok());
        names.any(|name| self.set.is_match(name)) != self.is_negated
    }
}
