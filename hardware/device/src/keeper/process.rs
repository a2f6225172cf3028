//! The runtime's end of a keeper process: starting it, asking it, and outliving it.

use std::ffi::OsStr;
use std::io;
use std::net::Shutdown;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Notifier, lock, wait_for};

use super::protocol::{self, Answer, Incoming, PROCESS_NAME, Reply, Request, Setup, VARIABLE};
use crate::output::Output;

/// A keeper that has left this much unread has hung.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);

/// When this is dropped, the keeper makes its outputs safe and ends.
pub(super) struct Process {
    socket: Mutex<UnixStream>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notifier,
}

#[derive(Default)]
struct State {
    /// Whether the process could be started, until that has been taken.
    started: Option<io::Result<()>>,
    /// Until the process has been reaped.
    pid: Option<Pid>,
    /// Set once it has ended and its outputs have been made safe.
    is_gone: bool,
    requests: u64,
    /// Each request that somebody waits for, with its answer once that has come.
    answers: Vec<(u64, Option<Result<Reply, Error>>)>,
    /// The outputs that it was asked to switch on, each at its index.
    used: Vec<Option<Arc<Output>>>,
}

impl State {
    fn answer(&mut self, number: u64) -> Option<&mut Option<Result<Reply, Error>>> {
        let found = self.answers.iter_mut().find(|(asked, _)| *asked == number);
        found.map(|(_, answer)| answer)
    }
}

impl Process {
    pub(super) fn start(setup: &Setup) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_write_timeout(Some(SEND_TIMEOUT))?;
        let shared = Arc::new(Shared::default());
        let (reader, incoming) = (Arc::clone(&shared), Incoming::new(ours.try_clone()?));
        thread::Builder::new().spawn(move || reader.read_answers(incoming))?;

        // Linux signals a child when the thread that started it ends, so that thread must last.
        let supervisor = Arc::clone(&shared);
        thread::Builder::new().spawn(move || {
            if let Some(child) = supervisor.start(theirs.into()) {
                supervisor.supervise(child);
            }
        })?;
        let process = Self {
            socket: Mutex::new(ours),
            shared,
        };
        let Shared { state, changed } = &*process.shared;
        let started = wait_for(changed, &Cancel::default(), || lock(state).started.take());
        started.map_err(io::Error::other)??;
        protocol::send(&lock(&process.socket), setup, None)?;
        Ok(process)
    }

    pub(super) fn is_gone(&self) -> bool {
        lock(&self.shared.state).is_gone
    }

    /// Has this output made safe if the keeper dies.
    pub(super) fn note_use(&self, output: Arc<Output>) {
        let used = &mut lock(&self.shared.state).used;
        used.resize(used.len().max(output.index + 1), None);
        if let Some(slot) = used.get_mut(output.index) {
            *slot = Some(output);
        }
    }

    /// Sends a request, and waits for its answer.
    pub(super) fn ask(
        &self,
        request: Request,
        port: Option<BorrowedFd<'_>>,
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        let mut state = lock(&self.shared.state);
        state.requests += 1;
        let number = state.requests;
        state.answers.push((number, None));
        drop(state);
        let question = (number, request, port.is_some());
        if protocol::send(&lock(&self.socket), &question, port).is_err() {
            self.kill();
        }
        let answer = wait_for(&self.shared.changed, cancel, || {
            let mut state = lock(&self.shared.state);
            let answer = state.answer(number).and_then(Option::take);
            let gone = "the keeper process has ended, so its outputs were made safe; try again";
            answer.or_else(|| state.is_gone.then(|| Err(Error::new(gone))))
        });
        let mut state = lock(&self.shared.state);
        state.answers.retain(|(asked, _)| *asked != number);
        answer?
    }

    /// Ends a keeper that has hung. Its supervisor then makes the outputs safe.
    pub(super) fn kill(&self) {
        if let Some(pid) = lock(&self.shared.state).pid {
            _ = kill_process(pid, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = lock(&self.socket).shutdown(Shutdown::Both);
    }
}

impl Shared {
    fn start(&self, socket: OwnedFd) -> Option<Child> {
        let (child, started) = match spawn(socket) {
            Ok(child) => (Some(child), Ok(())),
            Err(error) => (None, Err(error)),
        };
        let mut state = lock(&self.state);
        state.pid = child.as_ref().map(Pid::from_child);
        state.started = Some(started);
        drop(state);
        self.changed.notify();
        child
    }

    fn read_answers(&self, mut incoming: Incoming) {
        while let Some((number, answer)) = incoming.next::<Answer>() {
            if let Some(slot) = lock(&self.state).answer(number) {
                *slot = Some(answer);
            }
            self.changed.notify();
        }
    }

    /// Waits until the keeper ends, or is stopped and so keeps no time. Then it takes over.
    fn supervise(&self, mut child: Child) {
        let pid = Pid::from_child(&child);
        let events = WaitIdOptions::EXITED | WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT;
        let is_ours = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), events)).is_ok();
        lock(&self.state).pid = None;
        // If the program reaps its children itself, the id may be another process's by now.
        if is_ours {
            _ = child.kill();
        }
        let has_closed = child.wait().is_ok_and(|status| status.success());
        let used = std::mem::take(&mut lock(&self.state).used);
        // The outputs are in the order of their families, so no pin waits for a slow bus.
        for output in used.into_iter().flatten() {
            output.recover(!has_closed);
        }
        lock(&self.state).is_gone = true;
        self.changed.notify();
    }
}

fn spawn(socket: OwnedFd) -> io::Result<Child> {
    // This name holds even after an upgrade has replaced the file.
    let program = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe()?,
    };
    Command::new(program)
        .arg0(OsStr::from_bytes(PROCESS_NAME.to_bytes()))
        .env(VARIABLE, std::process::id().to_string())
        .current_dir("/")
        .stdin(socket)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
