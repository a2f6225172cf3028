//! Walks the workspace in parallel, and saves what has changed since the last walk.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::ThreadPool;
use rayon::prelude::*;
use rustix::fs::FileType;
use rustix::io::Errno;
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::lock;

use crate::disk::{self, SECOND, Status};
use crate::scope::Scope;
use crate::store::{Batch, MAX_ROW_BYTES};
use crate::tree::{Entry, Folder, Kind, Node, Stamp, join, shown};
use crate::{Checkpoints, Uncovered};

/// Each level holds a descriptor and some stack.
const MAX_DEPTH: usize = 100;
const MAX_THREADS: usize = 8;
/// Asking whether the call is cancelled costs as much as looking at two files.
const FILES_BETWEEN_CHECKS: u64 = 256;
/// More than a tick of the kernel's clock, by which files are stamped.
const TICK: i64 = SECOND / 40;

/// One walk.
pub(crate) struct Scan<'a> {
    checkpoints: &'a Checkpoints,
    scope: &'a Scope,
    cancel: &'a Cancel,
    /// Without one, the walk only measures, and ends at the first limit.
    batch: Option<Batch<'a>>,
    /// Is told how many bytes have been seen.
    pub(crate) progress: Option<crate::Progress>,
    /// Whether a large file that the disk has no room for is a gap, and not an error.
    may_skip: bool,
    started: i64,
    files: AtomicU64,
    bytes: AtomicU64,
    gap: OnceLock<Uncovered>,
    left_out: Mutex<BTreeSet<String>>,
}

/// What a walk found.
pub(crate) struct Snapshot {
    pub(crate) tree: Arc<Folder>,
    pub(crate) bytes: u64,
    /// The first thing that it should hold and does not.
    pub(crate) gap: Option<Uncovered>,
    /// The limit that it went over.
    pub(crate) excess: Option<Uncovered>,
    pub(crate) left_out: BTreeSet<String>,
}

/// A folder that is being read.
struct Place<'a> {
    handle: OwnedFd,
    path: &'a [u8],
    depth: usize,
}

impl Checkpoints {
    /// The threads that walk. They are kept, since starting them takes as long as a small walk.
    fn threads(&self) -> Result<&ThreadPool, Error> {
        if let Some(threads) = self.threads.get() {
            return Ok(threads);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(cores.min(MAX_THREADS))
            .stack_size(16 << 20)
            .build()
            .map_err(Error::new)?;
        Ok(self.threads.get_or_init(|| threads))
    }
}

impl<'a> Scan<'a> {
    pub(crate) fn measuring(
        checkpoints: &'a Checkpoints,
        scope: &'a Scope,
        cancel: &'a Cancel,
    ) -> Self {
        Self {
            checkpoints,
            scope,
            cancel,
            batch: None,
            progress: None,
            may_skip: false,
            started: crate::now().cast_signed().saturating_mul(SECOND / 1000),
            files: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
            gap: OnceLock::new(),
            left_out: Mutex::default(),
        }
    }

    pub(crate) fn saving(
        checkpoints: &'a Checkpoints,
        scope: &'a Scope,
        cancel: &'a Cancel,
    ) -> Self {
        Self {
            batch: Some(checkpoints.store.batch()),
            ..Self::measuring(checkpoints, scope, cancel)
        }
    }

    /// For after a call, which may have filled the disk, and for its undo.
    pub(crate) fn saving_what_fits(
        checkpoints: &'a Checkpoints,
        scope: &'a Scope,
        cancel: &'a Cancel,
    ) -> Self {
        Self {
            may_skip: true,
            ..Self::saving(checkpoints, scope, cancel)
        }
    }

