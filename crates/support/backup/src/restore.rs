//! Fills an empty state folder from an archive: wholly, or not at all.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tollgate_kernel::Error;

use crate::format::{Totals, VERSION};
use crate::unpack::{Refusal, unpack};

/// It lies in the state folder, which may be a mount point or the only folder that can be written.
const DRAFT: &str = "restore.tmp";

/// A restore under way. If it is dropped before [`finish`](Self::finish), nothing of it stays.
pub struct Restore {
    state: PathBuf,
    /// The folders that were made for it, innermost first.
    made: Vec<PathBuf>,
    /// What has been put in the state folder.
    placed: Vec<PathBuf>,
    /// On the state folder. Another restore, and whoever would make a key or a store, waits for it.
    lock: File,
}

impl Restore {
    /// Takes the folder `state`, which must be empty or missing.
    pub fn begin(state: &Path) -> Result<Self, Error> {
        Self::try_begin(state).map_err(|error| unusable(state, &error))
    }

    fn try_begin(state: &Path) -> io::Result<Self> {
        let missing = state
            .ancestors()
            .take_while(|it| it.symlink_metadata().is_err());
        let made = missing.map(PathBuf::from).collect();
        let mut private = DirBuilder::new();
        private.recursive(true).mode(0o700).create(state)?;
        let lock = File::open(state)?;
        lock.lock()?;
        let restore = Self {
            state: state.into(),
            made,
            placed: Vec::new(),
            lock,
        };
        restore.check_empty()?;
        // A restore that was killed may have left one.
        _ = fs::remove_dir_all(restore.draft());
        private.recursive(false).create(restore.draft())?;
        Ok(restore)
    }

    /// Where the files are until the end.
    pub fn draft(&self) -> PathBuf {
        self.state.join(DRAFT)
    }

    /// Unpacks an archive into the draft, and checks that it is whole.
    pub fn unpack(&self, source: &mut dyn Read) -> Result<Totals, Error> {
        unpack(source, &self.draft()).map_err(|refusal| {
            Error::new(match refusal {
                Refusal::NotABackup => {
                    "it is not a file that `tollgate backup` wrote, or its start is damaged".into()
                }
                Refusal::Newer(version) => format!(
                    "it has format version {version}, and this build knows {VERSION}; upgrade tollgate"
                ),
                Refusal::Damaged => "it is damaged or cut short; use another copy".into(),
                Refusal::Unsafe(path) => format!(
                    "it holds a link, or a path that no backup has ({:.200}); do not trust it",
                    format!("{path:?}")
                ),
                Refusal::NoRoom(path) => format!("the disk has no room for {path:?}; free some"),
                Refusal::Io(error) => error.to_string(),
            })
        })
    }

    /// Puts the draft's files in place.
    pub fn finish(mut self) -> Result<(), Error> {
        self.put_in_place()
            .map_err(|error| unusable(&self.state, &error))?;
        self.placed.clear();
        self.made.clear();
        Ok(())
    }

    fn put_in_place(&mut self) -> io::Result<()> {
        self.check_empty()?;
        self.lock.set_permissions(Permissions::from_mode(0o700))?;
        let entries: Vec<_> = self.draft().read_dir()?.collect::<Result<_, _>>()?;
        for entry in entries {
            let place = self.state.join(entry.file_name());
            fs::rename(entry.path(), &place)?;
            self.placed.push(place);
        }
        self.lock.sync_all()
    }

    fn check_empty(&self) -> io::Result<()> {
        for entry in self.state.read_dir()? {
            let name = entry?.file_name();
            if name != DRAFT && name != "lost+found" {
                return Err(io::Error::other(format!(
                    "it is not empty, since it holds {name:?}; end every tollgate and move it \
                    away, or name another in TOLLGATE_STATE_DIR"
                )));
            }
        }
        Ok(())
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        for path in self.placed.iter().chain([&self.draft()]) {
            _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
        }
        for folder in &self.made {
            _ = fs::remove_dir(folder);
        }
    }
}

fn unusable(state: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot restore into {state:?}: {error}"))
}
