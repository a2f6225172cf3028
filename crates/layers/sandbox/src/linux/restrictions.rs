//! What a process gives up just before it runs its program.
#![allow(
    unsafe_code,
    reason = "the safe wrappers of these calls allocate, which a new process must not"
)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use tollgate_process::Command;

use super::bpf::{Instruction, Program};

pub(super) struct Restrictions {
    pub(super) ruleset: OwnedFd,
    pub(super) filter: Program,
    pub(super) is_privileged: bool,
}

impl Restrictions {
    /// Has the command's process take them on, before its program starts.
    pub(super) fn impose_on(self, command: &mut Command) {
        // SAFETY: `apply` makes system calls, and does nothing else.
        unsafe { command.before_exec(move || self.apply()) };
    }

    /// Binds the calling process, for good.
    fn apply(&self) -> io::Result<()> {
        drop_privileges(self.is_privileged)?;
        enter_landlock(&self.ruleset)?;
        install_filter(&self.filter, 0).map(drop)
    }
}

/// Root keeps only the privilege to work in another user's folder, and only if `is_privileged`.
pub(super) fn drop_privileges(is_privileged: bool) -> io::Result<()> {
    keep_only(match is_privileged {
        true => CapabilitySet::DAC_OVERRIDE,
        false => CapabilitySet::empty(),
    })
}

/// Gives up the calling thread's other privileges, for good.
pub(super) fn keep_only(privileges: CapabilitySet) -> io::Result<()> {
    // This also keeps root from getting its privileges back by running a program.
    set_no_new_privs(true)?;
    let mut held = capabilities(None)?;
    held.permitted &= privileges;
    held.effective = held.permitted;
    held.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, held)?)
}

pub(super) fn enter_landlock(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call reads no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Returns what the call does, which with some `flags` is a new descriptor.
pub(super) fn install_filter(filter: &[Instruction], flags: libc::c_ulong) -> io::Result<i32> {
    let program = libc::sock_fprog {
        len: filter
            .len()
            .try_into()
            .or(Err(io::ErrorKind::InvalidInput))?,
        filter: filter.as_ptr().cast_mut().cast(),
    };
    let mode = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: the kernel only reads the program, whose layout is `sock_filter`'s.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) };
    match i32::try_from(result) {
        Ok(result @ 0..) => Ok(result),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The version of Landlock that the kernel offers.
pub(super) fn landlock_version() -> io::Result<i32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory and makes no descriptor.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0_usize,
            0_usize,
            ASK_VERSION,
        )
    };
    i32::try_from(version)
        .ok()
        .filter(|version| *version > 0)
        .ok_or_else(io::Error::last_os_error)
}