    /// The store must still hold all of `last`.
    pub(crate) fn run(self, last: Option<&Arc<Folder>>) -> Result<Snapshot, Error> {
        let root = self.checkpoints.rules.root();
        let handle = disk::open_folder(root, b"")
            .map_err(|error| Error::new(format!("cannot read the workspace {root:?}: {error}")))?;
        let walk = || {
            self.folder(
                &Place {
                    handle,
                    path: b"",
                    depth: 0,
                },
                last,
            )
        };
        let tree = if self.scope.is_whole() {
            self.checkpoints.threads()?.install(walk)
        } else {
            walk()
        }?;
        if let Some(batch) = &self.batch {
            batch.finish()?;
        }
        let excess = self.excess();
        Ok(Snapshot {
            tree: tree.unwrap_or_default(),
            bytes: self.bytes.load(Relaxed),
            gap: excess.clone().or(self.gap.get().cloned()),
            excess,
            left_out: std::mem::take(&mut lock(&self.left_out)),
        })
    }

    /// `None` if the folder cannot be listed.
    fn folder(
        &self,
        place: &Place<'_>,
        last: Option<&Arc<Folder>>,
    ) -> Result<Option<Arc<Folder>>, Error> {
        let Some(names) = self.names(place) else {
            return Ok(None);
        };
        self.count(names.len() as u64)?;
        let visit = |(position, name): (usize, Vec<u8>)| {
            let last = last.and_then(|last| last.get_near(position, &name));
            self.node(place, name, last).transpose()
        };
        let nodes: Vec<Node> = if self.scope.is_whole() {
            names
                .into_par_iter()
                .enumerate()
                .filter_map(visit)
                .collect::<Result<_, _>>()?
        } else {
            names
                .into_iter()
                .enumerate()
                .filter_map(visit)
                .collect::<Result<_, _>>()?
        };
        let Some(batch) = &self.batch else {
            return Ok(Some(Arc::default()));
        };
        if let Some(last) = last
            && last.nodes.len() == nodes.len()
            && last
                .nodes
                .iter()
                .zip(&nodes)
                .all(|(old, new)| old.is_identical(new))
        {
            return Ok(Some(last.clone()));
        }
        let mut folder = Folder {
            nodes,
            ..Folder::default()
        };
        folder.hash = batch.add(folder.encode())?;
        Ok(Some(Arc::new(folder)))
    }

    /// Counts a folder's entries, and now and then asks whether the call is cancelled.
    fn count(&self, entries: u64) -> Result<(), Error> {
        let before = self.files.fetch_add(entries, Relaxed);
        if before == 0 || before % FILES_BETWEEN_CHECKS + entries >= FILES_BETWEEN_CHECKS {
            self.cancel.check()?;
        }
        Ok(())
    }

    /// The names to look at, sorted, less the forbidden ones.
    fn names(&self, place: &Place<'_>) -> Option<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        if let Some(named) = self.scope.names.get(place.path) {
            names.extend(named.iter().cloned());
        } else if !self.scope.shallow {
            names = disk::list(&place.handle).ok()?;
            names.retain(|name| name != b"." && name != b"..");
            names.sort_unstable();
        }
        let rules = &self.checkpoints.rules;
        let folder = disk::under(rules.root(), place.path);
        if rules.forbids_under(&folder) {
            names.retain(|name| !rules.forbids(&disk::under(&folder, name)));
        }
        Some(names)
    }

    /// `None` if nothing is there.
    fn node(
        &self,
        place: &Place<'_>,
        name: Vec<u8>,
        last: Option<&Node>,
    ) -> Result<Option<Node>, Error> {
        if self.batch.is_none() && self.excess().is_some() {
            return Ok(None);
        }
        let mut node = Node {
            name,
            entry: Entry::empty(Kind::Unsaved, 0),
            stamp: Stamp::default(),
            folder: None,
        };
        let status = match disk::status(&place.handle, &node.name) {
            Ok(status) => status,
            Err(Errno::NOENT | Errno::NAMETOOLONG) => return Ok(None),
            Err(error) => {
                self.note_gap(place, &node, error);
                return Ok(Some(node));
            }
        };
        match status.kind {
            FileType::Directory => self.subfolder(place, &mut node, status, last)?,
            FileType::RegularFile | FileType::Symlink => {
                self.file(place, &mut node, status, last)?
            }
            _ => node.entry = Entry::empty(Kind::Special, status.mode),
        }
        Ok(Some(node))
    }

