//! What lay at a path at one time, and how it is replaced without losing another's change.

use std::fs::TryLockError;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Metadata, MetadataExt, OpenOptions};
use cap_tempfile::TempFile;
use tollgate_kernel::Cancel;

use crate::place::{self, Place};
use crate::{attributes, text};

const MAX_LOCK_WAIT: Duration = Duration::from_secs(60);
/// A wait in `flock` could be neither cancelled nor timed out, so the lock is polled.
const LOCK_RETRY: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(crate) struct Snapshot {
    /// `None` if nothing lay there.
    pub(crate) metadata: Option<Metadata>,
    /// All the bytes, or those that were read before `problem`.
    pub(crate) bytes: Vec<u8>,
    problem: Option<String>,
}

/// Keeps other calls, in any thread or process, from changing the folder's files until the result
/// is dropped.
///
/// The lock is on the folder, since each write gives the file a new inode. Where a folder cannot be
/// locked, as on some network file systems, a conflict is left to [`Snapshot::replace`] to notice.
pub(crate) fn lock(place: &Place<'_>, cancel: &Cancel) -> io::Result<Option<std::fs::File>> {
    let Ok(folder) = place.folder.open(".").map(cap_std::fs::File::into_std) else {
        return Ok(None);
    };
    let started = Instant::now();
    while let Err(TryLockError::WouldBlock) = folder.try_lock() {
        cancel.check().map_err(io::Error::other)?;
        if started.elapsed() > MAX_LOCK_WAIT {
            return Err(io::Error::other(
                "another program keeps its folder locked; try again later",
            ));
        }
        std::thread::sleep(LOCK_RETRY);
    }
    Ok(Some(folder))
}

impl Snapshot {
    pub(crate) fn take(place: &Place<'_>, max_bytes: usize) -> io::Result<Self> {
        let Some(metadata) = metadata(place)? else {
            return Ok(Self::default());
        };
        let mut bytes = Vec::new();
        let read = place.open_file().and_then(|file| {
            file.take((max_bytes as u64).saturating_add(1))
                .read_to_end(&mut bytes)
        });
        let problem = match read {
            Ok(count) if count > max_bytes => Some(format!(
                "it is over {max_bytes} bytes (files.max_edit_bytes)"
            )),
            Ok(_) => None,
            Err(error) => Some(error.to_string()),
        };
        Ok(Self {
            metadata: Some(metadata),
            bytes,
            problem,
        })
    }

    /// The decoded text, which is empty if there was no file.
    pub(crate) fn text(&self) -> io::Result<Vec<u8>> {
        match &self.problem {
            None => text::decode(&self.bytes),
            Some(problem) => Err(io::Error::other(problem.clone())),
        }
    }

    /// A number that changes whenever the content does, if there was a file.
    pub(crate) fn version(&self, key: &RandomState) -> Option<u64> {
        let metadata = self.metadata.as_ref()?;
        Some(key.hash_one((&self.bytes, self.problem.as_ref().map(|_| stamp(metadata)))))
    }

    /// Puts a whole new file in place, with the old one's attributes.
    pub(crate) fn replace(&self, place: &Place<'_>, bytes: &[u8]) -> io::Result<()> {
        let mut new = TempFile::new(&place.folder)?;
        if let Some(old) = &self.metadata {
            check_writable(old)?;
            attributes::copy(&place.open_file()?, new.as_file())?;
        }
        new.write_all(bytes)?;
        new.as_file().sync_all()?;
        self.check_unchanged(metadata(place)?.as_ref())?;
        new.replace(place.name)
    }

    /// Writes into the file itself, so that all its hard links change too.
    pub(crate) fn overwrite(&self, place: &Place<'_>, bytes: &[u8]) -> io::Result<()> {
        if let Some(old) = &self.metadata {
            check_writable(old)?;
        }
        let mut options = OpenOptions::new();
        let mut file = place.folder.open_with(
            place.name,
            options
                .write(true)
                .follow(FollowSymlinks::No)
                .nonblock(true),
        )?;
        self.check_unchanged(Some(&file.metadata()?))?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    }

    /// An editor takes no lock, so it may have saved since the snapshot.
    fn check_unchanged(&self, now: Option<&Metadata>) -> io::Result<()> {
        if now.map(stamp) != self.metadata.as_ref().map(stamp) {
            return Err(io::Error::other(
                "another program changed it at the same time; read it again, and retry",
            ));
        }
        Ok(())
    }
}

fn metadata(place: &Place<'_>) -> io::Result<Option<Metadata>> {
    match place.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

pub(crate) fn stamp(metadata: &Metadata) -> (u64, u64, i64, i64) {
    (
        metadata.ino(),
        metadata.len(),
        metadata.ctime(),
        metadata.ctime_nsec(),
    )
}

fn check_writable(metadata: &Metadata) -> io::Result<()> {
    place::regular(metadata)?;
    if metadata.permissions().readonly() {
        return Err(io::Error::other(
            "it is marked read-only; `chmod u+w` would allow changes",
        ));
    }
    Ok(())
}
