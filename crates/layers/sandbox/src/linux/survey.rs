//! Works out a command's view once, and again only when the machine has changed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::thread::CapabilitySet;

use super::git::GitConfig;
use super::landlock::Cell;
use super::view::{Access, View};
use super::{places, repository};
use crate::host::{Host, Mode};

/// Closed whatever the settings say, but for what is granted inside them by name.
const CLOSED: [&str; 3] = ["/etc", "/dev", "/sys"];

pub(super) struct Survey {
    /// What is granted. Forbidden paths are still to be taken out of the workspace and
    /// `write_paths`.
    pub(super) granted: View,
    pub(super) git: GitConfig,
    /// The only privileges that root keeps.
    pub(super) privileges: CapabilitySet,
    /// What Landlock made of it for the last command.
    pub(super) spare: Mutex<Option<Cell>>,
    /// Files and folders that it rests on, as they were.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

type Stamp = (u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata()
        .ok()
        .map(|found| (found.ino(), found.ctime(), found.ctime_nsec()))
}

/// The latest survey for readers, and for writers.
#[derive(Default)]
pub(super) struct Surveys([Mutex<Option<Arc<Survey>>>; 2]);

impl Surveys {
    pub(super) fn current(&self, host: &Host, mode: Mode) -> Arc<Survey> {
        let [readers, writers] = &self.0;
        let mut slot = if mode == Mode::Reader {
            readers
        } else {
            writers
        }
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|survey| survey.stamps.iter().any(|(path, old)| stamp(path) != *old));
        Arc::clone(
            slot.get_or_insert_with(|| Arc::new(Survey::new(host, mode, GitConfig::read(host)))),
        )
    }
}

impl Survey {
    pub(super) fn new(host: &Host, mode: Mode, mut git: GitConfig) -> Self {
        let (rules, mut view) = (&host.rules, View::default());
        let watched = [Path::new("/etc")]
            .into_iter()
            .chain(rules.home())
            .map(Path::to_owned);
        let stamps = watched
            .chain(git.sources.clone())
            .map(|path| (path.clone(), stamp(&path)))
            .collect();
        if !rules.workspace_only()
            || host
                .grants
                .iter()
                .any(|grant| grant.resolved.parent().is_none())
        {
            view.set(Path::new("/"), Access::Read);
            CLOSED
                .iter()
                .for_each(|closed| view.set(Path::new(closed), Access::Hidden));
        }
        let most = if mode == Mode::Writer {
            Access::Write
        } else {
            Access::Read
        };
        for grant in &host.grants {
            view.show(
                &grant.named,
                &grant.resolved,
                if grant.writable { most } else { Access::Read },
            );
        }
        view.show(rules.root(), rules.root(), most);
        repository::close_hidden_work_tree(host, &mut view, &mut git);
        // The home folder may be known by a link, though nothing in it is shown.
        if let Some((home, resolved)) = rules
            .home()
            .and_then(|home| Some((home, home.canonicalize().ok()?)))
        {
            view.show(home, &resolved, Access::Hidden);
        }
        for named in places::system(host, mode)
            .iter()
            .chain(&places::toolchains(host))
            .chain(&git.lists)
        {
            let too_wide =
                |resolved: &Path| rules.home().is_some_and(|home| home.starts_with(resolved));
            if let Some(resolved) = host
                .writable
                .trusted(named)
                .filter(|resolved| !too_wide(resolved))
            {
                let listed = named.starts_with("/etc")
                    || named.starts_with("/sys")
                    || !rules.forbids(&resolved);
                let access = if listed && !resolved.starts_with("/proc") {
                    Access::Read
                } else {
                    Access::Hidden
                };
                view.show(named, &resolved, access);
            }
        }
        places::credentials(host)
            .iter()
            .for_each(|file| view.hide(file));
        // Without this, root could not work in a folder that belongs to somebody else.
        let foreign = rustix::process::geteuid().is_root()
            && rules.root().metadata().is_ok_and(|root| root.uid() != 0);
        let privileges = if foreign {
            CapabilitySet::DAC_OVERRIDE
        } else {
            CapabilitySet::empty()
        };
        Self {
            granted: view,
            git,
            privileges,
            spare: Mutex::default(),
            stamps,
        }
    }

    /// The view without the `forbidden` paths. Forbidding /etc or /sys leaves the harmless files in
    /// them.
    pub(super) fn view<'a>(&self, forbidden: impl Iterator<Item = &'a Path>) -> View {
        let mut view = self.granted.clone();
        forbidden
            .filter(|path| !CLOSED.map(Path::new).contains(path))
            .for_each(|path| view.hide(path));
        view
    }
}
