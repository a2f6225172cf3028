//! A running program.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::process::Signal;
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Poller, lock};

use crate::command::{Command, Stdio};
use crate::os;
use crate::shared::{Descriptors, State, supervisor_killed};

/// Starts `command`, and returns once its program runs.
pub fn spawn(mut command: Command) -> io::Result<Child> {
    let (mut pending, descriptors) = Pending::new(&mut command)?;
    let state = pending.state();
    let thread = thread::Builder::new()
        .name("supervisor".into())
        .spawn(move || os::supervise(command, descriptors, &state))?;
    pending.finish_with(Box::new(move || {
        let panicked = |_| io::Error::other("its supervisor failed");
        thread.join().map_err(panicked)?
    }));
    pending.wait_for_start()
}

/// Waits until nothing is left of a program.
pub(crate) type Finish = Box<dyn FnOnce() -> io::Result<()> + Send>;

/// A child whose program has yet to start.
pub(crate) struct Pending {
    child: Child,
    started: PipeReader,
}

impl Pending {
    /// Also returns the other ends of its pipes.
    pub(crate) fn new(command: &mut Command) -> io::Result<(Self, Descriptors)> {
        let stdio = std::mem::take(&mut command.stdio);
        let has_terminal = matches!(stdio, Stdio::Terminal(_));
        let (their_stdio, (stdin, stdout, stderr)) = connect(stdio)?;
        let (their_lifeline, lifeline) = io::pipe()?;
        let (started, their_started) = io::pipe()?;
        let (exited, their_exited) = io::pipe()?;
        let descriptors = Descriptors {
            stdio: their_stdio,
            has_terminal,
            lifeline: their_lifeline,
            started: their_started,
            exited: their_exited,
        };
        let child = Child {
            stdin,
            stdout,
            stderr,
            exited,
            state: Arc::new(State::new(lifeline)),
            finish: Mutex::default(),
        };
        Ok((Self { child, started }, descriptors))
    }

    pub(crate) fn finish_with(&mut self, finish: Finish) {
        self.child.finish = Mutex::new(Some(finish));
    }

    pub(crate) fn state(&self) -> Arc<State> {
        Arc::clone(&self.child.state)
    }

    pub(crate) fn wait_for_start(mut self) -> io::Result<Child> {
        self.started.read_to_end(&mut Vec::new())?;
        if !self.child.state.has_started() {
            return Err(self.child.join().err().unwrap_or_else(supervisor_killed));
        }
        Ok(self.child)
    }
}

/// A program and everything that it starts. When the program exits, the rest is ended.
///
/// Dropping it is the same as [`end`](Self::end).
pub struct Child {
    /// Its standard input, if the command takes any.
    pub stdin: Option<PipeWriter>,
    /// Its standard output, until that is taken.
    pub stdout: Option<PipeReader>,
    /// Its standard error, until that is taken.
    pub stderr: Option<PipeReader>,
    exited: PipeReader,
    state: Arc<State>,
    /// In a lock only so that a child can be shared between threads.
    finish: Mutex<Option<Finish>>,
}

impl Child {
    /// Has the supervisor end it all, after the command's grace, and returns at once.
    pub fn end(&self) {
        self.state.close_lifeline();
    }

    /// Has the supervisor send `signal` to the program's process group. On Linux,
    /// `KILL` ends everything at once, with no grace.
    pub fn signal(&self, signal: Signal) {
        self.state.signal(signal);
    }

    /// A way for another thread to kill it.
    pub fn killer(&self) -> impl Fn() + Send + use<> {
        let state = Arc::clone(&self.state);
        move || {
            state.signal(Signal::KILL);
            state.close_lifeline();
        }
    }

    /// Has signals go to this group from now on, since the program only wraps the real one.
    pub fn redirect_signals(&self, group: u32) {
        self.state.redirect_signals(group);
    }

    /// The number of the supervisor. On Linux, all of the program's processes descend from it.
    pub fn supervisor(&self) -> u32 {
        self.state.supervisor()
    }

    /// How the program exited, if it has.
    pub fn status(&self) -> Option<ExitStatus> {
        self.state.status()
    }

    /// A descriptor for a [`Poller`], which is ready once the program has exited.
    pub fn exit_fd(&self) -> BorrowedFd<'_> {
        self.exited.as_fd()
    }

    /// Waits until the program has exited. What it started may still be ending.
    pub fn wait(&self, cancel: &Cancel) -> Result<ExitStatus, Error> {
        let poller = Poller::new(cancel).map_err(Error::new)?;
        while self.status().is_none() {
            cancel.check()?;
            if poller.wait(&[self.exit_fd()]).map_err(Error::new)? == [true] {
                break;
            }
        }
        self.status().ok_or_else(|| Error::new(supervisor_killed()))
    }

    /// Ends it all, waits until nothing is left, and says how the program exited.
    pub fn join(self) -> io::Result<ExitStatus> {
        self.end();
        let finish = lock(&self.finish).take();
        finish.map_or(Ok(()), |finish| finish())?;
        self.status().ok_or_else(supervisor_killed)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

/// Our ends of a program's standard input, output and error.
type Pipes = (Option<PipeWriter>, Option<PipeReader>, Option<PipeReader>);

/// The program's three descriptors, and our ends of them.
fn connect(stdio: Stdio) -> io::Result<([OwnedFd; 3], Pipes)> {
    let (their_stdin, stdin) = match stdio {
        Stdio::Given(given) | Stdio::Terminal(given) => return Ok((given, (None, None, None))),
        Stdio::Captured => (File::open("/dev/null")?.into(), None),
        Stdio::Piped => {
            let (reader, writer) = io::pipe()?;
            (reader.into(), Some(writer))
        }
    };
    let (stdout, their_stdout) = io::pipe()?;
    let (stderr, their_stderr) = io::pipe()?;
    let theirs = [their_stdin, their_stdout.into(), their_stderr.into()];
    Ok((theirs, (stdin, Some(stdout), Some(stderr))))
}
