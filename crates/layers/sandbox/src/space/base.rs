//! The folder that holds the private folders of all of this user's runtimes.
//!
//! Each private folder is locked while it is in use. So one without a lock was left by a runtime
//! that was killed, and the next runtime removes it.

use std::fs::DirBuilder;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::process::geteuid;
use tollgate_kernel::Error;

use super::scratch::Scratch;
use crate::host::Host;

/// Another runtime may remove the base, or a folder that is not yet locked, while we make one.
const ATTEMPTS: usize = 16;

pub(super) struct Base {
    pub(super) path: PathBuf,
    pub(super) is_privileged: bool,
}

impl Base {
    pub(super) fn new(host: &Host) -> Self {
        let workspace = host.rules.root().metadata();
        let base = Self {
            path: choose(host),
            is_privileged: geteuid().is_root() && workspace.is_ok_and(|found| found.uid() != 0),
        };
        base.sweep();
        base
    }

    pub(super) fn scratch(&self) -> Result<Scratch, Error> {
        let mut made = self.try_scratch();
        for _ in 1..ATTEMPTS {
            if !matches!(&made, Err(error) if error.kind() == io::ErrorKind::NotFound) {
                break;
            }
            made = self.try_scratch();
        }
        made.map_err(|error| {
            let path = &self.path;
            Error::new(format!(
                "cannot make a temporary folder in {path:?}: {error} (TMPDIR)"
            ))
        })
    }

    fn try_scratch(&self) -> io::Result<Scratch> {
        let mut builder = DirBuilder::new();
        match builder.mode(0o700).create(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ if !is_ours(&self.path)? => return Err(io::Error::other("others can use it")),
            _ => {}
        }
        let path = self.path.join(random_name());
        builder.create(&path)?;
        Scratch::claim(path)?.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn sweep(&self) {
        if !is_ours(&self.path).unwrap_or(false) {
            return;
        }
        for entry in self.path.read_dir().into_iter().flatten().flatten() {
            if is_random_name(&entry.file_name().to_string_lossy()) {
                drop(Scratch::claim(entry.path()));
            }
        }
        _ = std::fs::remove_dir(&self.path);
    }
}

/// Prefers a place that is on a disk, so that a full folder takes no memory, and that lies outside
/// what commands write.
fn choose(host: &Host) -> PathBuf {
    let usual = std::env::temp_dir();
    let usual = usual.canonicalize().unwrap_or(usual);
    let suits = |folder: &Path| !host.writable.holds(folder) && !is_in_memory(folder);
    let spare = || {
        let folder = Path::new("/var/tmp").canonicalize().ok()?;
        let is_writable = rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).is_ok();
        (is_writable && suits(&folder)).then_some(folder)
    };
    let folder = if suits(&usual) { None } else { spare() }.unwrap_or(usual);
    // Another user may have taken a name.
    let user = geteuid().as_raw();
    let names = (0..).map(|number| folder.join(format!("tollgate-{user}.{number}")));
    let mut free = names.filter(|path| is_ours(path).unwrap_or(true));
    free.next().unwrap_or(folder.clone())
}

fn is_ours(path: &Path) -> io::Result<bool> {
    let found = path.symlink_metadata()?;
    Ok(found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0)
}

#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    const TMPFS: u64 = 0x0102_1994;
    rustix::fs::statfs(folder).is_ok_and(|found| u64::try_from(found.f_type) == Ok(TMPFS))
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

/// It is short, since the path of a Unix socket in the folder has room for 107 bytes.
fn random_name() -> String {
    format!("{:012x}", RandomState::new().hash_one(()) >> 16)
}

fn is_random_name(name: &str) -> bool {
    name.len() == 12 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
