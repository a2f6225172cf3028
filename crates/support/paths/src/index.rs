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
    wanted: Filter,
    skipped: Filter,
    wants_folders: bool,
    top: Mutex<Folder>,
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

/// A folder as it was last listed.
struct Folder {
    path: PathBuf,
    stamp: Option<Stamp>,
    wanted: Vec<PathBuf>,
    folders: Vec<Folder>,
}

impl Index {
    /// An index of the paths under `root` that are `wanted`. Nothing is read yet.
    pub fn new(root: &Path, wanted: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self {
            wanted: Box::new(wanted),
            skipped: Box::new(|_| false),
            wants_folders: true,
            top: Mutex::new(Folder::new(root.to_owned())),
        }
    }

    /// The same, but it does not enter the folders that are `skipped`.
    pub fn skipping(self, skipped: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self {
            skipped: Box::new(skipped),
            ..self
        }
    }

    /// The same, but no folder is wanted.
    pub fn without_folders(self) -> Self {
        Self {
            wants_folders: false,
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
        let mut top = tollgate_sync::lock(&self.top);
        let mut found = Found::default();
        let mut pending = VecDeque::from([&mut *top]);
        let mut listed = 0;
        while let Some(folder) = pending.pop_front() {
            if listed >= max_folders {
                found.truncated = true;
                break;
            }
            match self.renew(folder, prepare) {
                Ok(()) => {
                    listed += 1;
                    found.paths.extend_from_slice(&folder.wanted);
                    pending.extend(&mut folder.folders);
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                    ) => {}
                Err(_) => found.unlisted.push(folder.path.clone()),
            }
        }
        found
    }

    /// Lists a folder again if it may have changed.
    fn renew(&self, folder: &mut Folder, prepare: &dyn Fn(&Path, &Metadata)) -> io::Result<()> {
        // It stays out until the listing is whole, so that a failed one is tried again.
        let earlier = folder.stamp.take();
        let metadata = folder.path.symlink_metadata()?;
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        prepare(&folder.path, &metadata);
        let stamp = Stamp::of(&metadata);
        if stamp.is_none() || stamp != earlier {
            self.list(folder)?;
        }
        folder.stamp = stamp;
        Ok(())
    }

    fn list(&self, folder: &mut Folder) -> io::Result<()> {
        let known = folder.folders.drain(..);
        let mut known: HashMap<PathBuf, Folder> = known.map(|it| (it.path.clone(), it)).collect();
        folder.wanted.clear();
        for entry in folder.path.read_dir()? {
            let entry = entry?;
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if (self.wants_folders || !is_folder) && (self.wanted)(&path) {
                folder.wanted.push(path.clone());
            }
            if is_folder && !(self.skipped)(&path) {
                let inner = known.remove(&path);
                folder
                    .folders
                    .push(inner.unwrap_or_else(|| Folder::new(path)));
            }
        }
        Ok(())
    }
}

impl Folder {
    fn new(path: PathBuf) -> Self {
        Self {
            path,
            stamp: None,
            wanted: Vec::new(),
            folders: Vec::new(),
        }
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_later_walk_follows_each_change_to_the_tree() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let index = Index::new(root.path(), |path| path.ends_with("key")).without_folders();
        let finds = |paths: &[&str]| {
            // Only a folder that has been still for a moment is remembered.
            std::thread::sleep(Duration::from_millis(40));
            let paths = Vec::from_iter(paths.iter().map(|path| at(path)));
            assert_eq!(index.files().paths, paths);
        };
        fs::create_dir_all(at("a/b/key")).unwrap();
        fs::write(at("a/b/key/key"), "").unwrap();
        finds(&["a/b/key/key"]);
        fs::rename(at("a"), at("c")).unwrap();
        fs::create_dir_all(at("a/b")).unwrap();
        finds(&["c/b/key/key"]);
        fs::remove_dir_all(at("c/b/key")).unwrap();
        fs::write(at("c/b/key"), "").unwrap();
        fs::write(at("a/key"), "").unwrap();
        finds(&["a/key", "c/b/key"]);
    }
}
