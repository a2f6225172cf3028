//! Which paths a tool may touch.

use std::path::{Path, PathBuf};

use tollgate_kernel::{Action, Error, Reason};

use crate::resolve::resolve;
use crate::{is_within, rules, system};

/// The workspace, and what is forbidden in it and beyond it.
#[derive(Debug, Clone)]
pub struct Rules {
    root: PathBuf,
    home: Option<PathBuf>,
    workspace_only: bool,
    forbidden: Vec<Forbidden>,
    anchors: Vec<PathBuf>,
    controls: Vec<PathBuf>,
    granted: Vec<Grant>,
}

#[derive(Debug, Clone)]
struct Forbidden {
    path: PathBuf,
    cause: Cause,
}

/// Why a path is forbidden.
#[derive(Debug, Clone)]
enum Cause {
    /// It is under this entry of the forbidden paths.
    Entry(String),
    /// It is one of the runtime's own controls.
    Control,
    /// It is in a process's folder under `/proc`.
    ProcessMemory,
}

/// A folder outside the workspace that is open all the same.
#[derive(Debug, Clone)]
struct Grant {
    path: PathBuf,
    writable: bool,
}

impl Rules {
    /// Rules for the folder `root`, which must exist. With `workspace_only`, all else is refused.
    pub fn new(root: &Path, home: Option<PathBuf>, workspace_only: bool) -> Result<Self, Error> {
        let unusable = |cause: String| {
            Error::new(format!(
                "cannot use {root:?} as the workspace: {cause} (workspace.root)"
            ))
        };
        let root = root
            .canonicalize()
            .map_err(|error| unusable(error.to_string()))?;
        if !root.is_dir() {
            return Err(unusable("it is not a folder".into()));
        }
        Ok(Self {
            root,
            home,
            workspace_only,
            forbidden: Vec::new(),
            anchors: Vec::new(),
            controls: Vec::new(),
            granted: Vec::new(),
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
        self.hide(&path, &Cause::Entry(entry.into()))?;
        Ok(())
    }

    /// Forbids one of the runtime's own controls, such as its config or a key. It need not exist
    /// yet.
    pub fn protect(&mut self, path: &Path) -> Result<(), Error> {
        let path = std::path::absolute(path).map_err(Error::new)?;
        let hidden = self.hide(&path, &Cause::Control)?;
        self.controls.extend(hidden);
        Ok(())
    }

    /// Opens a path outside the workspace. Forbidden paths under it stay forbidden.
    pub fn grant(&mut self, path: &Path, writable: bool) -> Result<(), Error> {
        let path = self.resolve(path)?;
        self.granted.push(Grant { path, writable });
        Ok(())
    }

    /// The same rules with nothing [granted](Self::grant).
    #[must_use]
    pub fn without_grants(&self) -> Self {
        Self {
            granted: Vec::new(),
            ..self.clone()
        }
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
        let home = self.home().ok_or_else(|| rules::no_home(path))?;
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
        let is_direct = resolved.links.is_empty() || path == resolved.path;
        let target = (!is_direct).then_some(resolved.path.as_path());
        let reads_system = action == Action::Read && system::holds(&resolved.path, self.home());
        let is_harmless =
            |link: &Path| reads_system && system::is_alternative(link) && link != path;
        let links = resolved.links.iter().filter(|link| !is_harmless(link));
        for place in [&resolved.path].into_iter().chain(links) {
            if let Some(cause) = self.why_forbidden(place) {
                return Err(cause.reason(path, target).into());
            }
        }
        if self.workspace_only && !reads_system && !self.is_open(&resolved.path, action) {
            return Err(rules::outside_workspace(path, target, &self.root).into());
        }
        if action == Action::Delete && self.leads_to_forbidden(&resolved.path) {
            return Err(rules::leads_to_forbidden(path, target).into());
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
            .any(|forbidden| is_within(forbidden, folder))
    }

    /// Forbids a path, and returns the links on the way to it and where it leads.
    fn hide(&mut self, path: &Path, cause: &Cause) -> Result<Vec<PathBuf>, Error> {
        let path = self.root.join(path);
        let resolved = resolve(&path, true)?;
        // A forbidden link is forbidden both where it lies and where it leads.
        if !resolved.links.is_empty() {
            self.add_forbidden(resolve(&path, false)?.path, cause);
        }
        self.add_forbidden(resolved.path.clone(), cause);
        self.anchors.extend_from_slice(&resolved.links);
        let mut hidden = resolved.links;
        hidden.push(resolved.path);
        Ok(hidden)
    }

    fn add_forbidden(&mut self, path: PathBuf, cause: &Cause) {
        if !self.forbidden().any(|known| known == path) {
            let cause = cause.clone();
            self.forbidden.push(Forbidden { path, cause });
        }
    }

    fn why_forbidden(&self, resolved: &Path) -> Option<&Cause> {
        if is_in_process_folder(resolved) {
            return Some(&Cause::ProcessMemory);
        }
        let forbidden = self
            .forbidden
            .iter()
            .find(|forbidden| is_within(resolved, &forbidden.path))?;
        Some(&forbidden.cause)
    }

    fn leads_to_forbidden(&self, resolved: &Path) -> bool {
        let mut guarded = self.forbidden().chain(self.anchors());
        guarded.any(|path| path.starts_with(resolved) && path.exists())
    }

    fn is_open(&self, resolved: &Path, action: Action) -> bool {
        let opens = |grant: &Grant| {
            resolved.starts_with(&grant.path) && (grant.writable || action == Action::Read)
        };
        resolved.starts_with(&self.root) || self.granted.iter().any(opens)
    }
}

impl Cause {
    fn reason(&self, path: &Path, target: Option<&Path>) -> Reason {
        match self {
            Self::Entry(entry) => rules::forbidden(path, target, entry),
            Self::Control => rules::control(path, target),
            Self::ProcessMemory => rules::process_memory(path, target),
        }
    }
}

fn is_in_process_folder(resolved: &Path) -> bool {
    let Ok(rest) = resolved.strip_prefix("/proc") else {
        return false;
    };
    let name = rest.iter().next().and_then(|name| name.to_str());
    name.is_some_and(|name| name.parse::<u32>().is_ok())
}
