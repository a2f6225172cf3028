//! Which paths a tool may touch.

use std::path::{Path, PathBuf};

use tollgate_kernel::{Action, Error};

use crate::resolve::{Resolved, resolve};

/// The workspace, and what is forbidden in it and beyond it.
#[derive(Debug, Clone)]
pub struct Rules {
    root: PathBuf,
    home: Option<PathBuf>,
    workspace_only: bool,
    forbidden: Vec<Forbidden>,
    anchors: Vec<PathBuf>,
    controls: Vec<PathBuf>,
    /// Folders outside the workspace that are open all the same, and whether for writing too.
    granted: Vec<(PathBuf, bool)>,
}

#[derive(Debug, Clone)]
struct Forbidden {
    path: PathBuf,
    reason: String,
}

impl Rules {
    /// Rules for the folder `root`, which must exist. With `workspace_only`, all else is refused.
    pub fn new(root: &Path, home: Option<PathBuf>, workspace_only: bool) -> Result<Self, Error> {
        let fault = |cause: String| {
            Error::new(format!(
                "cannot use {root:?} as the workspace: {cause} (workspace.root)"
            ))
        };
        let root = root
            .canonicalize()
            .map_err(|error| fault(error.to_string()))?;
        if !root.is_dir() {
            return Err(fault("it is not a folder".into()));
        }
        let (forbidden, anchors, controls, granted) = Default::default();
        Ok(Self {
            root,
            home,
            workspace_only,
            forbidden,
            anchors,
            controls,
            granted,
        })
    }

    /// Forbids an entry of `workspace.forbidden_paths`. A relative one starts at the workspace.
    pub fn forbid(&mut self, entry: &str) -> Result<(), Error> {
        // With no home folder, there is nothing under `~` to protect.
        let Ok(path) = self.expand(entry) else {
            return Ok(());
        };
        // A pattern would protect nothing, and nobody would notice.
        if entry.contains(['*', '?']) && self.root.join(&path).symlink_metadata().is_err() {
            let fix = "name each file or folder exactly (workspace.forbidden_paths)";
            return Err(Error::new(format!(
                "{entry:?} looks like a pattern, and patterns are not matched; {fix}"
            )));
        }
        self.hide(
            &path,
            format!("is under the forbidden path {entry:?} (workspace.forbidden_paths)"),
        )
        .map(drop)
    }

    /// Forbids one of the runtime's own controls, such as its config or a key. It need not exist
    /// yet.
    pub fn protect(&mut self, path: &Path) -> Result<(), Error> {
        let path = std::path::absolute(path).map_err(Error::new)?;
        let reason =
            "belongs to tollgate's own config, keys or state, which no setting opens to a tool";
        let hidden = self.hide(&path, reason.into())?;
        self.controls.extend(hidden);
        Ok(())
    }

    /// Opens a path outside the workspace. Forbidden paths under it stay forbidden.
    pub fn grant(&mut self, path: &Path, writable: bool) -> Result<(), Error> {
        self.granted.push((self.resolve(path)?, writable));
        Ok(())
    }

    /// Forbids a path, and returns the links on the way to it and where it leads.
    fn hide(&mut self, path: &Path, reason: String) -> Result<Vec<PathBuf>, Error> {
        let path = self.root.join(path);
        let Resolved {
            path: end,
            mut links,
        } = resolve(&path, true)?;
        // A forbidden link is forbidden both where it lies and where it leads.
        let start = if links.is_empty() {
            None
        } else {
            Some(resolve(&path, false)?.path)
        };
        for path in start.into_iter().chain([end.clone()]) {
            if !self.forbidden.iter().any(|known| known.path == path) {
                self.forbidden.push(Forbidden {
                    path,
                    reason: reason.clone(),
                });
            }
        }
        self.anchors.extend(links.clone());
        links.push(end);
        Ok(links)
    }

    /// The workspace, resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The user's home folder, if there is one.
    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    /// Whether everything outside the workspace is refused.
    pub fn workspace_only(&self) -> bool {
        self.workspace_only
    }

