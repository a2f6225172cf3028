//! Turns a policy into the mounts that our own namespaces and bubblewrap both make.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::termios::ttyname;
use tollgate_kernel::Error;
use tollgate_process::{Command, Stdio};

use super::pins::Pins;
use super::ruleset::given;
use crate::host::{Host, Mode};
use crate::policy::view::{Access, View};
use crate::policy::{Policy, TMP, repository, top_in_tmp};
use crate::secrecy::Substitute;
use crate::space::{Showing, Space, Stub, Stubs, Temporary, stubs_in_tmp};

/// Holds the copy of git's config. `/dev` is the one folder that is ours in every view.
pub(super) const OWN_FOLDER: &str = "/dev/tollgate";
/// The temporary folder, where the machine's own `/tmp` is granted.
const OTHER_TMP: &str = "/dev/tollgate/tmp";
/// Each costs a mount. Any further secret file is closed instead.
const MAX_SUBSTITUTES: usize = 256;

/// One step, with the path inside that it is about.
pub(super) type Step = (PathBuf, Mount);

#[derive(PartialEq, Eq)]
pub(super) enum Mount {
    /// A file or folder of this machine.
    Bind {
        source: PathBuf,
        access: Access,
        /// Whether another bind shows it already, so that it must not be left out.
        is_enclosed: bool,
    },
    /// An empty folder of this mode, in which only later steps can make anything.
    Empty(u32),
    /// A file that cannot be opened.
    Closed,
    Link(PathBuf),
    /// A new file in an empty folder.
    File(Arc<[u8]>),
    /// A read-only file of this mode, on top of another.
    Cover(Arc<[u8]>, u32),
    Proc,
    /// The harmless devices, pseudo-terminals and shared memory.
    Dev,
}

/// The steps in order. The first is about `/`.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Mounts(pub(super) Vec<Step>);

impl Mounts {
    /// Also gives `command` its variables and what must last while it runs, and returns the view.
    pub(super) fn plan(
        host: &Host,
        policy: &Policy,
        space: &Space,
        command: &mut Command,
    ) -> Result<(Self, View), Error> {
        let mut view = policy.view();
        repository::keep_linked_work_trees(host, &mut view);
        if policy.mode == Mode::Writer {
            command.keep(Pins::place(&mut view)?);
        }
        let has_own_tmp = view.leaves_tmp_free();
        let (inside, tops) = match has_own_tmp {
            true => (Path::new(TMP), stubs_in_tmp(&view)),
            false => (Path::new(OTHER_TMP), Stubs::new()),
        };
        let temporary = space.temporary(policy.mode, &command.argv, Showing::Mounts(&tops))?;

        let mut mounts = Self::default();
        mounts.add_system(policy, &view);
        mounts.add_temporary(inside, &temporary);
        mounts.add_tops(&view, &tops);
        let is_replaced = |path: &Path| {
            let top = top_in_tmp(path).filter(|_| has_own_tmp);
            let is_shown = |top: &Path| top.file_name().is_some_and(|it| tops.contains_key(it));
            is_mounted_anew(path) || top.is_some_and(|top| !is_shown(top))
        };
        for (path, access) in view.entries().filter(|(path, _)| !is_replaced(path)) {
            match access {
                Access::Hidden => mounts.hide(host, &view, path),
                _ => mounts.show(&view, path, access),
            }
        }
        mounts.add_links(&view, has_own_tmp);
        mounts.cover(&policy.substitutes)?;

        command.environment = policy.environment_in(inside, Path::new(OWN_FOLDER));
        command.keep(temporary);
        Ok((mounts, view))
    }

    /// Gives the command's terminal a name, as bubblewrap does by itself. `tty`, `tmux` and `gpg`
    /// look for one, and the command's `/dev/pts` holds only the terminals that it makes.
    pub(super) fn add_console(&mut self, stdio: &Stdio) {
        let mut files = given(stdio).iter();
        if let Some(name) = files.find_map(|file| ttyname(file, Vec::new()).ok()) {
            let name = OsString::from_vec(name.into_bytes());
            self.bind(name, "/dev/console", Access::Write);
        }
    }

