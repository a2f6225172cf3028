//! Where a command can write. Nothing else is ever changed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tollgate_paths::Rules;

/// The folders that a command can write, and what is needed to find the protected files there.
// Paths are kept as `OsString`, which JSON can hold even when they are not UTF-8.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scope {
    root: OsString,
    granted: Vec<OsString>,
    forbidden: Vec<OsString>,
    home: Option<OsString>,
    user_configs: Vec<OsString>,
}

impl Scope {
    /// The workspace of `rules` and the resolved paths in `granted`, less what is forbidden.
    pub fn new(rules: &Rules, granted: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            root: rules.root().into(),
            granted: granted.into_iter().map(Into::into).collect(),
            forbidden: rules.forbidden().map(Into::into).collect(),
            home: rules.home().map(Into::into),
            user_configs: user_configs(rules.home())
                .into_iter()
                .map(Into::into)
                .collect(),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        self.root.as_ref()
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        [&self.root].into_iter().chain(&self.granted).map(Path::new)
    }

    pub(crate) fn holds(&self, resolved: &Path) -> bool {
        let is_forbidden = || self.forbidden.iter().any(|path| resolved.starts_with(path));
        self.folders().any(|folder| resolved.starts_with(folder)) && !is_forbidden()
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.folders().any(|folder| other.holds(folder))
            || other.folders().any(|folder| self.holds(folder))
    }

    /// The config files that count in every repository.
    pub(crate) fn user_configs(&self) -> impl Iterator<Item = &Path> {
        self.user_configs.iter().map(Path::new)
    }

    /// A path in a setting, with a leading `~` replaced as git does.
    pub(crate) fn expand(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => path.to_owned(),
        }
    }
}

fn user_configs(home: Option<&Path>) -> Vec<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let settings = variable("XDG_CONFIG_HOME").or_else(|| Some(home?.join(".config")));
    let files = [
        Some(PathBuf::from("/etc/gitconfig")),
        settings.map(|folder| folder.join("git/config")),
        home.map(|home| home.join(".gitconfig")),
        variable("GIT_CONFIG_GLOBAL"),
    ];
    files.into_iter().flatten().collect()
}
