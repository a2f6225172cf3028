//! One inotify instance and one thread for the whole process, started at first use.
//!
//! Every folder on the way to a file is watched, so a folder that is made, moved or replaced later
//! is followed.

use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;
use tollgate_sync::lock;

/// A process that has ever had a watch takes milliseconds longer to exit. A short command is over
/// before this has passed, and so never pays for that.
const START_DELAY: Duration = Duration::from_millis(50);
/// How often waiters are woken who were promised a watch that was then refused.
const FALLBACK_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};
const EVENTS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::ONLYDIR);

static WATCHER: LazyLock<Option<Arc<Watcher>>> = LazyLock::new(Watcher::start);

/// Has the waiters of the absolute path `file` notified from now on. Returns false if it cannot.
pub(super) fn watch(file: &Path) -> bool {
    WATCHER.as_ref().is_some_and(|watcher| watcher.add(file))
}

struct Watcher {
    inotify: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Whether [`START_DELAY`] has passed.
    is_running: bool,
    /// Each file, and whether inotify will report its next change.
    files: Vec<(PathBuf, bool)>,
}

impl Watcher {
    fn start() -> Option<Arc<Self>> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let watcher = Arc::new(Self {
            inotify,
            state: Mutex::default(),
        });
        let for_thread = Arc::clone(&watcher);
        let thread = thread::Builder::new().name("file-watcher".into());
        thread.spawn(move || for_thread.run()).ok()?;
        Some(watcher)
    }

    fn add(&self, file: &Path) -> bool {
        let mut state = lock(&self.state);
        if state.files.iter().any(|(known, _)| known == file) {
            return true;
        }
        let is_running = state.is_running;
        if is_running && !self.watch_folders(file) {
            return false;
        }
        state.files.push((file.into(), is_running));
        true
    }

    fn run(&self) {
        thread::sleep(START_DELAY);
        lock(&self.state).is_running = true;
        loop {
            let names = self.read_events();
            for file in self.renew_watches(&names) {
                super::notify(&file);
            }
            let all_watched = lock(&self.state).files.iter().all(|(_, watched)| *watched);
            let timeout = (!all_watched).then_some(&FALLBACK_INTERVAL);
            _ = poll(&mut [PollFd::new(&self.inotify, PollFlags::IN)], timeout);
        }
    }

    /// The name in each waiting event. One with none, such as an overflow, may concern any file.
    fn read_events(&self) -> Vec<Option<OsString>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        let mut names = Vec::new();
        while let Ok(event) = reader.next() {
            let name = event
                .file_name()
                .map(|name| OsStr::from_bytes(name.to_bytes()));
            names.push(name.map(OsStr::to_owned));
            if reader.is_buffer_empty() {
                break;
            }
        }
        names
    }

    /// Watches anew each file that may have changed, and returns those files.
    fn renew_watches(&self, names: &[Option<OsString>]) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for (file, is_watched) in &mut lock(&self.state).files {
            let is_named = names.iter().any(|name| match name {
                Some(name) => file.iter().any(|component| component == name),
                None => true,
            });
            if is_named || !*is_watched {
                *is_watched = self.watch_folders(file);
                changed.push(file.clone());
            }
        }
        changed
    }

    /// Goes from the root down, so that a folder which is made meanwhile is reported by its parent.
    /// Returns whether the deepest folder that exists is watched.
    fn watch_folders(&self, file: &Path) -> bool {
        let folders: Vec<&Path> = file.ancestors().skip(1).collect();
        let mut is_watched = false;
        for folder in folders.into_iter().rev() {
            match inotify::add_watch(&self.inotify, folder, EVENTS) {
                Ok(_) => is_watched = true,
                // The target of a dangling link would be made where nobody is watching.
                Err(Errno::NOENT | Errno::NOTDIR) => return is_watched && !folder.is_symlink(),
                // Nothing in it can be seen until its mode changes, which its parent reports.
                Err(Errno::ACCESS) if !folder.join(".").exists() => return is_watched,
                Err(_) => is_watched = false,
            }
        }
        is_watched
    }
}
