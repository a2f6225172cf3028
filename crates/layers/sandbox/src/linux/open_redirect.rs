//! Under Landlock, answers a reader's `open` of a secret file with its masked copy.
//!
//! Nothing here guards the secret. Landlock keeps the real file closed, so a call that is missed is
//! refused.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libc::c_long;

use super::bpf::{ALLOW, Answer, Filter, is};
use super::memfd::memory_file;
use super::notifier::{Call, Handler, Reply};
use crate::secrecy::Substitute;

/// The calls that open a file, and which of their arguments holds the flags. The path comes before
/// those.
const OPENS: &[(c_long, u32)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

/// The content to give in place of each file, by device and inode.
pub(super) struct OpenRedirect(HashMap<(u64, u64), Arc<[u8]>>);

impl OpenRedirect {
    pub(super) fn new(substitutes: &[Substitute]) -> Self {
        let entry = |file: &Substitute| Some((identity(&file.path)?, Arc::clone(&file.content)));
        Self(substitutes.iter().filter_map(entry).collect())
    }

    fn give(&self, call: &Call<'_>) -> Option<i32> {
        let content = self.0.get(&identity(&path_of(call)?)?)?;
        call.give(&memory_file(content).ok()?).ok()
    }
}

impl Handler for OpenRedirect {
    fn watch(&self, filter: &mut Filter, notify: Answer) {
        for &(call, flags) in OPENS {
            let reads_file =
                is(flags, libc::O_RDONLY).under(libc::O_ACCMODE | libc::O_DIRECTORY | libc::O_PATH);
            filter.depending(call, &[(&[reads_file], notify)], ALLOW);
        }
    }

    fn unheard(&self) -> Answer {
        ALLOW
    }

    fn answer(&self, call: &Call<'_>) -> Option<Reply> {
        OPENS.iter().find(|(number, _)| *number == call.number)?;
        Some(match self.give(call) {
            Some(descriptor) => Reply::Return(descriptor.into()),
            None => Reply::Continue,
        })
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// The path that a call opens, in a form that leads to the same file from this process.
fn path_of(call: &Call<'_>) -> Option<PathBuf> {
    let [first, second, ..] = call.arguments;
    let (folder, address) = match call.number {
        libc::SYS_openat => (first as i32, second),
        _ => (libc::AT_FDCWD, first),
    };
    let name = call.read_string(address).ok()?;
    Some(
        call.path_of(folder)
            .join(OsStr::from_bytes(name.to_bytes())),
    )
}