    fn add(&mut self, path: impl Into<PathBuf>, mount: Mount) {
        self.0.push((path.into(), mount));
    }

    fn bind(&mut self, source: impl Into<PathBuf>, path: impl Into<PathBuf>, access: Access) {
        let mount = Mount::Bind {
            source: source.into(),
            access,
            is_enclosed: false,
        };
        self.add(path, mount);
    }

    fn add_system(&mut self, policy: &Policy, view: &View) {
        match view.access(Path::new("/")) {
            Access::Hidden => self.add("/", Mount::Empty(0o755)),
            access => self.bind("/", "/", access),
        }
        self.add("/proc", Mount::Proc);
        self.add("/dev", Mount::Dev);
        let folder = Path::new(OWN_FOLDER);
        for (name, text) in policy.profile.git.files_in(folder) {
            self.add(folder.join(name), Mount::File(text.into_bytes().into()));
        }
    }

    fn add_temporary(&mut self, inside: &Path, temporary: &Temporary) {
        self.bind(temporary.path(), inside, Access::Write);
        for (name, source) in temporary.mounts() {
            self.bind(source, inside.join(name), Access::Read);
        }
    }

    /// Without these, a write beside a workspace that lies under /tmp would seem to succeed.
    fn add_tops(&mut self, view: &View, tops: &Stubs) {
        for (name, _) in tops.iter().filter(|(_, stub)| **stub == Stub::Folder) {
            let top = Path::new(TMP).join(name);
            if view.entries().any(|(path, _)| path == top) {
                continue;
            }
            match view.access(&top) {
                Access::Hidden => self.add(top, Mount::Empty(0o755)),
                access => self.bind(&top, &top, access),
            }
        }
    }

    fn show(&mut self, view: &View, path: &Path, access: Access) {
        let mount = Mount::Bind {
            source: path.to_owned(),
            access,
            is_enclosed: view.access_above(path) != Access::Hidden,
        };
        self.add(path, mount);
    }

    fn hide(&mut self, host: &Host, view: &View, path: &Path) {
        let Ok(found) = path.symlink_metadata() else {
            return;
        };
        if found.is_dir() {
            // It lists as empty, but asking for a file in it is refused. Git would take a missing
            // one for deleted.
            let is_inside = |(inner, _): (&Path, Access)| inner != path && inner.starts_with(path);
            let refuses = crate::git::may_track(host, path) && !view.entries().any(is_inside);
            self.add(path, Mount::Empty(if refuses { 0o444 } else { 0o755 }));
        } else if !found.is_symlink() {
            self.add(path, Mount::Closed);
        }
    }

    /// Makes the links that lead into the view, and that no mount has brought along.
    fn add_links(&mut self, view: &View, has_own_tmp: bool) {
        for (link, target) in &view.links {
            let is_missing =
                view.access(link) == Access::Hidden && view.access_above(link) == Access::Hidden;
            let is_stub = has_own_tmp && link.parent() == Some(Path::new(TMP));
            if is_missing && !is_stub && !is_mounted_anew(link) && !link.starts_with("/dev") {
                self.add(link, Mount::Link(target.clone()));
            }
        }
    }

    fn cover(&mut self, substitutes: &[Substitute]) -> Result<(), Error> {
        for (number, file) in substitutes.iter().enumerate() {
            let path = &file.path;
            if file.is_secret && number >= MAX_SUBSTITUTES {
                self.add(path, Mount::Closed);
                continue;
            }
            let found = path.metadata();
            let found =
                found.map_err(|error| Error::new(format!("cannot mask {path:?}: {error}")))?;
            self.add(
                path,
                Mount::Cover(Arc::clone(&file.content), found.mode() & 0o777),
            );
        }
        Ok(())
    }
}

/// Whether the command gets its own, whatever the view says.
fn is_mounted_anew(path: &Path) -> bool {
    path == "/" || path == "/dev" || path.starts_with("/proc")
}