    fn subfolder(
        &self,
        parent: &Place<'_>,
        node: &mut Node,
        status: Status,
        last: Option<&Node>,
    ) -> Result<(), Error> {
        node.entry = Entry::empty(Kind::Closed, status.mode);
        let last = last.and_then(|last| last.folder.as_ref());
        if parent.depth >= MAX_DEPTH {
            self.note_gap(
                parent,
                node,
                format!("it lies over {MAX_DEPTH} folders deep"),
            );
            return Ok(());
        }
        if last.is_none() && self.excess().is_some() {
            return Ok(());
        }
        // Looking up "." fails in a folder that can be listed but not entered.
        let opened = disk::open_child(&parent.handle, &node.name).and_then(|handle| {
            if status.mode & 0o111 != 0o111 {
                disk::status(&handle, b".")?;
            }
            Ok(handle)
        });
        let path = join(parent.path, &node.name);
        let place = match opened {
            Ok(handle) => Place {
                handle,
                path: &path,
                depth: parent.depth + 1,
            },
            Err(error) => {
                self.note_gap(parent, node, error);
                return Ok(());
            }
        };
        // A folder whose files are saved stays so, or a command could hide them with a marker.
        let is_saved = last.is_some_and(|last| !last.nodes.is_empty());
        if self.scope.is_whole() && !is_saved && can_be_made_again(&place, &node.name) {
            node.entry.kind = Kind::LeftOut;
            lock(&self.left_out).insert(shown(&path));
            return Ok(());
        }
        node.folder = self.folder(&place, last)?;
        match node.folder {
            Some(_) => node.entry.kind = Kind::Folder,
            None => self.note_gap(parent, node, "it cannot be listed"),
        }
        Ok(())
    }

    fn file(
        &self,
        place: &Place<'_>,
        node: &mut Node,
        status: Status,
        last: Option<&Node>,
    ) -> Result<(), Error> {
        node.stamp = self.trusted(status.stamp);
        node.entry = unsaved(status.mode, status.size, status.stamp);
        let limit = self.checkpoints.settings.max_file_bytes();
        if status.size > limit {
            self.note_gap(
                place,
                node,
                format!("it is over {limit} bytes, undo.max_file_bytes"),
            );
            return Ok(());
        }
        let seen = self.bytes.fetch_add(status.size, Relaxed);
        if let Some(last) = last
            && last.stamp == status.stamp
            && last.entry.has_content()
            && (last.entry.size, last.entry.mode) == (status.size, status.mode)
        {
            node.entry = last.entry;
            return Ok(());
        }
        let Some(batch) = &self.batch else {
            if status.mode & 0o444 != 0o444
                && status.kind == FileType::RegularFile
                && let Err(error) = disk::open_file(&place.handle, &node.name)
            {
                self.note_gap(place, node, error);
            }
            return Ok(());
        };
        // Beyond the limit, a file that was saved before is still saved, or it would seem changed.
        let was_saved = last.is_some_and(|last| last.entry.size >= status.size);
        if self.excess().is_some() && !was_saved {
            return Ok(());
        }
        if self.may_skip
            && status.size > MAX_ROW_BYTES
            && let Err(error) = self.checkpoints.store.require_room(status.size)
        {
            self.note_gap(place, node, error);
            return Ok(());
        }
        self.cancel.check()?;
        match save(batch, &place.handle, &node.name, status)? {
            Ok(entry) => node.entry = entry,
            Err(error) => self.note_gap(place, node, error),
        }
        if let Some(progress) = &self.progress {
            progress(seen + status.size);
        }
        Ok(())
    }

