//! What a command may have changed, and so must not decide what the next one can reach.

use std::path::{Path, PathBuf};

use tollgate_paths::{Rules, exists_directly, resolve};

/// Where the system keeps its programs.
const SYSTEM_PATH: &[&str] = &[
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
    "/run/current-system/sw/bin",
];

/// An entry of `read_paths` or `write_paths`.
pub(crate) struct Grant {
    /// Absolute, but otherwise as the operator wrote it.
    pub(crate) named: PathBuf,
    pub(crate) resolved: PathBuf,
    pub(crate) writable: bool,
}

/// The workspace and `write_paths`, resolved.
pub(crate) struct Writable(Vec<PathBuf>);

impl Writable {
    pub(crate) fn new(rules: &Rules, grants: &[Grant]) -> Self {
        let granted = grants
            .iter()
            .filter(|grant| grant.writable)
            .map(|grant| grant.resolved.clone());
        Self(granted.chain([rules.root().to_owned()]).collect())
    }

    pub(crate) fn holds(&self, resolved: &Path) -> bool {
        self.0.iter().any(|folder| resolved.starts_with(folder))
    }

    /// Whether the way to `path` follows a link that a command could have planted.
    pub(crate) fn holds_link_on(&self, path: &Path) -> bool {
        self.follow(path).is_none()
    }

    /// Where `path` leads, if it exists and no command has had a say in it.
    pub(crate) fn trusted(&self, path: &Path) -> Option<PathBuf> {
        if let Some(exists) = exists_directly(path) {
            return (exists && !self.holds(path)).then(|| path.components().collect());
        }
        if !path.is_absolute() || !path.exists() {
            return None;
        }
        self.follow(path).filter(|resolved| !self.holds(resolved))
    }

    /// Where an absolute `path` leads, unless a command could have planted a link on the way.
    fn follow(&self, path: &Path) -> Option<PathBuf> {
        let resolved = resolve(path, true).ok()?;
        let is_planted = resolved.links.iter().any(|link| self.holds(link));
        (!is_planted).then_some(resolved.path)
    }

    /// The system's program folders, without any that a command can write.
    pub(crate) fn system_path(&self) -> Vec<PathBuf> {
        SYSTEM_PATH
            .iter()
            .map(PathBuf::from)
            .filter(|folder| self.trusted(folder).is_some())
            .collect()
    }
}
