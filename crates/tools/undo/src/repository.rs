//! Keeps an undo from damaging a git repository, whose files depend on each other.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::disk;
use crate::store::Store;
use crate::tree::{Change, Entry, Kind, is_within, join, split};

/// The repositories that have been used since a checkpoint. A later commit, branch or stash may
/// need the objects that the checkpoint added.
pub(crate) struct UsedSince<'a>(BTreeSet<&'a [u8]>);

impl<'a> UsedSince<'a> {
    /// `is_edited` says whether one of the changed paths has been edited since.
    pub(crate) fn find(
        root: &Path,
        since_millis: u64,
        changes: &'a [Change],
        is_edited: impl Fn(&Change) -> bool,
    ) -> Self {
        let by_path: HashMap<_, _> = changes.iter().map(|it| (it.path.as_slice(), it)).collect();
        let is_later_work = |path: &[u8], modified: i64| match by_path.get(path) {
            Some(change) => is_edited(change),
            None => modified >= since_millis.cast_signed(),
        };
        let added = changes.iter().filter(|change| change.old.is_none());
        let mut folders: BTreeSet<_> = added.filter_map(|it| git_folder(&it.path)).collect();
        folders.retain(|folder| has_reference(root, folder, &is_later_work));
        Self(folders)
    }

    /// Whether this is an added object of such a repository.
    pub(crate) fn needs(&self, change: &Change) -> bool {
        change.old.is_none()
            && git_folder(&change.path)
                .is_some_and(|folder| self.0.contains(folder) && is_object(folder, &change.path))
    }

    /// Those that the changes made from nothing, and that an undo would so take apart.
    pub(crate) fn made_by(&self, changes: &[Change]) -> Vec<&'a [u8]> {
        let is_made = |folder: &&[u8]| {
            let head = join(folder, b"HEAD");
            changes.iter().any(|it| it.path == head && it.old.is_none())
        };
        self.0.iter().copied().filter(is_made).collect()
    }
}

/// Whether these are two versions of git's index that stage the same. Even `git status` writes the
/// index anew, to note the files' times.
pub(crate) fn stage_the_same(store: &Store, path: &[u8], versions: [Option<Entry>; 2]) -> bool {
    if split(path).1 != b"index" || git_folder(path).is_none() {
        return false;
    }
    let [one, other] = versions.map(|version| {
        let file = version.filter(|entry| entry.kind == Kind::File)?;
        staged(&store.read(file.hash).ok()?)
    });
    one.is_some() && one == other
}

/// The modes, ids, flags and names in an index. `None` for a format that is not known, such as one
/// with SHA-256 ids.
fn staged(index: &[u8]) -> Option<Vec<u8>> {
    const EXTENDED: u16 = 0x4000;
    const NAME_LENGTH: u16 = 0xfff;
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    if !matches!(u32::from_be_bytes(*version), 2 | 3) {
        return None;
    }
    let mut staged = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(60..)?.first_chunk()?);
        let name_at = if flags & EXTENDED == 0 { 62 } else { 64 };
        let length = rest.get(name_at..)?.iter().position(|&byte| byte == 0)?;
        if length != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        staged.extend(rest.get(24..28)?);
        staged.extend(rest.get(40..name_at + length)?);
        rest = rest.get((name_at + length + 1).next_multiple_of(8)..)?;
    }
    // A split index keeps most of its entries in another file.
    (!rest.starts_with(b"link")).then_some(staged)
}

/// The outermost `.git` or bare `NAME.git` that holds this path, or is it.
fn git_folder(path: &[u8]) -> Option<&[u8]> {
    let mut end = 0;
    for name in names(path) {
        end += name.len();
        if name.ends_with(b".git") {
            return path.get(..end);
        }
        end += 1;
    }
    None
}

/// Whether a file that can refer to objects passes the test, given its time in milliseconds.
fn has_reference(root: &Path, folder: &[u8], test: &dyn Fn(&[u8], i64) -> bool) -> bool {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let mut waiting = vec![folder.to_vec()];
    while let Some(next) = waiting.pop() {
        let place = disk::under(root, &next);
        if !is_folder(&place) {
            continue;
        }
        for entry in place.read_dir().into_iter().flatten().flatten() {
            let path = join(&next, entry.file_name().as_bytes());
            let Ok(found) = entry.metadata() else {
                continue;
            };
            if found.is_dir() {
                waiting.extend((!is_object(folder, &path)).then_some(path));
                continue;
            }
            let millis = found.mtime().saturating_mul(1000);
            let millis = millis.saturating_add(found.mtime_nsec() / 1_000_000);
            if within(folder, &path).any(holds_references) && test(&path, millis) {
                return true;
            }
        }
    }
    false
}

/// A branch may be called "objects".
fn is_object(folder: &[u8], path: &[u8]) -> bool {
    within(folder, path)
        .take_while(|name| !holds_references(name))
        .any(|name| name == b"objects")
}

fn holds_references(name: &[u8]) -> bool {
    matches!(
        name,
        b"refs" | b"logs" | b"packed-refs" | b"reftable" | b"index"
    )
}

/// The names on the way from `folder` to `path`.
fn within<'a>(folder: &[u8], path: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let rest = path.get(folder.len()..).filter(|_| is_within(path, folder));
    names(rest.unwrap_or_default())
}

fn names(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/')
}
