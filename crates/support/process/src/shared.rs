//! What a child and its supervisor share.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering};

use rustix::process::{Pid, Signal};
use tollgate_sync::lock;

/// No wait status is negative.
const NO_STATUS: i32 = -1;

/// The descriptors that go to the program and to the supervisor.
pub(crate) struct Descriptors {
    pub(crate) stdio: [OwnedFd; 3],
    /// Whether the first of those is to be the controlling terminal.
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "the program leads no session")
    )]
    pub(crate) has_terminal: bool,
    /// Its other end closes when the program is to be ended, or the runtime dies. Each byte that
    /// comes before that is the number of a signal to pass on.
    pub(crate) lifeline: PipeReader,
    /// Closed once the program runs, or has failed to start.
    pub(crate) started: PipeWriter,
    /// Closed once the program has exited. A closed pipe wakes any number of waiters.
    pub(crate) exited: PipeWriter,
}

/// The supervisor notes each event here before it closes the pipe that announces it.
pub(crate) struct State {
    lifeline: Mutex<Option<PipeWriter>>,
    supervisor: AtomicU32,
    /// The group that signals go to in place of the program's, or 0.
    inner_group: AtomicU32,
    has_started: AtomicBool,
    status: AtomicI32,
}

impl State {
    pub(crate) fn new(lifeline: PipeWriter) -> Self {
        Self {
            lifeline: Mutex::new(Some(lifeline)),
            supervisor: AtomicU32::new(0),
            inner_group: AtomicU32::new(0),
            has_started: AtomicBool::new(false),
            status: AtomicI32::new(NO_STATUS),
        }
    }

    pub(crate) fn close_lifeline(&self) {
        *lock(&self.lifeline) = None;
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let Some(lifeline) = &*lock(&self.lifeline) else {
            return;
        };
        // Either fails only if the program is gone.
        if cfg!(target_os = "linux") {
            _ = rustix::io::write(lifeline, &[signal.as_raw() as u8]);
        } else if let Some(group) = Pid::from_raw(self.supervisor().cast_signed()) {
            _ = rustix::process::kill_process_group(group, signal);
        }
    }

    pub(crate) fn redirect_signals(&self, group: u32) {
        self.inner_group.store(group, Ordering::SeqCst);
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn inner_group(&self) -> Option<Pid> {
        let group = i32::try_from(self.inner_group.load(Ordering::SeqCst)).ok()?;
        Pid::from_raw(group).filter(|group| !group.is_init())
    }

    pub(crate) fn note_supervisor(&self, number: u32) {
        self.supervisor.store(number, Ordering::SeqCst);
    }

    pub(crate) fn supervisor(&self) -> u32 {
        self.supervisor.load(Ordering::SeqCst)
    }

    pub(crate) fn note_start(&self) {
        self.has_started.store(true, Ordering::SeqCst);
    }

    pub(crate) fn has_started(&self) -> bool {
        self.has_started.load(Ordering::SeqCst)
    }

    pub(crate) fn note_exit(&self, wait_status: i32) {
        self.status.store(wait_status, Ordering::SeqCst);
    }

    pub(crate) fn status(&self) -> Option<ExitStatus> {
        let status = self.status.load(Ordering::SeqCst);
        (status != NO_STATUS).then(|| ExitStatus::from_raw(status))
    }
}

pub(crate) fn supervisor_killed() -> io::Error {
    io::Error::other("its supervisor was killed; parts of it may still run")
}
