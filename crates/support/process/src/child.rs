//! A running program.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rustix::process::Signal;
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::Poller;

use crate::command::{Command, Stdio};
use crate::os;
use crate::shared::{Descriptors, State, supervisor_killed};

/// Starts `command`, and returns once its program runs.
pub fn spawn(mut command: Command) -> io::Result<Child> {
    let stdio = std::mem::take(&mut command.stdio);
    let has_terminal = matches!(stdio, Stdio::Terminal(_));
    let (their_stdio, (stdin, stdout, stderr)) = connect(stdio)?;
    let (their_lifeline, lifeline) = io::pipe()?;
    let (mut started, their_started) = io::pipe()?;
    let (exited, their_exited) = io::pipe()?;
    let descriptors = Descriptors {
        stdio: their_stdio,
        has_terminal,
        lifeline: their_lifeline,
        started: their_started,
        exited: their_exited,
    };

    let state = Arc::new(State::new(lifeline));
    let their_state = Arc::clone(&state);
    let thread = thread::Builder::new()
        .name("supervisor".into())
        .spawn(move || os::supervise(&command, descriptors, &their_state))?;
    let child = Child {
        stdin,
        stdout,
        stderr,
        exited,
        state,
        thread: Some(thread),
    };

    started.read_to_end(&mut Vec::new())?;
    if !child.state.has_started() {
        return Err(child.join().err().unwrap_or_else(supervisor_killed));
    }
    Ok(child)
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
    /// Waits for the supervisor.
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Child {
    /// Has the supervisor end it all, after the command's grace, and returns at once.
    pub fn end(&self) {
        self.state.close_lifeline();
    }

    /// Has the supervisor send `signal` to the program's process group.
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
    pub fn join(mut self) -> io::Result<ExitStatus> {
        self.end();
        if let Some(thread) = self.thread.take() {
            let panicked = |_| io::Error::other("its supervisor failed");
            thread.join().map_err(panicked)??;
        }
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
