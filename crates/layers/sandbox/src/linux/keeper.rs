//! Starts a command under a keeper: a small process that outlives it, to end whatever it leaves.
//!
//! The keeper adopts every orphan below it, so `setsid` and double forks hide nothing, and it only
//! ever signals its own children and their groups. It also acts when the runtime is killed.
//!
//! Keeper and command share the runtime's memory, as in `posix_spawn`, which spares two copies of
//! the page tables. So the code that they run must not allocate, take a lock or panic.
#![allow(
    unsafe_code,
    reason = "the standard library cannot start a process in this way"
)]

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::{Errno, FdFlags};
use rustix::process::{self, Pid, Resource, Signal, WaitId, WaitIdOptions, WaitOptions};

use super::restraints::Restraints;
use crate::run::{Pipes, Spawn};

const STACK_BYTES: usize = 64 << 10;
/// Looks at a child that has ended and leaves it unreaped, so that its number stays its own.
const PEEK: WaitIdOptions = WaitIdOptions::EXITED
    .union(WaitIdOptions::NOHANG)
    .union(WaitIdOptions::NOWAIT);

/// What is done to a process between its creation and its program.
#[derive(Default)]
pub(crate) struct Setup {
    /// The only descriptors that it inherits beyond the standard three.
    pub(super) inherit: Vec<OwnedFd>,
    pub(super) restraints: Option<Restraints>,
}

/// All that the two processes need, made beforehand.
struct Shared<'a> {
    program: CString,
    argv: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    folder: CString,
    pipes: &'a Pipes,
    setup: &'a Setup,
    /// Why the command could not start, or 0.
    errno: AtomicI32,
}

/// Runs the process and returns its status as a shell reports it. It needs a thread of its own,
/// whose signals it blocks and whose `errno` it lends to the keeper.
pub(crate) fn keep(spawn: &Spawn, pipes: &Pipes) -> io::Result<i32> {
    let text = |parts: &[&OsStr]| CString::new(parts.join(OsStr::new("=")).into_encoded_bytes());
    let argv = spawn
        .argv
        .iter()
        .map(|word| text(&[word]))
        .collect::<Result<Vec<_>, _>>()?;
    let variables = spawn
        .environment
        .iter()
        .map(|(name, value)| text(&[name, value]))
        .collect::<Result<Vec<_>, _>>()?;
    let pointers = |list: &[CString]| {
        list.iter()
            .map(|item| item.as_ptr())
            .chain([std::ptr::null()])
            .collect()
    };
    let shared = Shared {
        program: text(&[spawn.program.as_os_str()])?,
        argv: pointers(&argv),
        environment: pointers(&variables),
        folder: text(&[spawn.folder.as_os_str()])?,
        pipes,
        setup: &spawn.setup,
        errno: AtomicI32::new(0),
    };
    block_signals(libc::sigfillset);
    let mut stack = [MaybeUninit::uninit(); 2 * STACK_BYTES];
    // SAFETY: the loop below ends only once the keeper is gone.
    let keeper = unsafe { start(keeper_main, &shared, &mut stack, 0) }?;
    let status = loop {
        match process::waitpid(Some(keeper), WaitOptions::UNTRACED) {
            Ok(Some((_, status))) if status.stopped() => {
                _ = process::kill_process(keeper, Signal::CONT)
            }
            Ok(Some((_, status))) => break status,
            Ok(None) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    match shared.errno.load(Ordering::SeqCst) {
        0 => status
            .exit_status()
            .ok_or_else(|| io::Error::other("its keeper was killed; parts of it may still run")),
        errno => Err(io::Error::from_raw_os_error(errno)),
    }
}

/// Starts a process in our memory.
///
/// # Safety
/// `shared` and `stack` must last, and this thread must leave `errno` alone, until it has ended or
/// run a program.
unsafe fn start(
    main: extern "C" fn(*mut c_void) -> c_int,
    shared: &Shared<'_>,
    stack: &mut [MaybeUninit<u8>],
    flags: c_int,
) -> io::Result<Pid> {
    let top = stack
        .as_mut_ptr_range()
        .end
        .map_addr(|address| address & !15);
    let shared = std::ptr::from_ref(shared).cast_mut();
    // SAFETY: `top` is the aligned end of memory that nothing else uses; the rest is the caller's
    // promise.
    let pid = unsafe {
        libc::clone(
            main,
            top.cast(),
            libc::CLONE_VM | libc::SIGCHLD | flags,
            shared.cast(),
        )
    };
    Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)
}

extern "C" fn keeper_main(shared: *mut c_void) -> c_int {
    // SAFETY: `start` passed a `Shared` that outlasts this process.
    let shared = unsafe { &*shared.cast::<Shared<'_>>() };
    shared
        .supervise()
        .unwrap_or_else(|error| shared.fail(&error))
}

extern "C" fn command_main(shared: *mut c_void) -> c_int {
    // SAFETY: as above.
    let shared = unsafe { &*shared.cast::<Shared<'_>>() };
    let Err(error) = shared.execute();
    shared.fail(&error)
}

impl Shared<'_> {
    fn fail(&self, error: &io::Error) -> c_int {
        self.errno.store(
            error.raw_os_error().unwrap_or(libc::EINVAL),
            Ordering::SeqCst,
        );
        127
    }

    fn supervise(&self) -> io::Result<c_int> {
        process::setsid()?;
        process::set_child_subreaper(Some(process::getpid()))?;
        let mut stack = [MaybeUninit::uninit(); STACK_BYTES];
        // SAFETY: with CLONE_VFORK, the call returns only once the command has ended or run its
        // program.
        let command = unsafe { start(command_main, self, &mut stack, libc::CLONE_VFORK) }?;
        // Our copies of the runtime's descriptors would hold its pipes and locks open, the lifeline
        // among them.
        let lifeline = self.pipes.lifeline.as_raw_fd();
        // SAFETY: this process has its own table of descriptors, and uses none of the old ones
        // again.
        let lifeline = unsafe {
            libc::dup2(lifeline, 0);
            close_from(1, 0);
            BorrowedFd::borrow_raw(0)
        };
        let waited = await_end(command, lifeline);
        end(command);
        let status = process::waitpid(Some(command), WaitOptions::empty());
        end_orphans();
        waited?;
        let status = status?.map(|(_, status)| status);
        Ok(status
            .and_then(|status| {
                status
                    .exit_status()
                    .or_else(|| Some(128 + status.terminating_signal()?))
            })
            .unwrap_or(1))
    }

    fn execute(&self) -> io::Result<Infallible> {
        // A session of its own has no terminal.
        process::setsid()?;
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        process::setrlimit(
            Resource::Core,
            process::Rlimit {
                current: Some(0),
                maximum: Some(0),
            },
        )?;
        process::chdir(self.folder.as_c_str())?;
        rustix::stdio::dup2_stdin(rustix::fs::open(
            c"/dev/null",
            OFlags::CLOEXEC,
            Mode::empty(),
        )?)?;
        rustix::stdio::dup2_stdout(&self.pipes.stdout)?;
        rustix::stdio::dup2_stderr(&self.pipes.stderr)?;
        // SAFETY: nothing is closed until the program starts.
        unsafe { close_from(3, libc::CLOSE_RANGE_CLOEXEC) };
        self.setup
            .inherit
            .iter()
            .try_for_each(|file| rustix::io::fcntl_setfd(file, FdFlags::empty()))?;
        self.setup
            .restraints
            .iter()
            .try_for_each(Restraints::apply)?;
        // Rust ignores SIGPIPE, and no handler of the runtime may run here once signals are let in.
        for signal in 1..libc::SIGSYS {
            // SAFETY: the default action is valid for any signal that can be changed at all.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        block_signals(libc::sigemptyset);
        // SAFETY: both lists end in a null pointer, and what they point to is alive in `keep`.
        unsafe {
            libc::execve(
                self.program.as_ptr(),
                self.argv.as_ptr(),
                self.environment.as_ptr(),
            )
        };
        Err(io::Error::last_os_error())
    }
}

/// Returns when the command has ended or the lifeline is cut. Orphans that end meanwhile are
/// reaped.
fn await_end(command: Pid, lifeline: BorrowedFd<'_>) -> io::Result<()> {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is initialised before it is read, and a new descriptor has no other owner.
    let endings = unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        match libc::signalfd(-1, set.as_ptr(), 0) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => OwnedFd::from_raw_fd(descriptor),
        }
    };
    loop {
        let mut waiting = [
            PollFd::new(&lifeline, PollFlags::IN),
            PollFd::new(&endings, PollFlags::IN),
        ];
        rustix::io::retry_on_intr(|| poll(&mut waiting, None))?;
        let [cut, _] = waiting;
        if !cut.revents().is_empty() {
            return Ok(());
        }
        rustix::io::read(&endings, &mut [0; size_of::<libc::signalfd_siginfo>()])?;
        while let Some(child) = ended_child() {
            if child == command {
                return Ok(());
            }
            process::waitpid(Some(child), WaitOptions::empty())?;
        }
    }
}

fn ended_child() -> Option<Pid> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: zeroes are a valid `siginfo_t`, and leave the number at 0 when no child has ended.
    Pid::from_raw(unsafe {
        libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), PEEK.bits().cast_signed());
        info.assume_init().si_pid()
    })
}

