//! The Landlock backend. It needs no other program and no namespaces, but it cannot hide anything.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use landlock::ABI;
use tollgate_kernel::{Error, Reason};
use tollgate_process::{Child, Command, Stdio};
use tollgate_proxy::Loopback;
use tollgate_sync::lock;

use super::bpf::Program;
use super::metadata::Metadata;
use super::notifier::{self, Handler};
use super::open_redirect::OpenRedirect;
use super::restrictions::{Restrictions, landlock_version};
use super::ruleset::{Ruleset, given};
use super::seccomp::{self, Calls};
use super::tcp::{Routes, Tcp};
use crate::backend::Backend;
use crate::hint::Hint;
use crate::host::{Host, Mode};
use crate::policy::profile::Profile;
use crate::policy::view::{Access, View};
use crate::policy::{Network, Policy};
use crate::space::{Scratch, Showing, Space, Temporary};
use crate::{rules, spawn};

/// What no version of Landlock does.
const GAPS: [&str; 2] = [
    "a command can see which paths exist, and the command lines of other processes",
    "there is no /tmp, /dev/shm, pseudo-terminal or loopback, so Python's multiprocessing pools \
     fail, and a command cannot reach a job",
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

/// What commands run in. It is kept for the next, which spares making it again.
struct Prepared {
    /// What it was made for.
    view: View,
    calls: Calls,
    profile: Arc<Profile>,
    ruleset: Ruleset,
    filter: Program,
    /// Holds the copy of git's config.
    git: Scratch,
}

/// What a session's last reader and last writer ran in.
#[derive(Default)]
struct Spare(Mutex<[Option<Arc<Prepared>>; 2]>);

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
        temporary: &Path,
        stdio: &Stdio,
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
        let calls = self.calls(policy);
        Ok(Prepared {
            view: wanted,
            calls,
            profile: Arc::clone(&policy.profile),
            ruleset: Ruleset::new(self.abi(), &view, temporary, stdio, calls.tcp && calls.unix)?,
            filter: calls.program(),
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
        let temporary = space.temporary(policy.mode, &command.argv, Showing::Links)?;
        let view = view(host, policy, &temporary);
        let calls = self.calls(policy);
        let fits = |last: &Arc<Prepared>| {
            let is_same = last.view == view && last.calls == calls;
            is_same && Arc::ptr_eq(&last.profile, &policy.profile) && last.ruleset.is_current()
        };
        let spare = space.state::<Spare>();
        let mut spare = lock(&spare.0);
        let [for_reader, for_writer] = &mut *spare;
        let slot = if calls.read_only {
            for_reader
        } else {
            for_writer
        };
        let stdio = &command.stdio;
        let prepared = match slot
            .take()
            .filter(|last| given(stdio).is_empty() && fits(last))
        {
            Some(last) => last,
            None => Arc::new(self.prepare(host, policy, space, view, temporary.path(), stdio)?),
        };
        *slot = Some(Arc::clone(&prepared));
        drop(spare);
        command.environment = policy.environment_in(temporary.path(), prepared.git.path());

        let mut handlers: Vec<Box<dyn Handler>> = Vec::new();
        if !policy.substitutes.is_empty() {
            handlers.push(Box::new(OpenRedirect::new(&policy.substitutes)));
        }
        if calls.tcp {
            let (routes, has_unix) = (space.state(), calls.unix);
            handlers.push(Box::new(Tcp { routes, has_unix }));
        }
        if !calls.read_only {
            let view = prepared.view.clone();
            handlers.push(Box::new(Metadata::new(view, space.is_privileged)));
        }
        notifier::attach(handlers, &mut command).map_err(Error::new)?;

        let restrictions = Restrictions {
            ruleset: prepared.ruleset.file.try_clone().map_err(Error::new)?,
            filter: prepared.filter.clone(),
            is_privileged: space.is_privileged,
        };
        restrictions.impose_on(&mut command);
        command.keep((prepared, temporary));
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

fn view(host: &Host, policy: &Policy, temporary: &Temporary) -> View {
    let hidden = policy.hidden.iter().map(PathBuf::as_path);
    let closed = hidden.filter(|path| policy.mode == Mode::Reader || !can_be_created(host, path));
    let mut view = policy.view_without(closed.chain(host.rules.controls()));
    for file in policy.substitutes.iter().filter(|file| file.is_secret) {
        view.hide(&file.path);
    }
    view.set(temporary.path(), Access::Write);
    if let Some(linked) = temporary.linked() {
        view.set(linked, Access::Read);
    }
    view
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
