//! One command's hold on the monitor.

use std::sync::{Arc, Mutex};

use tollgate_kernel::Error;
use tollgate_process::{Child, Signal};
use tollgate_sync::lock;

use super::Breach;
use super::monitor::{Monitor, Shared};
use super::processes::Written;
use super::watched::Watched;

/// What bash prints for SIGXFSZ.
const BY_SIGNAL: &str = "File size limit exceeded";
/// How C, Python, Node, Rust, Go and Java word the error, which a program gets if it ignores that.
const BY_ERROR: [&str; 7] = [
    "write error: File too large",
    "': File too large",
    "[Errno 27]",
    "EFBIG: ",
    "(os error 27)",
    ": file too large",
    "IOException: File too large",
];

/// Holds one command to its limits.
pub struct Watch {
    monitor: Arc<Monitor>,
    watched: Shared,
    file_bytes: u64,
}

/// Ends the watch when it is dropped. A supervisor may go on to serve another command.
pub(super) struct Watching(Arc<Watch>);

impl Watch {
    /// The limit that the command has passed, once it has ended. `exit_code` is as a shell reports
    /// it, and `stderr` may be empty.
    pub fn breach(&self, exit_code: i32, stderr: &str) -> Option<Breach> {
        let is_signal = |signal: Signal| exit_code == 128 + signal.as_raw();
        let mut watched = lock(&self.watched);
        watched.conclude(is_signal(Signal::KILL), || self.monitor.budget());
        let is_too_large = is_signal(Signal::XFSZ)
            || stderr.lines().any(tells_of_signal)
            || (exit_code != 0 && stderr.lines().any(tells_of_error));
        let by_size = is_too_large.then_some(Breach::FileSize(self.file_bytes));
        watched.breach.clone().or(by_size)
    }

    pub(super) fn new(monitor: &Arc<Monitor>, watched: Watched, file_bytes: u64) -> Self {
        Self {
            monitor: Arc::clone(monitor),
            watched: Arc::new(Mutex::new(watched)),
            file_bytes,
        }
    }

    pub(super) fn until_dropped(self: &Arc<Self>) -> Watching {
        Watching(Arc::clone(self))
    }

    /// Watches all that lies below the child's supervisor. If this fails, it must not go on.
    pub(crate) fn start(&self, child: &Child) -> Result<(), Error> {
        self.add_root(child.supervisor());
        lock(&self.watched).end = Some(Box::new(child.killer()));
        self.monitor.add(Arc::clone(&self.watched))
    }

    /// Also watches this process and all below it, as for a container that a daemon starts.
    pub(crate) fn add_root(&self, pid: u32) {
        lock(&self.watched).roots.push(pid);
    }

    /// Says that the program runs where its processes cannot be seen.
    pub(crate) fn cannot_see(&self) {
        lock(&self.watched).is_visible = false;
    }

    /// What it has written so far, if that can be known.
    pub(crate) fn written(&self) -> Option<Written> {
        lock(&self.watched).written()
    }

    /// Whether the kernel has refused it a way out of its own network since the last time.
    pub(crate) fn was_kept_off_network(&self) -> bool {
        let counters = &mut lock(&self.watched).network;
        counters.as_mut().is_some_and(|it| it.have_risen())
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        lock(&self.0.watched).has_ended = true;
        self.0.monitor.remove(&self.0.watched);
    }
}

/// Bash names the process by its number. An application's own message has the same words.
fn tells_of_signal(line: &str) -> bool {
    let before = line.split_once(BY_SIGNAL).map(|(before, _)| before.trim());
    before.is_some_and(|it| it.is_empty() || it.ends_with(|letter: char| letter.is_ascii_digit()))
}

fn tells_of_error(line: &str) -> bool {
    BY_ERROR.iter().any(|sign| line.contains(sign)) && !line.contains("Error: file too large")
}
