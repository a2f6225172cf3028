//! The files in which one device's use is kept, and by which processes take turns at it.
//!
//! They are named for the hardware, such as `gpio-24`, and not for the declaration. So another
//! name, config or workspace meets the same record.
//!
//! | File | Holds |
//! |---|---|
//! | `ID.json` | What it has used |
//! | `ID.lock` | An exclusive lock while it is on, or a shared one while it must stay off |
//! | `ID.off` | Another process's request to switch it off |

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_kernel::{CancelSource, Error};
use tollgate_stop::watch;

use super::Usage;
use super::clock::{Stamp, micros};

const VERSION: u64 = 1;
/// Far more than a record can grow to.
const MAX_FILE_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone)]
pub(crate) struct Ledger {
    folder: PathBuf,
    id: String,
}

/// What is stored.
#[derive(Serialize, Deserialize)]
struct Page {
    version: u64,
    saved: Stamp,
    usage: Usage,
    reserved: Reservation,
    last_cut: Option<String>,
}

/// What an output that is on may still use. It is stored before the output is switched on, and
/// counts in full if the power fails before its end is stored.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Reservation {
    on_us: Option<u64>,
    writes: u32,
}

impl Reservation {
    pub(crate) fn new(on_time: Option<Duration>, writes: u32) -> Self {
        Self {
            on_us: on_time.map(micros),
            writes,
        }
    }
}

/// The record, brought up to the present.
#[derive(Default)]
pub(crate) struct Account {
    pub(crate) usage: Usage,
    /// It was left on by a process that is gone. `usage` counts it as switched off just now.
    pub(crate) is_abandoned: bool,
    /// Why it was last cut off, unless it has been switched on since.
    pub(crate) last_cut: Option<String>,
}

/// A lock on a device, which even `kill -9` releases.
pub(crate) struct Lock(File);

impl Drop for Lock {
    /// A process that was forked meanwhile would keep it otherwise.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Ledger {
    pub(crate) fn new(folder: &Path, id: &str) -> Self {
        Self {
            folder: folder.into(),
            id: id.into(),
        }
    }

    /// The record as an onlooker sees it. It makes no file.
    pub(crate) fn look(&self) -> Result<Account, Error> {
        // Asked before and after, so that neither a start nor an end passes for a crash.
        let was_held = self.is_held();
        let page = self.read()?;
        Ok(account(page, was_held || self.is_held()))
    }

    /// The record for one who has a lock, and so knows that nobody else keeps the device on.
    pub(crate) fn load(&self, _: &Lock) -> Result<Account, Error> {
        Ok(account(self.read()?, false))
    }

    /// Returns once the record would outlast a power cut.
    pub(crate) fn save(
        &self,
        usage: Usage,
        reserved: Reservation,
        last_cut: Option<String>,
    ) -> Result<(), Error> {
        let page = Page {
            version: VERSION,
            saved: Stamp::now(),
            usage,
            reserved,
            last_cut,
        };
        let bytes = serde_json::to_vec(&page).map_err(Error::new)?;
        replace_file(&self.path("json"), &bytes, true).map_err(|error| self.unwritable(&error))
    }

    /// The right to switch it on, unless another has a lock.
    pub(crate) fn try_claim(&self) -> Result<Option<Lock>, Error> {
        self.try_lock(File::try_lock)
    }

    /// Keeps everyone from switching it on, unless one has done so already.
    pub(crate) fn try_keep_off(&self) -> Result<Option<Lock>, Error> {
        self.try_lock(File::try_lock_shared)
    }

    /// Whether a live process has claimed it.
    pub(crate) fn is_held(&self) -> bool {
        let Ok(file) = File::open(self.path("lock")).map(Lock) else {
            return false;
        };
        matches!(file.0.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Asks whoever has claimed it to switch it off.
    pub(crate) fn request_off(&self) {
        _ = File::create(self.path("off"));
    }

    pub(crate) fn forget_off_request(&self) {
        _ = std::fs::remove_file(self.path("off"));
    }

    /// Cancels while another process asks for it to be off.
    pub(crate) fn off_request(&self) -> impl CancelSource + use<> {
        FileExists(self.path("off"))
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.id))
    }

    fn try_lock(&self, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Lock>, Error> {
        let path = self.path("lock");
        let file = make_folder_of(&path)
            .and_then(|()| File::options().create(true).append(true).open(&path))
            .map_err(|error| self.unwritable(&error))?;
        match lock(&file) {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.unwritable(&error)),
        }
    }

    fn read(&self) -> Result<Option<Page>, Error> {
        let path = self.path("json");
        let mut bytes = Vec::new();
        match File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                return Ok(None);
            }
            Err(error) => {
                return Err(Error::new(format!(
                    "its limits cannot be read from {path:?} ({error}), so it can only be made \
                     safe; make that a file which this user may read"
                )));
            }
        }
        let value: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let version = value.get("version").and_then(Value::as_u64);
        if version > Some(VERSION) {
            return Err(Error::new(format!(
                "its limits in {path:?} were stored by a newer tollgate, so it can only be made \
                 safe; use that version"
            )));
        }
        match Page::deserialize(&value) {
            Ok(page) if page.version == VERSION => Ok(Some(page)),
            _ => Err(Error::new(format!(
                "the record of its limits is damaged, so it can only be made safe; once it has \
                 rested, remove {path:?}, which gives it a full allowance"
            ))),
        }
    }

    fn unwritable(&self, error: &io::Error) -> Error {
        Error::new(format!(
            "its limits cannot be stored in {:?} ({error}), so it can only be made safe; make \
             that folder writable, or free some space",
            self.folder
        ))
    }
}

fn account(page: Option<Page>, is_held: bool) -> Account {
    let Some(page) = page else {
        return Account::default();
    };
    let now = Stamp::now();
    let passed = now.since(&page.saved);
    let reserved = page.reserved.on_us.map(Duration::from_micros);
    let mut usage = page.usage;
    if !usage.on || is_held {
        usage.advance_with_on_time(passed, reserved.map_or(passed, |time| time.min(passed)));
        return Account {
            usage,
            is_abandoned: false,
            last_cut: page.last_cut,
        };
    }
    // Nobody has switched it off, so it has been on all along. After a reboot that time is not
    // known, and all that was reserved counts.
    let on_time = match reserved {
        Some(reserved) if !now.is_same_boot(&page.saved) => reserved,
        _ => passed,
    };
    usage.advance_with_on_time(passed, on_time);
    usage.count_writes(page.reserved.writes);
    usage.switch(false);
    Account {
        usage,
        is_abandoned: true,
        last_cut: Some("a crash left it on".into()),
    }
}

/// Gives a file new content, so that a reader sees all of the old or all of the new.
pub fn replace_file(path: &Path, bytes: &[u8], is_durable: bool) -> io::Result<()> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    let draft = path.with_extension(format!("{}-{count}.tmp", std::process::id()));
    let write = || {
        let folder = make_folder_of(path).map(|()| path.parent().unwrap_or(path))?;
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        if is_durable {
            file.sync_data()?;
        }
        std::fs::rename(&draft, path)?;
        if is_durable {
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    };
    write().inspect_err(|_| _ = std::fs::remove_file(&draft))
}

fn make_folder_of(file: &Path) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

struct FileExists(PathBuf);

impl CancelSource for FileExists {
    fn is_cancelled(&self) -> bool {
        self.0.exists()
    }

    fn subscribe(&self, waker: &Arc<Waker>) -> bool {
        watch::subscribe(&self.0, waker)
    }
}
