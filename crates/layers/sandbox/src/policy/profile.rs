//! What commands of one mode are granted. It is worked out again only when the machine has changed.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustix::process::geteuid;
use tollgate_process::Environment;
use tollgate_sync::lock;

use super::git_config::GitConfig;
use super::view::{Access, View};
use super::{readable, repository};
use crate::host::{Host, Mode};

/// Closed whatever the settings say, but for what is granted inside them by name.
pub(super) const CLOSED: [&str; 3] = [ETC, "/dev", "/sys"];
/// On macOS, `/etc` is a link.
const ETC: &str = if cfg!(target_os = "macos") {
    "/private/etc"
} else {
    "/etc"
};

/// A file's inode, and the seconds and nanoseconds of its last change.
type Stamp = (u64, i64, i64);

/// The latest profile for each mode.
#[derive(Default)]
pub(crate) struct Profiles {
    reader: Mutex<Option<Arc<Profile>>>,
    writer: Mutex<Option<Arc<Profile>>>,
}

impl Profiles {
    pub(crate) fn current(&self, host: &Host, mode: Mode) -> Arc<Profile> {
        let mut cached = match mode {
            Mode::Reader => lock(&self.reader),
            _ => lock(&self.writer),
        };
        if let Some(profile) = &*cached
            && profile.is_current()
        {
            return Arc::clone(profile);
        }
        let profile = Arc::new(Profile::new(host, mode, GitConfig::read(host)));
        *cached = Some(Arc::clone(&profile));
        profile
    }
}

#[derive(Default)]
pub(crate) struct Profile {
    /// What is granted. Forbidden paths are still to be taken out of the workspace and
    /// `write_paths`.
    pub(crate) granted: View,
    pub(crate) git: GitConfig,
    /// Files and folders that it rests on, as they were.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

impl Profile {
    pub(crate) fn new(host: &Host, mode: Mode, mut git: GitConfig) -> Self {
        let stamps = stamp_sources(host, &git);
        let mut view = View::default();
        show_granted(host, mode, &mut view);
        repository::close_hidden_work_tree(host, &mut view, &mut git);
        show_system(host, mode, &git, &mut view);
        for file in readable::credentials(host) {
            view.hide(&file);
        }
        Self {
            granted: view,
            git,
            stamps,
        }
    }

    fn is_current(&self) -> bool {
        self.stamps.iter().all(|(path, then)| stamp(path) == *then)
    }
}

/// Points git at the folder with the copy of its config, and keeps programs from trying what no
/// backend allows.
pub(crate) fn adapt_environment(environment: &mut Environment, git_folder: &Path) {
    GitConfig::point_git_at(environment, git_folder);
    if geteuid().is_root() {
        environment
            .entry("TAR_OPTIONS".into())
            .or_insert("--no-same-owner".into());
    }
}

/// Shows the workspace, and what the settings open beside it.
fn show_granted(host: &Host, mode: Mode, view: &mut View) {
    let top = Path::new("/");
    let grants_top = host.grants.iter().any(|grant| grant.resolved == top);
    let is_for_node = host.settings.is_for_node();
    if grants_top || !(host.rules.workspace_only() || is_for_node) {
        view.set(top, Access::Read);
        for closed in CLOSED {
            view.set(Path::new(closed), Access::Hidden);
        }
    }
    let widest = match mode {
        Mode::Writer => Access::Write,
        _ => Access::Read,
    };
    for grant in &host.grants {
        let access = if grant.writable { widest } else { Access::Read };
        view.show(&grant.named, &grant.resolved, access);
    }
    if !is_for_node {
        view.show(host.rules.root(), host.rules.root(), widest);
    }
}

/// Shows the system's files, the user's toolchains and git's lists.
fn show_system(host: &Host, mode: Mode, git: &GitConfig, view: &mut View) {
    let home = host.rules.home();
    // The home folder may be known by a link, though nothing in it is shown.
    if let Some(home) = home
        && let Ok(resolved) = home.canonicalize()
    {
        view.show(home, &resolved, Access::Hidden);
    }
    let mut paths = readable::system(host, mode);
    paths.extend(readable::toolchains(host));
    paths.extend_from_slice(&git.lists);
    let mut seen = HashSet::new();
    for named in paths.iter().filter(|named| seen.insert(*named)) {
        let Some(resolved) = host.writable.trusted(named) else {
            continue;
        };
        if home.is_some_and(|home| home.starts_with(&resolved)) {
            continue;
        }
        let is_allowed = named.starts_with("/etc")
            || named.starts_with("/sys")
            || !host.rules.forbids(&resolved);
        let access = if is_allowed && !resolved.starts_with("/proc") {
            Access::Read
        } else {
            Access::Hidden
        };
        view.show(named, &resolved, access);
    }
}

fn stamp_sources(host: &Host, git: &GitConfig) -> Vec<(PathBuf, Option<Stamp>)> {
    let mut sources = vec![Path::new("/etc")];
    sources.extend(host.rules.home());
    sources.extend(git.sources.iter().map(PathBuf::as_path));
    let stamped = |path: &Path| (path.to_owned(), stamp(path));
    sources.into_iter().map(stamped).collect()
}

fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    Some((found.ino(), found.ctime(), found.ctime_nsec()))
}
