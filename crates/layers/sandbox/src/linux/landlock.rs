//! The Landlock backend. It needs no other program and no namespaces, but it cannot hide anything.

use std::path::Path;
use std::sync::PoisonError;

use landlock::ABI;
use tollgate_kernel::Error;

use super::bpf::Program;
use super::open_redirect;
use super::restraints::{Restraints, landlock_version};
use super::ruleset::Ruleset;
use super::seccomp::Policy;
use super::survey::Survey;
use super::view::{Access, View};
use crate::host::{Host, Mode};
use crate::run::{Finished, Job};
use crate::scratch::Scratch;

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
        let gaps = [
            (
                true,
                "a command that may write can change modes and times outside",
            ),
            (
                true,
                "a command can see which paths exist, and the command lines of other processes",
            ),
            (
                true,
                "/tmp, /dev/shm and pseudo-terminals are closed, so Python's multiprocessing pools fail",
            ),
            (
                self.abi() < ABI::V2,
                "this kernel refuses to link or rename a file into another folder",
            ),
            (
                self.abi() < ABI::V6,
                "this kernel lets a command signal your other processes, tollgate among them",
            ),
            (
                self.abi() < ABI::V9,
                "on this kernel, Unix sockets work only as connected pairs",
            ),
        ];
        let gaps = gaps
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, gap)| gap.into());
        [format!(
            "landlock (ABI {}) with seccomp, the weaker backend:",
            self.version
        )]
        .into_iter()
        .chain(gaps)
        .collect()
    }

    pub(super) fn run(
        &self,
        host: &Host,
        job: &Job<'_>,
        survey: &Survey,
    ) -> Result<Finished, Error> {
        let closed = host
            .rules
            .forbidden()
            .filter(|path| job.mode == Mode::Reader || !can_be_created(host, path));
        let mut view = survey.view(closed.chain(host.rules.controls()));
        let stand_ins = super::conceal_secrets(job, &mut view);
        stand_ins
            .iter()
            .filter(|file| file.is_secret)
            .for_each(|file| view.hide(&file.path));
        let spare = || survey.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = spare()
            .take()
            .filter(|cell| cell.view == view && cell.ruleset.is_current());
        let cell = reused.map_or_else(|| self.prepare(host, job.mode, survey, view), Ok)?;
        let mut spawn = job.spawn(host, cell.scratch.path())?;
        super::adapt(&mut spawn.environment, cell.git.path());
        spawn.setup.restraints = Some(Restraints {
            ruleset: cell.ruleset.file.try_clone().map_err(Error::new)?,
            filter: cell.filter.clone(),
            privileges: survey.privileges,
        });
        let finished =
            open_redirect::while_running(&stand_ins, || job.run(&spawn, &host.settings))?;
        if cell.scratch.empty().is_ok() {
            *spare() = Some(cell);
        }
        Ok(finished)
    }

    fn prepare(
        &self,
        host: &Host,
        mode: Mode,
        survey: &Survey,
        wanted: View,
    ) -> Result<Cell, Error> {
        let mut view = wanted.clone();
        if !host.rules.forbids(Path::new("/proc")) {
            // Landlock itself keeps the memory, environment and descriptors of outside processes
            // closed.
            view.set(Path::new("/proc"), Access::Read);
        }
        let (scratch, git) = (Scratch::new()?, Scratch::new()?);
        for (name, text) in survey.git.files_in(git.path()) {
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
        Ok(Cell {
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

pub(super) fn hint(host: &Host, mode: Mode, stderr: &str) -> Option<&'static str> {
    let is_closed = |path: &Path| host.writable.holds(path) && !can_be_created(host, path);
    let applies = mode == Mode::Writer
        && stderr.contains("Permission denied")
        && host.rules.forbidden().any(is_closed);
    applies.then_some(
        "a forbidden path or one of tollgate's own lies where this command writes (workspace.forbidden_paths), and \
         to keep it closed, Landlock lets no file be added to or removed from the folders above it; use the file \
         tools there, or install bubblewrap",
    )
}

/// What one command at a time runs in. It is emptied and kept for the next, which spares making it
/// again.
pub(super) struct Cell {
    /// What it was made for.
    view: View,
    ruleset: Ruleset,
    filter: Program,
    scratch: Scratch,
    /// Holds the copy of git's config.
    git: Scratch,
}
