//! A short-lived process that does what a thread may not, such as entering a user namespace.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;

use rustix::process::{self, WaitOptions};

use super::{STACK_BYTES, sys};

/// Runs `work` in a process that shares our memory and descriptors, and waits for it.
///
/// # Safety
/// `work` must not allocate, take a lock or panic.
pub unsafe fn in_helper<T>(work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let result = Cell::new(None);
    let run: &dyn Fn() = &|| result.set(Some(work()));
    let mut stack = [MaybeUninit::uninit(); STACK_BYTES];
    let flags = libc::CLONE_VFORK | libc::CLONE_FILES;
    // SAFETY: with CLONE_VFORK, the call returns only once the helper has ended.
    let start = || unsafe { sys::clone_vm(helper_main, &run, &mut stack, flags) };
    let helper = sys::without_signals(start)?;
    _ = rustix::io::retry_on_intr(|| process::waitpid(Some(helper), WaitOptions::empty()));
    let killed = || Err(io::Error::other("a helper process was killed"));
    result.into_inner().unwrap_or_else(killed)
}

extern "C" fn helper_main(run: *mut c_void) -> c_int {
    // SAFETY: `in_helper` passed this, and waits for us.
    let run = unsafe { *run.cast::<&dyn Fn()>() };
    run();
    0
}
