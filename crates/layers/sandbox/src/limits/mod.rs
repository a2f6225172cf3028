//! Limits on a command's memory, processes and file size, and a floor on free disk space.
//!
//! The kernel enforces the file size. One thread measures the rest for all commands, and moves each
//! into a cgroup where one is delegated. Address space is not limited, since Node, Go, the JVM and
//! the sanitizers reserve terabytes that they never use.

mod breach;
mod cgroup;
mod disk;
mod machine;
mod monitor;
mod network;
mod processes;
mod watch;
mod watched;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tollgate_kernel::Error;
use tollgate_process::Command;

use self::breach::Size;
pub use self::breach::{Breach, Shortage};
use self::disk::Disk;
use self::machine::Machine;
use self::monitor::Monitor;
pub use self::watch::Watch;
use self::watched::Watched;
use crate::settings::Settings;

/// The limits that are in force for each command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Limits {
    pub(crate) memory_bytes: u64,
    /// Threads count too, as they do in a cgroup.
    pub(crate) processes: u64,
    pub(crate) file_bytes: u64,
    /// For the workspace's disk.
    pub(crate) free_bytes: u64,
}

/// Holds the commands of one sandbox to their limits.
pub(crate) struct Limiter {
    settings: Chosen,
    /// Where commands write, the workspace first.
    folders: Vec<PathBuf>,
    disks: OnceLock<Vec<Disk>>,
    monitor: Arc<Monitor>,
}

/// The limits that the operator has set.
#[derive(Clone, Copy)]
struct Chosen {
    memory_bytes: Option<NonZeroU64>,
    processes: Option<NonZeroU64>,
    file_bytes: Option<NonZeroU64>,
    free_bytes: Option<u64>,
}

/// How surely a command is the one that fills a disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    /// A writer that the agent is waiting for: a disk that fills meanwhile is its doing.
    Presumed,
    /// A reader, or something that runs beside other work: it must be seen to write.
    IfWriting,
}

impl Limiter {
    /// Nothing is read or started yet.
    pub(crate) fn new(settings: &Settings, folders: Vec<PathBuf>) -> Self {
        let settings = Chosen {
            memory_bytes: settings.max_memory_bytes,
            processes: settings.max_processes,
            file_bytes: settings.max_file_bytes,
            free_bytes: settings.min_free_bytes,
        };
        Self {
            settings,
            folders,
            disks: OnceLock::new(),
            monitor: Arc::new(Monitor::new(settings)),
        }
    }

    /// Has the floor cover one more folder that commands write to. It need not exist yet.
    pub(crate) fn add_folder(&mut self, folder: &Path) {
        let existing = folder.ancestors().find(|folder| folder.exists());
        self.folders.extend(existing.map(PathBuf::from));
    }

    pub(crate) fn values(&self) -> Limits {
        let budget = self.monitor.budget();
        Limits {
            memory_bytes: budget.memory_bytes,
            processes: budget.processes,
            file_bytes: self.file_bytes(),
            free_bytes: self.disks().first().map_or(0, |disk| disk.floor),
        }
    }

    fn file_bytes(&self) -> u64 {
        let default = || machine::default_file_bytes(self.disks().first().map(|disk| disk.size));
        self.settings
            .file_bytes
            .map_or_else(default, NonZeroU64::get)
    }

    /// Refuses a writer while the workspace's disk is under the floor, unless it looks as if it
    /// makes room. A wrong guess does no harm, since the monitor ends one that goes on writing.
    pub(crate) fn admit_writer(&self, argv: &[impl AsRef<str>]) -> Result<(), Error> {
        match self.disks().first().and_then(Disk::shortage) {
            Some(shortage) if !disk::may_make_room(argv) => Err(Error::new(format!(
                "the command did not run, because {shortage}; commands that only read or that \
                 delete still run, and so does file_delete"
            ))),
            _ => Ok(()),
        }
    }

    /// Limits the size of the command's files, and notes the free space. [`Watch::start`] must
    /// follow once it runs. An engine is given the limits as options, and is not held to them.
    pub(crate) fn impose_on(
        &self,
        command: &mut Command,
        blame: Blame,
        has_engine: bool,
    ) -> Arc<Watch> {
        let watched = Watched::new(self.disks(), blame);
        let watch = Arc::new(Watch::new(&self.monitor, watched, self.file_bytes()));
        if has_engine {
            watch.cannot_see();
        } else {
            command.limit_file_size(self.file_bytes());
        }
        command.keep(watch.until_dropped());
        watch
    }

    /// What `doctor` says.
    pub(crate) fn describe(&self) -> Vec<String> {
        let limits = self.values();
        let means = if !cfg!(target_os = "linux") {
            "memory and processes are not limited on this system"
        } else if cgroup::delegated().is_some() {
            "the delegated cgroup enforces the first two"
        } else {
            "no cgroup is delegated, so tollgate measures the first two"
        };
        vec![
            format!(
                "a command may use {} of memory (sandbox.max_memory_bytes) and {} processes \
                 (sandbox.max_processes); {means}",
                Size(limits.memory_bytes),
                limits.processes
            ),
            format!(
                "it may write files of {} (sandbox.max_file_bytes), and must leave {} free \
                 (sandbox.min_free_bytes)",
                Size(limits.file_bytes),
                Size(limits.free_bytes)
            ),
        ]
    }

    fn disks(&self) -> &[Disk] {
        self.disks
            .get_or_init(|| Disk::under(&self.folders, self.settings.free_bytes))
    }
}

/// Memory and processes, for one command and for all of them together.
#[derive(Debug, Clone, Copy)]
struct Budget {
    memory_bytes: u64,
    processes: u64,
    total_memory_bytes: u64,
    total_processes: u64,
}

impl Budget {
    fn new(chosen: Chosen, machine: &Machine) -> Self {
        let (memory, processes) = (machine.default_memory_bytes(), machine.default_processes());
        let memory_bytes = chosen.memory_bytes.map_or(memory, NonZeroU64::get);
        let each = chosen.processes.map_or(processes, NonZeroU64::get);
        Self {
            memory_bytes,
            processes: each,
            total_memory_bytes: memory_bytes.max(memory),
            total_processes: each.max(processes),
        }
    }
}
