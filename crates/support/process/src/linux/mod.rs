//! Linux: the supervisor is a subreaper. It adopts every orphan below it, so `setsid` and double
//! forks hide nothing, and it only ever signals its own children and their groups.
//!
//! The supervisor and the new process share the runtime's memory, as in `posix_spawn`, which spares
//! two copies of the page tables. So the code that they run must not allocate, take a lock or
//! panic.
#![allow(
    unsafe_code,
    reason = "the standard library cannot start a process in this way"
)]

mod exec;
mod helper;
mod init;
mod latch;
mod sys;
mod tree;

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use self::exec::Exec;
pub use self::helper::in_helper;
pub use self::init::{Init, Setup};
use self::latch::Latch;
use self::tree::Tree;
use crate::command::Command;
use crate::shared::{Descriptors, State, supervisor_killed};

const STACK_BYTES: usize = 64 << 10;

/// Runs the program, and returns once nothing is left of it. It needs a thread of its own, whose
/// signals it blocks and whose `errno` it lends to the supervisor.
pub(crate) fn supervise(
    mut command: Command,
    descriptors: Descriptors,
    state: &State,
) -> io::Result<()> {
    let inherited = std::mem::take(&mut command.inherit);
    let exec = Exec::new(&command, &descriptors, &inherited)?;
    let errno = AtomicI32::new(0);
    let launch = Supervision {
        launch: Launch {
            command: &command,
            exec: &exec,
            state,
            errno: &errno,
        },
        lifeline: descriptors.lifeline.as_raw_fd(),
        exited: descriptors.exited.as_raw_fd(),
    };
    sys::block_all_signals();
    // The program's first stack lies within the supervisor's.
    let mut stack = [MaybeUninit::uninit(); 2 * STACK_BYTES];
    // SAFETY: `wait_for` returns only once the supervisor is gone. Until then this thread makes no
    // call that sets `errno`.
    let supervisor = unsafe { sys::clone_vm(supervisor_main, &launch, &mut stack, 0) }?;
    state.note_supervisor(supervisor.as_raw_pid().cast_unsigned());
    // The supervisor has its own copies. Ours would keep the pipes from closing.
    drop((descriptors, inherited));
    let status = wait_for(supervisor)?;
    match errno.load(Ordering::SeqCst) {
        0 if status.exited() => Ok(()),
        0 => Err(supervisor_killed()),
        errno => Err(io::Error::from_raw_os_error(errno)),
    }
}

/// Waits until the supervisor has ended, and continues it whenever something stops it.
fn wait_for(supervisor: Pid) -> io::Result<process::WaitStatus> {
    loop {
        match process::waitpid(Some(supervisor), WaitOptions::UNTRACED) {
            Ok(Some((_, status))) if status.stopped() => {
                _ = process::kill_process(supervisor, Signal::CONT);
            }
            Ok(Some((_, status))) => return Ok(status),
            Ok(None) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// All that it takes to start a program, made beforehand.
struct Launch<'a> {
    command: &'a Command,
    exec: &'a Exec,
    state: &'a State,
    /// Why the program could not be started or watched, or 0.
    errno: &'a AtomicI32,
}

/// What a supervisor of one program needs.
struct Supervision<'a> {
    launch: Launch<'a>,
    lifeline: RawFd,
    exited: RawFd,
}

extern "C" fn supervisor_main(supervision: *mut c_void) -> c_int {
    // SAFETY: `clone_vm` passed a `Supervision` that outlasts this process.
    let supervision = unsafe { &*supervision.cast::<Supervision<'_>>() };
    match supervision.run() {
        Ok(()) => 0,
        Err(error) => supervision.launch.fail(&error),
    }
}

extern "C" fn program_main(launch: *mut c_void) -> c_int {
    // SAFETY: `clone_vm` passed a `Launch` that lasts until the program runs.
    let launch = unsafe { &*launch.cast::<Launch<'_>>() };
    let Err(error) = launch.exec.run(launch.command);
    launch.fail(&error)
}

impl Supervision<'_> {
    fn run(&self) -> io::Result<()> {
        process::setsid()?;
        process::set_child_subreaper(Some(process::getpid()))?;
        let program = self.launch.start_program()?;
        // Our copies of the runtime's descriptors would hold its pipes and locks open, the lifeline
        // among them. Closing them also announces the start.
        // SAFETY: this process has its own table of descriptors, and uses no old number again.
        let [lifeline, exited] = unsafe { sys::keep_only([self.lifeline, self.exited]) };

        let exited = Latch::new(exited);
        let mut tree = self.launch.tree(program, &exited);
        let watched = tree.watch(lifeline.as_fd());
        tree.kill();
        watched
    }
}

impl<'a> Launch<'a> {
    fn start_program(&self) -> io::Result<Pid> {
        let mut stack = [MaybeUninit::uninit(); STACK_BYTES];
        // SAFETY: with CLONE_VFORK, the call returns only once the new process has ended or run its
        // program.
        let program = unsafe { sys::clone_vm(program_main, self, &mut stack, libc::CLONE_VFORK) }?;
        if self.errno.load(Ordering::SeqCst) == 0 {
            self.state.note_start();
        }
        Ok(program)
    }

    fn tree(&self, program: Pid, exited: &'a Latch) -> Tree<'a> {
        Tree::new(program, self.command.grace, self.state, exited)
    }

    /// Notes the error for the runtime, and gives the status to exit with.
    fn fail(&self, error: &io::Error) -> c_int {
        let errno = error.raw_os_error().unwrap_or(libc::EINVAL);
        self.errno.store(errno, Ordering::SeqCst);
        127
    }
}
