//! The floor on free disk space.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::breach::Shortage;
use super::{Blame, machine};

/// What a command may write under the floor, since deleting often takes a lock file or a log.
const SLACK_BYTES: u64 = 1 << 20;
/// Under the floor, a command that writes nothing is looked at as if it had this much room.
const RECHECK_BYTES: u64 = 128 << 20;
/// Words of command lines that delete, in a shell or in a script.
const DELETING: &str = "rm rmdir rmtree rmsync unlink unlinksync remove delete del truncate shred \
    clean distclean cleanup prune purge gc uninstall rimraf";

/// A file system that commands write to.
#[derive(Clone)]
pub(super) struct Disk {
    folder: PathBuf,
    pub(super) size: u64,
    pub(super) floor: u64,
}

/// One disk, as one command has found it.
pub(super) struct Gauge {
    disk: Disk,
    /// The most free space that there has been since the command began.
    peak: u64,
    /// The free space, and the bytes that the command had written, when it was first seen to be
    /// under the floor.
    low: Option<(u64, u64)>,
}

impl Disk {
    /// The file systems of `folders`, each once.
    pub(super) fn under(folders: &[PathBuf], floor: Option<u64>) -> Vec<Self> {
        let mut devices = Vec::new();
        let mut disks = Vec::new();
        for folder in folders {
            // One that cannot be measured, such as some FUSE mounts, has no floor.
            if let (Ok(found), Some((size, free))) = (folder.metadata(), measure(folder))
                && !devices.contains(&found.dev())
            {
                devices.push(found.dev());
                let default = machine::default_free_bytes(size, free);
                disks.push(Self {
                    folder: folder.clone(),
                    size,
                    // A floor that was chosen for a large disk must not close a small /tmp.
                    floor: match floor {
                        Some(floor) if disks.is_empty() || floor < size / 2 => floor,
                        _ => default,
                    },
                });
            }
        }
        disks
    }

    pub(super) fn shortage(&self) -> Option<Shortage> {
        let free = self.free();
        (free < self.floor).then(|| self.short_with(free))
    }

    fn short_with(&self, free: u64) -> Shortage {
        Shortage {
            folder: self.folder.clone(),
            free,
            floor: self.floor,
        }
    }

    fn free(&self) -> u64 {
        measure(&self.folder).map_or(u64::MAX, |(_, free)| free)
    }
}

impl Gauge {
    pub(super) fn new(disk: &Disk) -> Self {
        Self {
            peak: disk.free(),
            disk: disk.clone(),
            low: None,
        }
    }

    /// The bytes that are left above the floor, or else why the command must end. `written` gives
    /// the bytes that it has written so far, if they are known.
    pub(super) fn check(
        &mut self,
        blame: Blame,
        written: impl Fn() -> Option<u64>,
    ) -> Result<u64, Shortage> {
        let (free, floor) = (self.disk.free(), self.disk.floor);
        self.peak = self.peak.max(free);
        if free >= floor {
            self.low = None;
            return Ok(free - floor);
        }
        let (written, is_new) = (written(), self.low.is_none());
        let (free_then, written_then) = *self.low.get_or_insert((free, written.unwrap_or(0)));
        let goes_on = free_then.saturating_sub(free) > SLACK_BYTES
            && written.is_none_or(|bytes| bytes.saturating_sub(written_then) > SLACK_BYTES);
        let has_crossed = blame == Blame::Presumed && self.peak >= floor;
        // Space can be taken without a write, as by `fallocate`.
        let is_last_chance = free < self.peak.min(floor) / 4;
        if goes_on || has_crossed || is_last_chance {
            return Err(self.disk.short_with(free));
        }
        Ok(if is_new { 0 } else { RECHECK_BYTES })
    }

    /// The shortage that has come about since the command began.
    pub(super) fn crossed(&self) -> Option<Shortage> {
        self.disk
            .shortage()
            .filter(|_| self.peak >= self.disk.floor)
    }
}

/// Whether a command line has a word for deleting in it.
pub(super) fn may_make_room(argv: &[impl AsRef<str>]) -> bool {
    let is_gap = |letter: char| !letter.is_ascii_alphanumeric();
    let mut words = argv.iter().flat_map(|word| word.as_ref().split(is_gap));
    words.any(|word| {
        let mut verbs = DELETING.split(' ');
        verbs.any(|verb| verb.eq_ignore_ascii_case(word))
    })
}

/// The size of a file system, and the bytes on it that are free for any user.
fn measure(folder: &Path) -> Option<(u64, u64)> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
    (disk.f_blocks > 0).then(|| (bytes(disk.f_blocks), bytes(disk.f_bavail)))
}
