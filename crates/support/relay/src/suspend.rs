//! Stops this process as Ctrl-Z would.
#![allow(
    unsafe_code,
    reason = "no safe interface restores a signal's default action for a moment"
)]

use rustix::process::{Signal, kill_current_process_group};

/// Stops this process, and returns once it is continued. With `whole_job`, the other processes of
/// its pipeline stop too.
///
/// It uses SIGTSTP and not SIGSTOP, since the system discards that where no shell could continue
/// us.
pub fn suspend(whole_job: bool) {
    // SAFETY: all zeros is a valid `sigaction`. The calls install only the ignoring and the default
    // action, and then put back exactly what was there.
    unsafe {
        let mut ours: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGTSTP, std::ptr::null(), &raw mut ours);
        if whole_job {
            // Our own copy could reach another thread only after our handler is back.
            libc::signal(libc::SIGTSTP, libc::SIG_IGN);
            _ = kill_current_process_group(Signal::TSTP);
        }
        libc::signal(libc::SIGTSTP, libc::SIG_DFL);
        libc::raise(libc::SIGTSTP);
        libc::sigaction(libc::SIGTSTP, &raw const ours, std::ptr::null_mut());
    }
}
