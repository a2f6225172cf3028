//! The Landlock backend. It needs no other program and no namespaces, but it cannot hide anything.

use std::path::Path;

use landlock::ABI;
use tollgate_kernel::Error;
use tollgate_sync::lock;

use super::open_redirect;
use super::profile::{Profile, adapt_environment};
use super::restrictions::{Restrictions, landlock_version};
use super::ruleset::{Prepared, Ruleset};
use super::seccomp::Policy;
use super::view::{Access, View};
use crate::host::{Host, Mode};
use crate::job::{Completed, Job};
use crate::scratch::Scratch;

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

impl Landlock {
    /// Asks the kernel, and starts nothing.
    pub(super) fn find() -> Result<Self, Error> {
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

    pub(super) fn describe(&self) -> Vec<String> {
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

    pub(super) fn run(
        &self,
        host: &Host,
        job: &Job<'_>,
        profile: &Profile,
    ) -> Result<Completed, Error> {
        let closed = host
            .rules
            .forbidden()
            .filter(|path| job.mode == Mode::Reader || !can_be_created(host, path));
        let mut view = profile.view(closed.chain(host.rules.controls()));
        let substitutes = view.conceal_secrets(job);
        for file in substitutes.iter().filter(|file| file.is_secret) {
            view.hide(&file.path);
        }
        let last = lock(&profile.reusable).take();
        let prepared = match last {
            Some(last) if last.view == view && last.ruleset.is_current() => last,
            _ => self.prepare(host, job.mode, profile, view)?,
        };

        let mut command = job.command(host, prepared.scratch.path())?;
        adapt_environment(&mut command.environment, prepared.git.path());
        let restrictions = Restrictions {
            ruleset: prepared.ruleset.file.try_clone().map_err(Error::new)?,
            filter: prepared.filter.clone(),
            privileges: profile.privileges,
        };
        restrictions.impose_on(&mut command);
        let completed =
            open_redirect::while_running(&substitutes, || job.run(command, &host.settings))?;

        if prepared.scratch.empty().is_ok() {
            *lock(&profile.reusable) = Some(prepared);
        }
        Ok(completed)
    }

    fn prepare(
        &self,
        host: &Host,
        mode: Mode,
        profile: &Profile,
        wanted: View,
    ) -> Result<Prepared, Error> {
        let mut view = wanted.clone();
        if !host.rules.forbids(Path::new("/proc")) {
            // Landlock itself keeps the memory, environment and descriptors of outside processes
            // closed.
            view.set(Path::new("/proc"), Access::Read);
        }
        let scratch = Scratch::new()?;
        let git = Scratch::new()?;
        for (name, text) in profile.git.files_in(git.path()) {
            std::fs::write(git.path().join(&name), text).map_err(Error::new)?;
            view.set(&git.path().join(name), Access::Read);
        }
        let policy = Policy {
            read_only: mode == Mode::Reader,
            internet: host.has_network(mode),
            unix: self.abi() >= ABI::V9,
            datagram_pairs: self.abi() >= ABI::V9,
            shares_host: true,
            misses_truncation: self.abi() < ABI::V3,
        };
        let ruleset = Ruleset::new(self.abi(), &view, scratch.path())?;
        Ok(Prepared {
            view: wanted,
            ruleset,
            filter: policy.program(),
            scratch,
            git,
        })
    }
}

/// Whether a writer could make this forbidden path. A missing one holds nothing to keep closed, and
/// closing it would close the folders above it to new files, so layer 5 asks instead. Tollgate's
/// own paths are always closed.
pub(super) fn can_be_created(host: &Host, path: &Path) -> bool {
    let is_own = host.rules.controls().any(|control| control == path);
    host.writable.holds(path) && !is_own && path.symlink_metadata().is_err()
}

/// Whether a writer seems to have failed because the folders above a closed path cannot change.
pub(super) fn froze_folder(host: &Host, mode: Mode, stderr: &str) -> bool {
    let is_closed = |path: &Path| host.writable.holds(path) && !can_be_created(host, path);
    mode == Mode::Writer
        && stderr.contains("Permission denied")
        && host.rules.forbidden().any(is_closed)
}
