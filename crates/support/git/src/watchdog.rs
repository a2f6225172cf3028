//! A second process, which reviews a command if the runtime is killed before it can.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use tollgate_sync::lock;

use crate::recovery::{recover, review_abandoned};
use crate::store::{self, Store};

const FLAG: &str = "--git-watchdog";
/// The command dies with the runtime, but not in the same instant. So there is an early review, and
/// a last one.
const FIRST_WAIT: Duration = Duration::from_millis(50);
const LAST_WAIT: Duration = Duration::from_secs(1);

/// Whether this program knows [`FLAG`]. One that merely links the library does not.
static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`, and exit if it returns a status: the process was then started as a
/// watchdog.
///
/// In a program that does not call it, a command whose runtime is killed is reviewed at the next
/// start.
pub fn serve_as_watchdog() -> Option<ExitCode> {
    IS_AVAILABLE.store(true, Ordering::Relaxed);
    let mut args = std::env::args_os().skip(1);
    if args.next()? != FLAG {
        return None;
    }
    let folder = args.next()?;
    match serve(folder.as_ref()) {
        Ok(()) => Some(ExitCode::SUCCESS),
        Err(_) => Some(ExitCode::FAILURE),
    }
}

fn serve(folder: &Path) -> io::Result<()> {
    // The runtime writes nothing, so this returns when it ends.
    io::copy(&mut io::stdin(), &mut io::sink())?;
    sleep(FIRST_WAIT);
    if store::has_entries(folder) {
        review_abandoned(&Store::open(folder)?)?;
        sleep(LAST_WAIT);
    }
    if store::has_entries(folder) {
        recover(&Store::open(folder)?)?;
    }
    Ok(())
}

#[derive(Default)]
pub(crate) struct Watchdog(Mutex<Option<Child>>);

impl Watchdog {
    /// Sees that the process is running.
    pub(crate) fn start(&self, folder: &Path) -> io::Result<()> {
        let mut child = lock(&self.0);
        let is_running = child
            .as_mut()
            .is_some_and(|child| matches!(child.try_wait(), Ok(None)));
        if is_running || !IS_AVAILABLE.load(Ordering::Relaxed) {
            return Ok(());
        }
        // This name is the running program, even if a command has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("tollgate")
            .arg(FLAG)
            .arg(folder)
            .current_dir("/");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // It needs none of the runtime's keys, and must not share a signal that is sent to its
        // group.
        command.env_clear().process_group(0);
        *child = Some(command.spawn()?);
        Ok(())
    }
}

impl Drop for Watchdog {
    /// No command is being watched any more, since each borrows the guard.
    fn drop(&mut self) {
        if let Some(child) = &mut *lock(&self.0) {
            _ = child.kill();
            _ = child.wait();
        }
    }
}