/// Kills an unreaped child and its group, and says whether it could. The group lies in a session
/// that the command made, so it holds nobody else's process.
fn end(child: Pid) -> bool {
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

/// Kills our children, and theirs as they become ours, until none is left that can be killed.
fn end_orphans() {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) if end_children() == Ok(true) => _ = process::wait(WaitOptions::empty()),
            Ok(None) | Err(_) => return,
        }
    }
}

/// Many kernels keep no list of a process's children, but `waitid` says whether a number is one.
fn end_children() -> rustix::io::Result<bool> {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(
        rustix::fs::open(c"/proc", OFlags::DIRECTORY, Mode::empty())?,
        &mut buffer,
    );
    let mut any = false;
    while let Some(entry) = entries.next() {
        let number = entry?
            .file_name()
            .to_str()
            .ok()
            .and_then(|name| name.parse().ok());
        let child = number
            .and_then(Pid::from_raw)
            .filter(|&pid| process::waitid(WaitId::Pid(pid), PEEK).is_ok());
        any |= child.is_some_and(end);
    }
    Ok(any)
}

/// Sets this thread's signal mask to the set that `fill` makes.
fn block_signals(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `fill` initialises the set.
    unsafe {
        fill(set.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, set.as_ptr(), std::ptr::null_mut());
    }
}

/// Closes every descriptor from `first` up, or with `CLOSE_RANGE_CLOEXEC` marks it to be closed.
///
/// # Safety
/// Nothing may use a descriptor after it is closed.
unsafe fn close_from(first: RawFd, flags: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, flags) == 0 {
            return;
        }
        // Before Linux 5.11.
        let limit = process::getrlimit(Resource::Nofile)
            .current
            .and_then(|limit| limit.try_into().ok());
        for descriptor in first..limit.unwrap_or(RawFd::MAX).min(1 << 20) {
            match flags {
                0 => libc::close(descriptor),
                _ => libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC),
            };
        }
    }
}
