//! Finds files by name anywhere in the workspace, and lists a folder again only when it has
//! changed.

use std::collections::{HashMap, VecDeque};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A walk gives up past this many folders, which bounds its time and memory.
pub const MAX_FOLDERS: usize = 200_000;

type Filter = Box<dyn Fn(&Path) -> bool + Send + Sync>;

/// The entries of a tree that pass a filter. No link is followed.
pub struct Index {
    root: PathBuf,
    wanted: Filter,
    skipped: Filter,
    listings: Mutex<HashMap<PathBuf, Listing>>,
}

/// What one walk found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Found {
    /// The wanted entries of any kind, folders and links too, the shallowest first.
    pub paths: Vec<PathBuf>,
    /// The folders that could not be listed, and so may hold more.
    pub unlisted: Vec<PathBuf>,
    /// Whether the walk gave up at [`MAX_FOLDERS`].
    pub truncated: bool,
}

/// Changes whenever a file does. It rests on the time of the last change, which no program can set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    changed: SystemTime,
}

struct Listing {
    stamp: Option<Stamp>,
    wanted: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Index {
    /// An index of the paths under `root` that are `wanted`. Nothing is read yet.
    pub fn new(root: &Path, wanted: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self {
            root: root.to_owned(),
            wanted: Box::new(wanted),
            skipped: Box::new(|_| false),
            listings: Mutex::default(),
        }
    }

    /// The same, but it does not enter the folders that are `skipped`.
    pub fn skipping(self, skipped: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self {
            skipped: Box::new(skipped),
            ..self
        }
    }

    /// Walks the tree as it is now. A folder that has not changed costs one `stat`.
    pub fn files(&self) -> Found {
        self.walk(MAX_FOLDERS, &|_, _| {})
    }

    /// The same with no limit, for a caller that must miss nothing. `prepare` is called before each
    /// folder is read.
    pub fn all_files(&self, prepare: &dyn Fn(&Path, &Metadata)) -> Found {
        self.walk(usize::MAX, prepare)
    }

    fn walk(&self, max_folders: usize, prepare: &dyn Fn(&Path, &Metadata)) -> Found {
        let mut listings = tollgate_sync::lock(&self.listings);
        let mut earlier = std::mem::take(&mut *listings);
        let mut found = Found::default();
        let mut pending = VecDeque::from([self.root.clone()]);
        while let Some(folder) = pending.pop_front() {
            if listings.len() >= max_folders {
                found.truncated = true;
                break;
            }
            match self.list(&folder, earlier.remove(&folder), prepare) {
                Ok(listing) => {
                    found.paths.extend_from_slice(&listing.wanted);
                    pending.extend(listing.folders.iter().cloned());
                    listings.insert(folder, listing);
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                    ) => {}
                Err(_) => found.unlisted.push(folder),
            }
        }
        found
    }

    fn list(
        &self,
        folder: &Path,
        earlier: Option<Listing>,
        prepare: &dyn Fn(&Path, &Metadata),
    ) -> io::Result<Listing> {
        let metadata = folder.symlink_metadata()?;
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        prepare(folder, &metadata);
        let stamp = Stamp::of(&metadata);
        if let Some(earlier) = earlier.filter(|earlier| stamp.is_some() && earlier.stamp == stamp) {
            return Ok(earlier);
        }
        let mut listing = Listing {
            stamp,
            wanted: Vec::new(),
            folders: Vec::new(),
        };
        for entry in folder.read_dir()? {
            let entry = entry?;
            let path = entry.path();
            if (self.wanted)(&path) {
                listing.wanted.push(path.clone());
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !(self.skipped)(&path) {
                listing.folders.push(path);
            }
        }
        Ok(listing)
    }
}

impl Stamp {
    /// `None` if the file has changed so lately that another change could get the same time.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let nanoseconds = u32::try_from(metadata.ctime_nsec()).ok()?;
        let seconds = u64::try_from(metadata.ctime()).ok()?;
        let changed = UNIX_EPOCH.checked_add(Duration::new(seconds, nanoseconds))?;
        // Some file systems count in whole seconds, or in twos.
        let tick = Duration::from_millis(if nanoseconds == 0 { 2_100 } else { 30 });
        (changed.elapsed().ok()? > tick).then_some(Self {
            inode: metadata.ino(),
            changed,
        })
    }
}
