//! The supervisor's work: it watches the processes below it, and ends them.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitId, WaitOptions};

use super::latch::Latch;
use super::sys::{self, PEEK};
use crate::command::Grace;
use crate::shared::State;

/// The program and its descendants.
pub(super) struct Tree<'a> {
    /// Also the number of its process group.
    program: Pid,
    grace: Option<Grace>,
    state: &'a State,
    /// Open until the program has been reaped.
    exited: &'a Latch,
}

impl<'a> Tree<'a> {
    pub(super) fn new(
        program: Pid,
        grace: Option<Grace>,
        state: &'a State,
        exited: &'a Latch,
    ) -> Self {
        Self {
            program,
            grace,
            state,
            exited,
        }
    }

    /// Returns when the program has exited or the lifeline has closed, and the grace is over.
    pub(super) fn watch(&mut self, lifeline: BorrowedFd<'_>) -> io::Result<()> {
        let signals = sys::child_signals()?;
        while self.is_running() {
            let mut polled = [
                PollFd::new(&lifeline, PollFlags::IN),
                PollFd::new(&signals, PollFlags::IN),
            ];
            retry_on_intr(|| poll(&mut polled, None))?;
            let [from_runtime, _] = polled;
            if from_runtime.revents().is_empty() {
                self.reap_ended(&signals)?;
                continue;
            }
            let mut number = [0];
            if rustix::io::read(lifeline, &mut number)? == 0 {
                break;
            }
            if let Some(signal) = Signal::from_named_raw(u8::from_ne_bytes(number).into()) {
                if signal == Signal::KILL {
                    return Ok(());
                }
                self.signal_group(signal);
            }
        }
        if let Some(grace) = self.grace {
            self.wait_until_empty(&signals, grace.before_term)?;
            self.terminate_group()?;
            self.wait_until_empty(&signals, grace.before_kill)?;
        }
        Ok(())
    }

    /// Kills our children, and theirs as they become ours, until none is left that can be killed.
    pub(super) fn kill(mut self) {
        if self.is_running() {
            kill_with_group(self.program);
            _ = self.reap_program();
        }
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) if count_children(kill_with_group).is_ok_and(|killed| killed > 0) => {
                    _ = process::wait(WaitOptions::empty());
                }
                Ok(None) | Err(_) => return,
            }
        }
    }

    /// The same for the first process of a PID namespace, which can reach them all in one step.
    pub(super) fn kill_namespace(mut self) {
        if has_children() {
            sys::kill_namespace();
        }
        if self.is_running() {
            _ = self.reap_program();
        }
        while retry_on_intr(|| process::wait(WaitOptions::empty())).is_ok() {}
    }

    fn signal_group(&self, signal: Signal) {
        let inner = self.state.inner_group();
        if inner.is_none_or(|group| process::kill_process_group(group, signal).is_err()) {
            _ = process::kill_process_group(self.program, signal);
        }
    }

    fn is_running(&self) -> bool {
        self.exited.is_open()
    }

    fn wait_until_empty(&mut self, signals: &OwnedFd, limit: Duration) -> io::Result<()> {
        let start = Instant::now();
        while has_children()
            && let Some(left) = limit.checked_sub(start.elapsed())
        {
            let timeout = Timespec::try_from(left).ok();
            let mut polled = [PollFd::new(signals, PollFlags::IN)];
            if retry_on_intr(|| poll(&mut polled, timeout.as_ref()))? > 0 {
                self.reap_ended(signals)?;
            }
        }
        Ok(())
    }

    /// The group's number is known to be ours only while one of our children is in it.
    fn terminate_group(&self) -> io::Result<()> {
        let is_member = |child| process::getpgid(Some(child)) == Ok(self.program);
        if has_children() && count_children(is_member)? > 0 {
            self.signal_group(Signal::TERM);
        }
        Ok(())
    }

    /// Takes one pending SIGCHLD, which may stand for any number of children.
    fn reap_ended(&mut self, signals: &OwnedFd) -> io::Result<()> {
        rustix::io::read(signals, &mut [0; size_of::<libc::signalfd_siginfo>()])?;
        while let Some(child) = sys::ended_child() {
            if child != self.program || !self.is_running() {
                process::waitpid(Some(child), WaitOptions::empty())?;
            } else if self.grace.is_some() {
                self.reap_program()?;
            } else {
                // Its group is killed while the unreaped program still holds the number.
                kill_with_group(child);
                return self.reap_program();
            }
        }
        Ok(())
    }

    fn reap_program(&mut self) -> io::Result<()> {
        if let Some((_, status)) = process::waitpid(Some(self.program), WaitOptions::empty())? {
            self.state.note_exit(status.as_raw());
        }
        self.exited.close();
        Ok(())
    }
}

/// Kills an unreaped child and its group, and says whether it could. The group lies in a session
/// that the program made, so it holds nobody else's process.
fn kill_with_group(child: Pid) -> bool {
    let killed = process::kill_process(child, Signal::KILL).is_ok();
    // A group is signalled in one step, which no chain of forks can outrun.
    if let Ok(group) = process::getpgid(Some(child))
        && group != process::getpid()
        && !group.is_init()
    {
        _ = process::kill_process_group(group, Signal::KILL);
    }
    killed
}

fn has_children() -> bool {
    process::waitid(WaitId::All, PEEK).is_ok()
}

/// Calls `counts` for each of our children, and returns for how many it held.
///
/// Many kernels keep no list of a process's children, but `waitid` says whether a number is one.
fn count_children(counts: impl Fn(Pid) -> bool) -> io::Result<usize> {
    let processes = rustix::fs::open(c"/proc", OFlags::DIRECTORY, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(processes, &mut buffer);
    let mut count = 0;
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = entry.file_name().to_str().unwrap_or_default();
        if let Some(pid) = name.parse().ok().and_then(Pid::from_raw)
            && process::waitid(WaitId::Pid(pid), PEEK).is_ok()
            && counts(pid)
        {
            count += 1;
        }
    }
    Ok(count)
}
