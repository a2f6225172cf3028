//! The Landlock backend. It needs no other program and no namespaces, but it cannot hide anything.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use landlock::ABI;
use tollgate_kernel::{Error, Reason};
use tollgate_process::{Child, Command};
use tollgate_proxy::Loopback;
use tollgate_sync::lock;

use super::bpf::Program;
use super::notifier::{self, Handler};
use super::open_redirect::OpenRedirect;
use super::restrictions::{Restrictions, landlock_version};
use super::ruleset::Ruleset;
use super::seccomp::{self, Calls};
use super::tcp::{Routes, Tcp};
use crate::backend::Backend;
use crate::hint::Hint;
use crate::host::{Host, Mode};
use crate::policy::profile::Profile;
use crate::policy::view::{Access, View};
use crate::policy::{Network, Policy};
use crate::space::{Scratch, Space};
use crate::{rules, spawn};

/// What no version of Landlock does.
const GAPS: [&str; 3] = [
    "a command that may write can change modes and times outside",
    "a command can see which paths exist, and the command lines of other processes",
    "/tmp, /dev/shm and pseudo-terminals are closed, so Python's multiprocessing pools fail",
];
/// Each with the first version that no longer has it.
const OLD_GAPS: [(ABI, &str); 3] = [
    (
        ABI::V2,
        "this kernel refuses to link or rename a file into another folder",
    ),
    (
        ABI::V6,
        "this kernel lets a command signal your other processes, tollgate among them",
    ),
    (
        ABI::V9,
        "on this kernel, Unix sockets work only as connected pairs",
    ),
];

pub(super) struct Landlock {
    version: i32,
}

/// What one command at a time runs in. It is kept for the next, which spares making it again.
struct Prepared {
    /// What it was made for.
    view: View,
    calls: Calls,
    profile: Arc<Profile>,
    ruleset: Ruleset,
    filter: Program,
    /// A reader's own temporary folder.
    scratch: Option<Scratch>,
    /// Holds the copy of git's config.
    git: Scratch,
}

/// What a session's last reader and last writer ran in.
#[derive(Default)]
struct Spare(Mutex<Vec<Prepared>>);

/// Hands what a command ran in back to its session.
struct Loan {
    prepared: Option<Prepared>,
    spare: Arc<Spare>,
}

impl Landlock {
    /// Asks the kernel, and starts nothing.
    pub(super) fn find() -> Result<Self, Error> {
        seccomp::check_architecture()?;
        landlock_version()
            .map(|version| Self { version })
            .map_err(|error| match error.raw_os_error() {
                Some(libc::ENOSYS) => {
                    Error::new("it is not built into this kernel (Linux 5.13 or later can have it)")
                }
                Some(libc::EOPNOTSUPP) => {
                    Error::new("it is disabled at boot (add landlock to the kernel's lsm= option)")
                }
                _ => Error::new(format!("the kernel refuses it: {error}")),
            })
    }

    fn abi(&self) -> ABI {
        ABI::from(self.version).min(ABI::V9)
    }

    fn calls(&self, policy: &Policy) -> Calls {
        Calls {
            read_only: policy.mode == Mode::Reader,
            internet: policy.network == Network::Host,
            tcp: policy.has_proxy,
            unix: self.abi() >= ABI::V9,
            datagram_pairs: self.abi() >= ABI::V9,
            shares_host: true,
            misses_truncation: self.abi() < ABI::V3,
        }
    }

    fn prepare(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        wanted: View,
    ) -> Result<Prepared, Error> {
        let mut view = wanted.clone();
        if !host.rules.forbids(Path::new("/proc")) {
            // Landlock itself keeps the memory, environment and descriptors of outside processes
            // closed.
            view.set(Path::new("/proc"), Access::Read);
        }
        let git = space.scratch()?;
        for (name, text) in policy.profile.git.files_in(git.path()) {
            std::fs::write(git.path().join(&name), text).map_err(Error::new)?;
            view.set(&git.path().join(name), Access::Read);
        }
        let scratch = match policy.mode {
            Mode::Reader => Some(space.scratch()?),
            _ => None,
        };
        let private = temporary(scratch.as_ref(), space)?;
        let calls = self.calls(policy);
        Ok(Prepared {
            view: wanted,
            calls,
            profile: Arc::clone(&policy.profile),
            ruleset: Ruleset::new(self.abi(), &view, &[&private], calls.tcp && calls.unix)?,
            filter: calls.program(),
            scratch,
            git,
        })
    }
}

