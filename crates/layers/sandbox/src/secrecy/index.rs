//! A copy of git's index in which the unchanged secret files are marked as such.
//!
//! Without it, a reader's git would compare the masked copies, and report changes that were never
//! made.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use sha1::{Digest, Sha1};
use sha2::Sha256;
use tollgate_secrets::{MAX_FILE_BYTES, read_regular};

const MAX_INDEX_BYTES: u64 = 128 << 20;
/// In an entry, the file's times and numbers come first, then its object id, then two bytes of
/// flags.
const STAT_BYTES: usize = 40;
const OBJECT_ID_BYTES: [usize; 2] = [20, 32];
/// The flag that `git update-index --assume-unchanged` sets, in the first of those bytes.
const ASSUME_UNCHANGED: u8 = 0x80;

/// Where the repository with this work tree keeps its index.
pub(super) fn locate(work_tree: &Path) -> Option<PathBuf> {
    let mut folder = work_tree.join(".git");
    if folder.is_file() {
        let link = String::from_utf8(read_regular(&folder, 4096).ok()?).ok()?;
        folder = work_tree.join(link.strip_prefix("gitdir:")?.trim());
    }
    folder.join("index").canonicalize().ok()
}

/// The marked copy, or `None` if the index has none of `files` as they are now.
pub(super) fn mark_unchanged(index: &Path, work_tree: &Path, files: &[&Path]) -> Option<Vec<u8>> {
    let mut bytes = read_regular(index, MAX_INDEX_BYTES).ok()?;
    let entries: Vec<usize> = files
        .iter()
        .filter_map(|file| find_flags(&bytes, work_tree, file))
        .collect();
    for &offset in &entries {
        *bytes.get_mut(offset)? |= ASSUME_UNCHANGED;
    }
    (!entries.is_empty()).then_some(bytes)
}

/// Those of `files` that the index has with another content.
pub(super) fn changed<'a>(work_tree: &Path, files: &[&'a Path]) -> Vec<&'a Path> {
    let Some(index) = locate(work_tree).and_then(|path| read_regular(&path, MAX_INDEX_BYTES).ok())
    else {
        return Vec::new();
    };
    let is_tracked = |file: &Path| {
        let Ok(name) = file.strip_prefix(work_tree) else {
            return false;
        };
        let name = name.as_os_str().as_bytes();
        memmem::find_iter(&index, &[name, b"\0"].concat())
            .filter_map(|start| start.checked_sub(2))
            .any(|flags| is_entry_for(&index, flags, name))
    };
    let has_changed =
        |file: &&Path| is_tracked(file) && find_flags(&index, work_tree, file).is_none();
    files.iter().copied().filter(has_changed).collect()
}

/// The offset of the flags in the entry for `file`, if that has its content or its times.
fn find_flags(index: &[u8], work_tree: &Path, file: &Path) -> Option<usize> {
    let name = file.strip_prefix(work_tree).ok()?.as_os_str().as_bytes();
    let content = read_regular(file, MAX_FILE_BYTES).ok()?;
    let mut offsets = Vec::new();
    for id in [object_id::<Sha1>(&content), object_id::<Sha256>(&content)] {
        offsets.extend(memmem::find_iter(index, &id).map(|start| start + id.len()));
    }
    // A filter, such as git-crypt's or the one for line ends, stores other content than the file
    // has.
    for start in memmem::find_iter(index, &stat_prefix(&fs::metadata(file).ok()?)) {
        offsets.extend(OBJECT_ID_BYTES.map(|id| start + STAT_BYTES + id));
    }
    offsets
        .into_iter()
        .find(|&offset| is_entry_for(index, offset, name))
}

fn object_id<Hash: Digest>(content: &[u8]) -> Vec<u8> {
    let header = format!("blob {}\0", content.len());
    Hash::new()
        .chain_update(header)
        .chain_update(content)
        .finalize()
        .to_vec()
}

/// How an entry starts. Git keeps the low 32 bits of each number.
fn stat_prefix(file: &Metadata) -> Vec<u8> {
    let times = [
        file.ctime(),
        file.ctime_nsec(),
        file.mtime(),
        file.mtime_nsec(),
    ]
    .map(i64::cast_unsigned);
    let numbers = times.into_iter().chain([file.dev(), file.ino()]);
    numbers
        .flat_map(|number| (number as u32).to_be_bytes())
        .collect()
}

/// The flags end in the name's length. The name follows, after two more bytes of flags if there are
/// any.
fn is_entry_for(index: &[u8], offset: usize, name: &[u8]) -> bool {
    let Some((flags, rest)) = index.get(offset..).and_then(<[u8]>::split_first_chunk) else {
        return false;
    };
    let has_length = usize::from(u16::from_be_bytes(*flags) & 0xfff) == name.len();
    let abbreviates_names = index.starts_with(b"DIRC\0\0\0\x04");
    let has_name =
        rest.starts_with(name) || rest.get(2..).is_some_and(|rest| rest.starts_with(name));
    has_length && (abbreviates_names || has_name)
}