    /// Every forbidden path and control, resolved. Some may not exist, and some may be links.
    pub fn forbidden(&self) -> impl Iterator<Item = &Path> {
        self.forbidden
            .iter()
            .map(|forbidden| forbidden.path.as_path())
    }

    /// The links on the way to a forbidden path. Whoever replaces one chooses what that path means.
    pub fn anchors(&self) -> impl Iterator<Item = &Path> {
        self.anchors.iter().map(PathBuf::as_path)
    }

    /// The runtime's own controls, resolved, and the links on the way to them. No approval opens
    /// these.
    pub fn controls(&self) -> impl Iterator<Item = &Path> {
        self.controls.iter().map(PathBuf::as_path)
    }

    /// Replaces a leading `~` by the home folder.
    pub fn expand(&self, path: &str) -> Result<PathBuf, Error> {
        let Ok(rest) = Path::new(path).strip_prefix("~") else {
            return Ok(path.into());
        };
        let home = self
            .home()
            .ok_or_else(|| Error::new(format!("{path:?} starts with ~, but HOME is not set")))?;
        Ok(home.join(rest))
    }

    /// Where a path leads, without judging it. A relative one starts at the workspace.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, Error> {
        Ok(resolve(&self.root.join(path), true)?.path)
    }

    /// Judges a path, in which `~` is already [expanded](Self::expand), and returns it resolved.
    ///
    /// A relative one starts at the workspace. To delete a link is to delete the link itself.
    pub fn check(&self, path: &Path, action: Action) -> Result<PathBuf, Error> {
        let resolved = resolve(&self.root.join(path), action != Action::Delete)?;
        let refuse = |reason: &str| {
            let plain = resolved.links.is_empty() || path == resolved.path;
            let detour = if plain {
                String::new()
            } else {
                format!(", which leads to {:?},", resolved.path)
            };
            Err(Error::new(format!("{path:?}{detour} {reason}")))
        };
        if let Some(reason) = self.why_forbidden(&resolved.path) {
            return refuse(reason);
        }
        if let Some(reason) = resolved
            .links
            .iter()
            .find_map(|link| self.why_forbidden(link))
        {
            return refuse(reason);
        }
        if self.workspace_only && !self.is_open(&resolved.path, action) {
            return refuse(&format!(
                "is outside the workspace {:?} (workspace.workspace_only)",
                self.root
            ));
        }
        let mut guarded = self.forbidden().chain(self.anchors());
        if action == Action::Delete
            && guarded.any(|path| path.starts_with(&resolved.path) && path.exists())
        {
            return refuse(
                "is on the way to a forbidden path, so it must stay (workspace.forbidden_paths)",
            );
        }
        Ok(resolved.path)
    }

    /// Whether a resolved path is forbidden. It touches no file, so a search can ask for each
    /// entry.
    pub fn forbids(&self, resolved: &Path) -> bool {
        self.why_forbidden(resolved).is_some()
    }

    /// Whether a resolved folder that is not forbidden itself may hold something that is.
    pub fn forbids_under(&self, folder: &Path) -> bool {
        self.forbidden()
            .chain([Path::new("/proc")])
            .any(|forbidden| forbidden.starts_with(folder))
    }

    fn why_forbidden(&self, resolved: &Path) -> Option<&str> {
        let process = resolved
            .strip_prefix("/proc")
            .ok()
            .and_then(|rest| rest.iter().next()?.to_str());
        if process.is_some_and(|name| name.parse::<u32>().is_ok()) {
            return Some(
                "shows a process's memory and environment, which no setting opens to a tool",
            );
        }
        let forbidden = self
            .forbidden
            .iter()
            .find(|forbidden| resolved.starts_with(&forbidden.path))?;
        Some(&forbidden.reason)
    }

    fn is_open(&self, resolved: &Path, action: Action) -> bool {
        let mut granted = self
            .granted
            .iter()
            .filter(|(_, writable)| *writable || action == Action::Read);
        resolved.starts_with(&self.root) || granted.any(|(path, _)| resolved.starts_with(path))
    }
}
