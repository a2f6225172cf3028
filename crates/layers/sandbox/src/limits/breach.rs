//! The ways to pass a limit, in words.

use std::fmt;
use std::path::PathBuf;

/// Why a command was ended. Its `Display` follows the command's name, and names the setting.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Breach {
    /// It used more than this many bytes.
    #[error("was ended for using more than {} of memory (sandbox.max_memory_bytes)", Size(*.0))]
    Memory(u64),
    /// All commands together used more than this many bytes.
    #[error(
        "was ended as the largest of the running commands, which together used more than {} of \
         memory (sandbox.max_memory_bytes)",
        Size(*.0)
    )]
    TotalMemory(u64),
    /// The machine had no memory left, though the command was under this limit.
    #[error(
        "was killed when the machine ran out of memory, before it reached its own limit of {} \
         (sandbox.max_memory_bytes)",
        Size(*.0)
    )]
    OutOfMemory(u64),
    /// It had more than this many processes and threads.
    #[error("was ended for having more than {0} processes and threads (sandbox.max_processes)")]
    Processes(u64),
    /// All commands together had more than this many.
    #[error(
        "was ended as the largest of the running commands, which together had more than {0} \
         processes and threads (sandbox.max_processes)"
    )]
    TotalProcesses(u64),
    /// It tried to make a file longer than this.
    #[error("was stopped from making a file larger than {} (sandbox.max_file_bytes)", Size(*.0))]
    FileSize(u64),
    /// It went on writing to a disk that was under its floor.
    #[error("was ended because {0}; delete what is not needed")]
    Disk(Shortage),
}

/// A disk that has less free space than it must keep.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the disk of {folder:?} has {} free, and must keep {} (sandbox.min_free_bytes)",
    Size(*.free),
    Size(*.floor)
)]
pub struct Shortage {
    pub(super) folder: PathBuf,
    pub(super) free: u64,
    pub(super) floor: u64,
}

/// A number of bytes, for a person.
pub(super) struct Size(pub(super) u64);

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
        match units.into_iter().find(|(unit, _)| self.0 >= *unit) {
            Some((unit, name)) if self.0.is_multiple_of(unit) => {
                write!(out, "{} {name}", self.0 / unit)
            }
            Some((unit, name)) => {
                let tenths = self.0 % unit * 10 / unit;
                write!(out, "{}.{tenths} {name}", self.0 / unit)
            }
            None => write!(out, "{} bytes", self.0),
        }
    }
}