    /// A file that changed just now could change again and keep its times, so it is read again
    /// next time. Some file systems count in whole seconds, or in twos.
    fn trusted(&self, stamp: Stamp) -> Stamp {
        let margin = if stamp.changed % SECOND == 0 {
            2 * SECOND + TICK
        } else {
            TICK
        };
        if stamp.changed < self.started - margin {
            stamp
        } else {
            Stamp {
                changed: 0,
                ..stamp
            }
        }
    }

    fn excess(&self) -> Option<Uncovered> {
        let settings = &self.checkpoints.settings;
        let limit = if self.files.load(Relaxed) > settings.max_files() {
            format!("{} files (undo.max_files)", settings.max_files())
        } else if self.bytes.load(Relaxed) > settings.max_tree_bytes() {
            format!(
                "{} bytes (half of undo.max_bytes)",
                settings.max_tree_bytes()
            )
        } else {
            return None;
        };
        Some(Uncovered::TooLarge(limit))
    }

    fn note_gap(&self, place: &Place<'_>, node: &Node, cause: impl std::fmt::Display) {
        let path = shown(&join(place.path, &node.name));
        _ = self
            .gap
            .set(Uncovered::Unsaved(format!("{path:?}: {cause}")));
    }
}

/// The outer error is the store's, and the inner one the file's.
fn save(
    batch: &Batch<'_>,
    folder: &OwnedFd,
    name: &[u8],
    status: Status,
) -> Result<std::io::Result<Entry>, Error> {
    let mode = status.mode;
    let (kind, read) = if status.kind == FileType::Symlink {
        let target = rustix::fs::readlinkat(folder, name, Vec::new());
        (
            Kind::Link,
            target.map(|target| target.into_bytes()).map_err(Into::into),
        )
    } else {
        let mut file = match disk::open_file(folder, name) {
            Ok(file) => File::from(file),
            Err(error) => return Ok(Err(error.into())),
        };
        if status.size > MAX_ROW_BYTES {
            let (hash, size) = batch.add_file(&mut file, status.size)?;
            return Ok(Ok(Entry {
                kind: Kind::File,
                mode,
                size,
                hash,
            }));
        }
        let mut bytes = Vec::with_capacity(status.size as usize);
        let read = file.take(status.size).read_to_end(&mut bytes);
        (Kind::File, read.map(|_| bytes))
    };
    Ok(match read {
        Ok(bytes) => Ok(Entry {
            kind,
            mode,
            size: bytes.len() as u64,
            hash: batch.add(bytes)?,
        }),
        Err(error) => Err(error),
    })
}

/// In place of the content's hash it has one of the inode and the time, so that a change shows.
pub(crate) fn unsaved(mode: u32, size: u64, stamp: Stamp) -> Entry {
    let mut hash = [0; 32];
    let marks = [stamp.inode.to_le_bytes(), stamp.modified.to_le_bytes()];
    hash.iter_mut()
        .zip(marks.as_flattened())
        .for_each(|(byte, mark)| *byte = *mark);
    Entry {
        kind: Kind::Unsaved,
        mode,
        size,
        hash,
    }
}

fn can_be_made_again(place: &Place<'_>, name: &[u8]) -> bool {
    const SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
    // A branch may have any name.
    if place
        .path
        .split(|&byte| byte == b'/')
        .any(|name| name == b".git")
    {
        return false;
    }
    let has = |name: &[u8]| disk::status(&place.handle, name).is_ok();
    let is_tagged = || {
        let mut start = [0; SIGNATURE.len()];
        let tag = disk::open_file(&place.handle, b"CACHEDIR.TAG").map(File::from);
        tag.is_ok_and(|mut tag| tag.read_exact(&mut start).is_ok()) && start == *SIGNATURE
    };
    name == b"node_modules" || has(b"pyvenv.cfg") && !has(b".git") || is_tagged()
}
