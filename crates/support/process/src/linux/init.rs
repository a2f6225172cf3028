//! A supervisor that is the first process of new namespaces, and runs one program after another.
//!
//! The namespaces, the mounts and the seccomp filter are set up once, so a program costs little
//! more than its own start. It shares the runtime's descriptors as well as its memory, so it learns
//! of the runtime's death by a signal, and the kernel then kills all that is in its namespace.

use std::ffi::{c_int, c_void};
use std::io::{self, PipeReader, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::retry_on_intr;
use rustix::process::{self, PidfdFlags, Signal};
use tollgate_sync::lock;

use super::exec::Exec;
use super::latch::Latch;
use super::{Launch, STACK_BYTES, in_helper, sys, wait_for};
use crate::child::{Child, Pending};
use crate::command::Command;
use crate::shared::{State, supervisor_killed};

const NAMESPACES: c_int =
    libc::CLONE_NEWPID | libc::CLONE_NEWNS | libc::CLONE_NEWIPC | libc::CLONE_NEWUTS;

/// Furnishes the namespaces of an [`Init`].
///
/// # Safety
/// Each method runs in a process that shares the runtime's memory and descriptors, so it must not
/// allocate, take a lock or panic.
pub unsafe trait Setup: Send + Sync + 'static {
    /// Enters the namespaces that exist already, before the new ones are made.
    fn enter(&self) -> io::Result<()>;

    /// Runs once, in the new process, mount, IPC and UTS namespaces. It must leave the process a
    /// capability that no program gets, or a program could trace it.
    fn prepare(&self) -> io::Result<()>;

    /// Whether the last program has left nothing that the next could find.
    fn is_clean(&self) -> bool;
}

/// Namespaces in which one program at a time runs. They end when the last clone is dropped.
#[derive(Clone)]
pub struct Init(Arc<Handle>);

struct Handle {
    shared: Arc<Shared>,
    /// Ends when the process is gone.
    left: PipeReader,
}

/// What the process, its thread and the runtime share.
struct Shared {
    setup: Arc<dyn Setup>,
    runtime: OwnedFd,
    /// Rung when `next` is set, or with nothing there, to end the process.
    bell: OwnedFd,
    next: AtomicPtr<Run>,
    /// Owns what `next` points to, for as long as the process may use it.
    slot: Mutex<Slot>,
    is_clean: AtomicBool,
    number: AtomicU32,
    errno: AtomicI32,
    ready: Latch,
    left: Latch,
}

enum Slot {
    Idle,
    Busy(Arc<Run>),
    Ended,
}

/// One program's run.
struct Run {
    command: Command,
    exec: Exec,
    state: Arc<State>,
    errno: AtomicI32,
    lifeline: PipeReader,
    /// The program's descriptors, and last the pipe that announces its start.
    starting: Vec<Latch>,
    exited: Latch,
    /// Closed once nothing is left of the program.
    done: Latch,
}

// SAFETY: the pointers in `exec` lead to strings that it owns, and nothing changes them.
unsafe impl Send for Run {}
// SAFETY: only one process at a time calls the hooks in `command`, and the rest is only read.
unsafe impl Sync for Run {}

/// Waits for a run's end, at the latest when it is dropped.
struct Ending(Option<Running>);

struct Running {
    init: Init,
    done: PipeReader,
    run: Arc<Run>,
    kept: Vec<Box<dyn Send>>,
}

impl Init {
    /// Makes the namespaces, and returns once `setup` has prepared them.
    pub fn start(setup: Arc<dyn Setup>) -> io::Result<Self> {
        let (mut ready, their_ready) = io::pipe()?;
        let (left, their_left) = io::pipe()?;
        let shared = Arc::new(Shared {
            setup,
            runtime: process::pidfd_open(process::getpid(), PidfdFlags::empty())?,
            bell: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::SEMAPHORE)?,
            next: AtomicPtr::default(),
            slot: Mutex::new(Slot::Idle),
            is_clean: AtomicBool::new(false),
            number: AtomicU32::new(0),
            errno: AtomicI32::new(0),
            ready: Latch::new(their_ready),
            left: Latch::new(their_left),
        });
        let theirs = Arc::clone(&shared);
        thread::Builder::new()
            .name("supervisor".into())
            .spawn(move || theirs.lend_thread())?;
        let init = Self(Arc::new(Handle { shared, left }));
        ready.read_to_end(&mut Vec::new())?;
        match init.0.shared.errno.load(SeqCst) {
            0 if init.is_reusable() => Ok(init),
            0 => Err(supervisor_killed()),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }

    /// Whether it is idle, and as it was at the start.
    pub fn is_reusable(&self) -> bool {
        let shared = &self.0.shared;
        matches!(*lock(&shared.slot), Slot::Idle) && shared.is_clean.load(SeqCst)
    }

