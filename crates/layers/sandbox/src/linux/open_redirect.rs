//! Under Landlock, answers a reader's `open` of a secret file with its masked copy.
//!
//! Nothing here guards the secret. Landlock keeps the real file closed, so a call that is missed is
//! refused.
#![allow(
    unsafe_code,
    reason = "neither the standard library nor rustix wraps seccomp's notifications"
)]

use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use libc::{c_long, seccomp_notif as Notification};
use rustix::event::{PollFd, PollFlags, poll};
use tollgate_kernel::Error;

use super::bpf::{ALLOW, Filter, NOTIFY, Program, is};
use super::memfd::memory_file;
use super::seccomp;
use crate::secrecy::Substitute;

const PAGE_BYTES: usize = 4096;

/// The calls that open a file, and which of their arguments holds the flags. The path comes before
/// those.
const OPENS: &[(c_long, u32)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

/// The content to give in place of each file, by device and inode.
type Contents<'a> = HashMap<(u64, u64), &'a [u8]>;

/// Calls `run`, and gives the substitutes to the processes that it starts.
pub(super) fn while_running<T: Send>(
    substitutes: &[Substitute],
    run: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    if substitutes.is_empty() {
        return run();
    }
    let contents: Contents<'_> = substitutes
        .iter()
        .filter_map(|file| Some((identity(&file.path)?, &*file.content)))
        .collect();
    let filter = filter();
    let (ended, running) = io::pipe().map_err(Error::new)?;
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        // A filter stays with its thread for good, so it gets a thread that ends with the command.
        let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
            let _running = running;
            _ = sender.send(install(&filter));
            run()
        });
        let worker = worker.map_err(Error::new)?;
        // A container's runtime may have the only listener that the kernel allows. The files then
        // stay closed.
        if let Ok(Ok(listener)) = receiver.recv() {
            _ = serve(&listener, &ended, &contents);
        }
        worker
            .join()
            .unwrap_or_else(|_| Err(Error::new("the thread that ran the command failed")))
    })
}

/// Reports each call that opens a file for reading.
fn filter() -> Program {
    let mut filter = Filter::default();
    for &(call, flags) in OPENS {
        let reads_file =
            is(flags, libc::O_RDONLY).under(libc::O_ACCMODE | libc::O_DIRECTORY | libc::O_PATH);
        filter.depending(call, &[(&[reads_file], NOTIFY)], ALLOW);
    }
    seccomp::assemble(filter)
}

/// Applies the filter to this thread, and returns the descriptor on which its calls arrive.
fn install(filter: &Program) -> io::Result<OwnedFd> {
    rustix::thread::set_no_new_privs(true)?;
    let len = filter
        .len()
        .try_into()
        .map_err(|_| io::ErrorKind::InvalidInput)?;
    let program = libc::sock_fprog {
        len,
        filter: filter.as_ptr().cast_mut().cast(),
    };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the kernel only reads the program, whose layout is `sock_filter`'s.
    let listener = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &raw const program,
        )
    };
    match i32::try_from(listener) {
        // SAFETY: a new descriptor has no other owner.
        Ok(listener @ 0..) => Ok(unsafe { OwnedFd::from_raw_fd(listener) }),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Answers calls until the command has ended.
fn serve(listener: &OwnedFd, ended: &io::PipeReader, contents: &Contents<'_>) -> io::Result<()> {
    loop {
        let mut waiting = [
            PollFd::new(listener, PollFlags::IN),
            PollFd::new(ended, PollFlags::IN),
        ];
        rustix::io::retry_on_intr(|| poll(&mut waiting, None))?;
        let [calls, _] = waiting;
        if !calls.revents().contains(PollFlags::IN) {
            return Ok(());
        }
        // Either step fails if the caller has been interrupted meanwhile, and then nobody waits for
        // an answer.
        if let Ok(call) = receive(listener) {
            let content = path_of(&call).and_then(|path| contents.get(&identity(&path)?));
            let descriptor = content.and_then(|content| give(listener, &call, content).ok());
            _ = answer(listener, &call, descriptor);
        }
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

fn receive(listener: &OwnedFd) -> io::Result<Notification> {
    // SAFETY: zeroes are a valid notification, and this request fills one in.
    unsafe {
        let mut call: Notification = std::mem::zeroed();
        ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).map(|_| call)
    }
}

/// Puts a file with this content among the caller's descriptors, and returns its number there.
fn give(listener: &OwnedFd, call: &Notification, content: &[u8]) -> io::Result<i32> {
    let file = memory_file(content)?;
    let mut request = libc::seccomp_notif_addfd {
        id: call.id,
        flags: 0,
        srcfd: file.as_raw_fd().cast_unsigned(),
        newfd: 0,
        newfd_flags: 0,
    };
    // SAFETY: this is the structure that the request takes.
    unsafe { ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
}

/// Without a descriptor, the kernel carries out the call, and Landlock judges it.
fn answer(listener: &OwnedFd, call: &Notification, descriptor: Option<i32>) -> io::Result<i32> {
    let mut response = libc::seccomp_notif_resp {
        id: call.id,
        val: 0,
        error: 0,
        flags: 0,
    };
    match descriptor {
        Some(descriptor) => response.val = descriptor.into(),
        None => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
    }
    // SAFETY: this is the structure that the request takes.
    unsafe { ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }
}

/// # Safety
/// `argument` must be the structure that `request` takes.
unsafe fn ioctl<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<i32> {
    // SAFETY: the caller's promise.
    match unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

/// The path that a call opens, in a form that leads to the same file from this process.
fn path_of(call: &Notification) -> Option<PathBuf> {
    let [first, second, ..] = call.data.args;
    let (folder, address) = match c_long::from(call.data.nr) {
        libc::SYS_openat => (first as i32, second),
        _ => (libc::AT_FDCWD, first),
    };
    let folder = match folder {
        libc::AT_FDCWD => format!("/proc/{}/cwd", call.pid),
        descriptor => format!("/proc/{}/fd/{descriptor}", call.pid),
    };
    let memory = read_memory(call.pid.cast_signed(), address.try_into().ok()?);
    let name = CStr::from_bytes_until_nul(&memory).ok()?;
    Some(Path::new(&folder).join(OsStr::from_bytes(name.to_bytes())))
}

/// A page's worth of another process's memory, which is the longest that a path can be, or less
/// where it ends.
fn read_memory(process: libc::pid_t, address: usize) -> [u8; PAGE_BYTES] {
    let mut buffer = [0; PAGE_BYTES];
    let piece = |start: usize, iov_len| libc::iovec {
        iov_base: std::ptr::without_provenance_mut(start),
        iov_len,
    };
    // The kernel reads a piece whole or not at all, so none may run into a page that is missing.
    let first_bytes = PAGE_BYTES - address % PAGE_BYTES;
    let remote = [
        piece(address, first_bytes),
        piece(address.wrapping_add(first_bytes), PAGE_BYTES - first_bytes),
    ];
    let local = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: PAGE_BYTES,
    };
    // SAFETY: the kernel writes only to `buffer`, and checks the other process's addresses itself.
    unsafe { libc::process_vm_readv(process, &raw const local, 1, remote.as_ptr(), 2, 0) };
    buffer
}
