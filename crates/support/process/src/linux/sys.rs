//! The system calls that rustix does not wrap. None of these functions allocates.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use rustix::process::{self, Pid, Resource, WaitIdOptions};

/// Looks at a child that has ended and leaves it unreaped, so that its number stays its own.
pub(super) const PEEK: WaitIdOptions = WaitIdOptions::EXITED
    .union(WaitIdOptions::NOHANG)
    .union(WaitIdOptions::NOWAIT);

/// Bounds the work where descriptors are closed one by one.
const MAX_DESCRIPTORS: RawFd = 1 << 20;

/// Starts a process in our memory, which runs `main` with a pointer to `argument`.
///
/// # Safety
/// `argument` and `stack` must last, and this thread must leave `errno` alone, until the process
/// has ended or run a program.
pub(super) unsafe fn clone_vm<T>(
    main: extern "C" fn(*mut c_void) -> c_int,
    argument: &T,
    stack: &mut [MaybeUninit<u8>],
    flags: c_int,
) -> io::Result<Pid> {
    let end = stack.as_mut_ptr_range().end;
    let top = end.map_addr(|address| address & !15);
    let argument = std::ptr::from_ref(argument).cast_mut();
    let flags = flags | libc::CLONE_VM | libc::SIGCHLD;
    // SAFETY: `top` is the aligned end of memory that nothing else uses; the rest is the caller's
    // promise.
    let pid = unsafe { libc::clone(main, top.cast(), flags, argument.cast()) };
    Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)
}

/// A child that has ended. It is left unreaped.
pub(super) fn ended_child() -> Option<Pid> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: zeroes are a valid `siginfo_t`, and leave the number at 0 when no child has ended.
    Pid::from_raw(unsafe {
        libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), PEEK.bits().cast_signed());
        info.assume_init().si_pid()
    })
}

/// Kills every other process of our PID namespace, if we are its first.
pub(super) fn kill_namespace() {
    if process::getpid().is_init() {
        // SAFETY: the call touches no memory.
        unsafe { libc::kill(-1, libc::SIGKILL) };
    }
}

/// A descriptor that can be read while a SIGCHLD is pending. That signal must be blocked.
pub(super) fn child_signals() -> io::Result<OwnedFd> {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is initialised before it is read, and a new descriptor has no other owner.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        match libc::signalfd(-1, set.as_ptr(), 0) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

/// Blocks every signal in this thread, and so in the processes that it starts.
pub(super) fn block_all_signals() {
    set_signal_mask(libc::sigfillset);
}

/// Calls `work` with every signal blocked in this thread.
pub(super) fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let mut before = MaybeUninit::uninit();
    // SAFETY: this call only fills in `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, std::ptr::null(), before.as_mut_ptr()) };
    block_all_signals();
    let result = work();
    // SAFETY: it has been filled in.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// Gives each signal its default action, and then unblocks them all. Rust ignores SIGPIPE, and no
/// handler of the runtime may run in a new process.
pub(super) fn reset_signals() {
    for signal in 1..libc::SIGSYS {
        // SAFETY: the default action is valid for any signal that can be changed at all.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    set_signal_mask(libc::sigemptyset);
}

/// Moves two descriptors to the numbers 0 and 1, and closes all others.
///
/// # Safety
/// Both must be open and above 1, and nothing may use any old descriptor afterwards.
pub(super) unsafe fn keep_only([first, second]: [RawFd; 2]) -> [OwnedFd; 2] {
    // SAFETY: the caller's promise.
    unsafe {
        libc::dup2(first, 0);
        libc::dup2(second, 1);
        close_range(2, 0);
        [OwnedFd::from_raw_fd(0), OwnedFd::from_raw_fd(1)]
    }
}

/// Marks every descriptor from `first` up to be closed when a program starts.
pub(super) fn close_on_exec_from(first: RawFd) {
    // SAFETY: with this flag nothing is closed yet.
    unsafe { close_range(first, libc::CLOSE_RANGE_CLOEXEC) };
}

fn set_signal_mask(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) {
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
unsafe fn close_range(first: RawFd, flags: u32) {
    // SAFETY: the caller's promise.
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, flags) } == 0 {
        return;
    }
    // Before Linux 5.11.
    let limit = process::getrlimit(Resource::Nofile).current;
    let limit = limit.and_then(|limit| limit.try_into().ok());
    for descriptor in first..limit.unwrap_or(RawFd::MAX).min(MAX_DESCRIPTORS) {
        // SAFETY: the caller's promise.
        unsafe {
            match flags {
                0 => libc::close(descriptor),
                _ => libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC),
            }
        };
    }
}
