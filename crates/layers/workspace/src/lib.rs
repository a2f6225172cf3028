//! Layer 3: which paths the file tools may touch.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tollgate_git::{Finder, Scope};
use tollgate_kernel::{Action, Error, Kind, Layer, Request, Verdict};
use tollgate_paths::{PATH, Rules};

const FORBIDDEN: &[&str] = &[
    "/etc",
    "/sys",
    "~/.ssh",
    "~/.gnupg",
    "~/.aws",
    "~/.azure",
    "~/.config/gcloud",
    "~/.config/gh",
    "~/.kube",
    "~/.docker",
    "~/.netrc",
    "~/.git-credentials",
    "~/.config/git/credentials",
    "~/.npmrc",
    "~/.pypirc",
    "~/.cargo/credentials",
    "~/.cargo/credentials.toml",
    "~/.password-store",
    "~/.local/share/keyrings",
];

/// The `[workspace]` section.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The workspace. Unset, the current folder.
    pub root: Option<PathBuf>,
    workspace_only: bool,
    /// Forbidden as well as the defaults.
    forbidden_paths: Vec<String>,
    /// The defaults that are not forbidden after all.
    lift_forbidden: Vec<String>,
    /// What the file tools may read outside the workspace.
    read_paths: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            root: None,
            workspace_only: true,
            forbidden_paths: Vec::new(),
            lift_forbidden: Vec::new(),
            read_paths: Vec::new(),
        }
    }
}

impl Settings {
    /// The rules for the workspace at `root`.
    pub fn rules(&self, root: &Path, home: Option<PathBuf>) -> Result<Rules, Error> {
        let mut rules = Rules::new(root, home, self.workspace_only)?;
        for entry in self.defaults_in_force(&rules)? {
            rules.forbid(entry)?;
        }
        for entry in &self.forbidden_paths {
            rules.forbid(entry)?;
        }
        for entry in &self.read_paths {
            open_to_read(&mut rules, entry).map_err(|error| {
                Error::new(format!(
                    "cannot open {entry:?} (workspace.read_paths): {error}"
                ))
            })?;
        }
        Ok(rules)
    }

    /// The default forbidden paths, less those that are lifted.
    fn defaults_in_force(&self, rules: &Rules) -> Result<Vec<&'static str>, Error> {
        // `~/.ssh/`, and the same path with the home folder spelled out, both name `~/.ssh`.
        let expanded = |path: &str| rules.expand(path).unwrap_or_else(|_| path.into());
        let mut in_force = FORBIDDEN.to_vec();
        for lifted in &self.lift_forbidden {
            let is_lifted = |default: &&str| expanded(default) == expanded(lifted);
            if !FORBIDDEN.iter().any(is_lifted) {
                let defaults = FORBIDDEN.join(", ");
                return Err(Error::new(format!(
                    "cannot lift {lifted:?} (workspace.lift_forbidden): it is not one of the \
                     defaults, which are {defaults}"
                )));
            }
            in_force.retain(|default| !is_lifted(default));
        }
        Ok(in_force)
    }
}

fn open_to_read(rules: &mut Rules, entry: &str) -> Result<(), Error> {
    let path = rules.expand(entry)?;
    if !path.is_absolute() || entry.contains(['*', '?']) {
        return Err(Error::new(
            "it must start with / or ~, and name one file or folder with no pattern",
        ));
    }
    rules.grant(&path, false)?;
    rules.check(&path, Action::Read).map(drop)
}

/// The layer.
pub struct Workspace {
    rules: Arc<Rules>,
    git: Finder,
}

impl Workspace {
    /// A layer that applies `rules` to every path effect.
    pub fn new(rules: Arc<Rules>) -> Self {
        Self {
            git: Finder::new(Scope::new(&rules, [])),
            rules,
        }
    }
}

impl Layer for Workspace {
    fn number(&self) -> u8 {
        3
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == PATH
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let mut reasons = Vec::new();
        for effect in request.effects_of(PATH) {
            let resolved = self.rules.check_effect(effect)?;
            if effect.action == Action::Delete {
                reasons.extend(self.git.files().judge_deletion(&effect.target, &resolved));
            } else if effect.changes() {
                reasons.extend(self.git.files().judge(&effect.target, &resolved));
            }
        }
        Ok(Verdict::Because(reasons))
    }
}
