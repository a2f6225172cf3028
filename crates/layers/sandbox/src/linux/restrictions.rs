//! What a process gives up under the Landlock backend, just before it runs its program.
#![allow(
    unsafe_code,
    reason = "the safe wrappers of these calls allocate, which a new process must not"
)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use tollgate_process::Command;

use super::bpf::Program;

pub(super) struct Restrictions {
    pub(super) ruleset: OwnedFd,
    pub(super) filter: Program,
    /// The only privileges that root keeps.
    pub(super) privileges: CapabilitySet,
}

impl Restrictions {
    /// Has the command's process take them on, before its program starts.
    pub(super) fn impose_on(self, command: &mut Command) {
        // SAFETY: `apply` makes system calls, and does nothing else.
        unsafe { command.before_exec(move || self.apply()) };
    }

    /// Binds the calling process, for good.
    fn apply(&self) -> io::Result<()> {
        // This also keeps root from getting its privileges back by running a program.
        set_no_new_privs(true)?;
        let mut held = capabilities(None)?;
        held.permitted &= self.privileges;
        held.effective = held.permitted;
        held.inheritable = CapabilitySet::empty();
        set_capabilities(None, held)?;
        let len = self
            .filter
            .len()
            .try_into()
            .map_err(|_| io::ErrorKind::InvalidInput)?;
        let program = libc::sock_fprog {
            len,
            filter: self.filter.as_ptr().cast_mut().cast(),
        };
        // SAFETY: the ruleset is open, and the kernel only reads the program, whose layout is
        // `sock_filter`'s.
        let done = unsafe {
            libc::syscall(
                libc::SYS_landlock_restrict_self,
                self.ruleset.as_raw_fd(),
                0,
            ) == 0
                && libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    0,
                    &raw const program,
                ) == 0
        };
        if done {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        }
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