impl Backend for Landlock {
    fn name(&self) -> &'static str {
        "landlock"
    }

    fn describe(&self) -> Vec<String> {
        let title = format!(
            "landlock (ABI {}) with seccomp, the weaker backend:",
            self.version
        );
        let mut lines = vec![title];
        lines.extend(GAPS.map(String::from));
        for (closed_in, gap) in OLD_GAPS {
            if self.abi() < closed_in {
                lines.push(gap.into());
            }
        }
        lines
    }

    fn spawn(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        mut command: Command,
    ) -> Result<Child, Error> {
        let view = view(host, policy, space)?;
        let calls = self.calls(policy);
        let spare = space.state::<Spare>();
        let last = lock(&spare.0)
            .extract_if(.., |last| last.calls.read_only == calls.read_only)
            .last();
        let fits = |last: &Prepared| {
            let is_same = last.view == view && last.calls == calls;
            is_same && Arc::ptr_eq(&last.profile, &policy.profile) && last.ruleset.is_current()
        };
        let prepared = match last.filter(fits) {
            Some(last) => last,
            None => self.prepare(host, policy, space, view)?,
        };
        let temporary = temporary(prepared.scratch.as_ref(), space)?;
        command.environment = policy.environment_in(&temporary, prepared.git.path());

        let mut handlers: Vec<Box<dyn Handler>> = Vec::new();
        if !policy.substitutes.is_empty() {
            handlers.push(Box::new(OpenRedirect::new(&policy.substitutes)));
        }
        if calls.tcp {
            let (routes, has_unix) = (space.state(), calls.unix);
            handlers.push(Box::new(Tcp { routes, has_unix }));
        }
        notifier::attach(handlers, &mut command).map_err(Error::new)?;

        let restrictions = Restrictions {
            ruleset: prepared.ruleset.file.try_clone().map_err(Error::new)?,
            filter: prepared.filter.clone(),
            is_privileged: space.is_privileged,
        };
        restrictions.impose_on(&mut command);
        let prepared = Some(prepared);
        command.keep(Loan { prepared, spare });
        spawn::run(command)
    }

    fn loopback(&self, space: &Arc<Space>) -> Option<Arc<dyn Loopback>> {
        (self.abi() < ABI::V9 || Tcp::can_serve_unix()).then(|| space.state::<Routes>() as _)
    }

    fn question(&self, host: &Host) -> Option<Reason> {
        let mut exposed = host.exposed_paths();
        let missing = exposed.find(|path| can_be_created(host, path))?;
        Some(rules::creatable_path(missing))
    }

    fn hint(&self, host: &Host, mode: Mode, stderr: &str) -> Option<Hint<'static>> {
        if froze_folder(host, mode, stderr) {
            return Some(Hint::FrozenFolder);
        }
        Hint::from_stderr(host, mode, stderr)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let is_clean = |it: &Prepared| it.scratch.as_ref().is_none_or(|it| it.empty().is_ok());
        lock(&self.spare.0).extend(self.prepared.take().filter(is_clean));
    }
}

fn view(host: &Host, policy: &Policy, space: &Space) -> Result<View, Error> {
    let hidden = policy.hidden.iter().map(PathBuf::as_path);
    let closed = hidden.filter(|path| policy.mode == Mode::Reader || !can_be_created(host, path));
    let mut view = policy.view_without(closed.chain(host.rules.controls()));
    for file in policy.substitutes.iter().filter(|file| file.is_secret) {
        view.hide(&file.path);
    }
    view.set(&space.tmp()?, Access::Read);
    Ok(view)
}

/// Where `TMPDIR` leads.
fn temporary(own: Option<&Scratch>, space: &Space) -> Result<PathBuf, Error> {
    match own {
        Some(scratch) => Ok(scratch.path().to_owned()),
        None => space.tmp(),
    }
}

/// Whether a writer could make this forbidden path. A missing one holds nothing to keep closed, and
/// closing it would close the folders above it to new files, so layer 5 asks instead. Tollgate's
/// own paths are always closed.
fn can_be_created(host: &Host, path: &Path) -> bool {
    let is_own = host.rules.controls().any(|control| control == path);
    host.writable.holds(path) && !is_own && path.symlink_metadata().is_err()
}

/// Whether a writer seems to have failed because the folders above a closed path cannot change.
fn froze_folder(host: &Host, mode: Mode, stderr: &str) -> bool {
    let is_closed = |path: &Path| host.writable.holds(path) && !can_be_created(host, path);
    mode == Mode::Writer
        && stderr.contains("Permission denied")
        && host.rules.forbidden().any(is_closed)
}