    /// Starts `command` in the namespaces, and returns once its program runs.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let shared = &self.0.shared;
        let kept = std::mem::take(&mut command.kept);
        let (mut pending, descriptors) = Pending::new(&mut command)?;
        let mut starting = std::mem::take(&mut command.inherit);
        let exec = Exec::new(&command, &descriptors, &starting)?;
        let (done, their_done) = io::pipe()?;
        starting.extend(descriptors.stdio);
        starting.push(descriptors.started.into());
        let run = Arc::new(Run {
            command,
            exec,
            state: pending.state(),
            errno: AtomicI32::new(0),
            lifeline: descriptors.lifeline,
            starting: starting.into_iter().map(Latch::new).collect(),
            exited: Latch::new(descriptors.exited),
            done: Latch::new(their_done),
        });
        run.state.note_supervisor(shared.number.load(SeqCst));
        match &mut *lock(&shared.slot) {
            slot @ Slot::Idle => *slot = Slot::Busy(Arc::clone(&run)),
            Slot::Busy(_) => return Err(io::ErrorKind::ResourceBusy.into()),
            Slot::Ended => return Err(supervisor_killed()),
        }
        shared.next.store(Arc::as_ptr(&run).cast_mut(), SeqCst);
        shared.ring();
        let mut ending = Ending(Some(Running {
            init: self.clone(),
            done,
            run,
            kept,
        }));
        pending.finish_with(Box::new(move || ending.wait()));
        pending.wait_for_start()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let is_busy = matches!(*lock(&self.shared.slot), Slot::Busy(_));
        self.shared.ring();
        // Once it is reaped, it is no zombie for a container's first process to collect.
        if !is_busy {
            _ = self.left.read_to_end(&mut Vec::new());
        }
    }
}

impl Ending {
    fn wait(&mut self) -> io::Result<()> {
        let Some(Running {
            init,
            mut done,
            run,
            kept,
        }) = self.0.take()
        else {
            return Ok(());
        };
        done.read_to_end(&mut Vec::new())?;
        if let slot @ Slot::Busy(_) = &mut *lock(&init.0.shared.slot) {
            *slot = Slot::Idle;
        }
        drop(kept);
        match run.errno.load(SeqCst) {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let Some(parts) = self.0.take() else { return };
        // The program may have a grace, and dropping a child does not wait. If no thread can be
        // started, what it held is dropped early, but the slot still owns the run.
        _ = thread::Builder::new().spawn(move || Self(Some(parts)).wait());
    }
}

impl Shared {
    fn ring(&self) {
        // This fails only if the count is about to overflow.
        _ = rustix::io::write(&self.bell, &1_u64.to_ne_bytes());
    }

    /// Starts the process as this thread's child, lends it a stack and `errno`, and waits for it.
    fn lend_thread(&self) {
        sys::block_all_signals();
        // The program's first stack lies within this one.
        let stack = std::cell::RefCell::new([MaybeUninit::uninit(); 3 * STACK_BYTES]);
        let flags = NAMESPACES | libc::CLONE_FILES | libc::CLONE_PARENT;
        let start = || {
            self.setup.enter()?;
            // SAFETY: this thread makes no call that sets `errno` until the process is gone.
            unsafe { sys::clone_vm(init_main, self, &mut *stack.borrow_mut(), flags) }
        };
        // SAFETY: `start` only makes system calls.
        let ended = unsafe { in_helper(start) }.and_then(|init| {
            self.number.store(init.as_raw_pid().cast_unsigned(), SeqCst);
            // The process waits for this, so that its number is known once it is ready.
            self.ring();
            wait_for(init)
        });
        if let Err(error) = ended {
            self.fail(&error);
        }
        if let Slot::Busy(run) = std::mem::replace(&mut *lock(&self.slot), Slot::Ended) {
            run.close();
        }
        self.ready.close();
        self.left.close();
    }

    fn serve(&self) -> io::Result<()> {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        let mut runtime = [PollFd::new(&self.runtime, PollFlags::IN)];
        if poll(&mut runtime, Some(&Timespec::default()))? > 0 {
            return Ok(());
        }
        process::setsid()?;
        self.setup.prepare()?;
        self.wait_for_bell()?;
        self.is_clean.store(true, SeqCst);
        self.ready.close();
        loop {
            self.wait_for_bell()?;
            // SAFETY: the slot owns the run until `done` is closed.
            let Some(run) = (unsafe { self.next.swap(std::ptr::null_mut(), SeqCst).as_ref() })
            else {
                return Ok(());
            };
            run.supervise();
            self.is_clean.store(self.setup.is_clean(), SeqCst);
            run.close();
        }
    }

    fn wait_for_bell(&self) -> io::Result<()> {
        retry_on_intr(|| rustix::io::read(&self.bell, &mut [0; 8]))?;
        Ok(())
    }

    fn fail(&self, error: &io::Error) {
        let errno = error.raw_os_error().unwrap_or(libc::EINVAL);
        self.errno.store(errno, SeqCst);
    }
}

impl Run {
    fn supervise(&self) {
        let launch = Launch {
            command: &self.command,
            exec: &self.exec,
            state: &self.state,
            errno: &self.errno,
        };
        let watched = launch.start_program().and_then(|program| {
            self.starting.iter().for_each(Latch::close);
            let mut tree = launch.tree(program, &self.exited);
            let watched = tree.watch(self.lifeline.as_fd());
            tree.kill_namespace();
            watched
        });
        if let Err(error) = watched {
            launch.fail(&error);
        }
    }

    fn close(&self) {
        self.starting.iter().for_each(Latch::close);
        self.exited.close();
        self.done.close();
    }
}

extern "C" fn init_main(shared: *mut c_void) -> c_int {
    // SAFETY: `lend_thread` passed a `Shared` that outlasts this process.
    let shared = unsafe { &*shared.cast::<Shared>() };
    if let Err(error) = shared.serve() {
        shared.fail(&error);
    }
    0
}
