//! Has the runtime answer some of a command's system calls, through seccomp's notifications.
//!
//! The kernel allows a process one listener, so every [`Handler`] of a command shares this one.
#![allow(
    unsafe_code,
    reason = "neither the standard library nor rustix wraps seccomp's notifications"
)]

use std::ffi::{CStr, CString};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use libc::c_long;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use tollgate_process::Command;

use super::bpf::{Answer, Filter, NOTIFY, Program, fail};
use super::restrictions::install_filter;
use super::seccomp;

/// The least size of a page, and the most of a path.
const PAGE_BYTES: usize = 4096;

/// Answers some calls, on one thread for each command.
pub(super) trait Handler: Send {
    /// Gives its calls the answer `notify`. No two handlers may name one call, and none `sendmsg`.
    fn watch(&self, filter: &mut Filter, notify: Answer);

    /// What its calls get where we can have no listener, as when a container's runtime has one.
    fn unheard(&self) -> Answer {
        fail(libc::EPERM)
    }

    /// `None` if the call is not one of its own.
    fn answer(&self, call: &Call<'_>) -> Option<Reply>;
}

pub(super) enum Reply {
    /// The kernel carries the call out. Its memory may have changed by then, so this is no guard.
    Continue,
    Return(i64),
    Fail(Errno),
}

/// A system call that waits for its answer.
pub(super) struct Call<'a> {
    pub(super) number: c_long,
    pub(super) arguments: [u64; 6],
    /// The thread that made it.
    pub(super) thread: libc::pid_t,
    id: u64,
    listener: &'a OwnedFd,
}

/// Has `handlers` answer the calls of the command and of all that it starts.
pub(super) fn attach(handlers: Vec<Box<dyn Handler>>, command: &mut Command) -> io::Result<()> {
    if handlers.is_empty() {
        return Ok(());
    }
    let heard = assemble(&handlers, |_| NOTIFY);
    let unheard = assemble(&handlers, |handler| handler.unheard());
    let (ours, theirs) = UnixStream::pair()?;
    // The thread ends when `theirs` is dropped with the command.
    std::thread::Builder::new()
        .name("notifier".into())
        .spawn(move || serve(&ours, &handlers))?;
    // SAFETY: `install` only makes system calls.
    unsafe { command.before_exec(move || install(&heard, &unheard, &theirs)) };
    Ok(())
}

impl Call<'_> {
    /// The caller's memory.
    pub(super) fn read(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut buffer = vec![0; length];
        let piece = |iov_base| libc::iovec {
            iov_base,
            iov_len: length,
        };
        let remote = piece(std::ptr::without_provenance_mut(address as usize));
        let local = piece(buffer.as_mut_ptr().cast());
        // SAFETY: the kernel writes only to `buffer`, and checks the other addresses itself.
        let count = unsafe {
            libc::process_vm_readv(self.thread, &raw const local, 1, &raw const remote, 1, 0)
        };
        if usize::try_from(count) == Ok(length) {
            Ok(buffer)
        } else {
            Err(Errno::FAULT)
        }
    }

    /// A path or a name in the caller's memory.
    pub(super) fn read_string(&self, address: u64) -> Result<CString, Errno> {
        // The next page may be missing, so it is read only if the string runs into it.
        let first = PAGE_BYTES - address as usize % PAGE_BYTES;
        let mut bytes = self.read(address, first)?;
        if !bytes.contains(&0) {
            bytes.extend(self.read(address.wrapping_add(first as u64), PAGE_BYTES - first)?);
        }
        let string = CStr::from_bytes_until_nul(&bytes).or(Err(Errno::NAMETOOLONG))?;
        Ok(string.into())
    }

    /// A path that leads to one of the caller's descriptors, or for `AT_FDCWD` to its folder.
    pub(super) fn path_of(&self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread).into(),
            _ => format!("/proc/{}/fd/{descriptor}", self.thread).into(),
        }
    }

    /// Whether the caller still waits. If so, what was read by its number was really its own.
    pub(super) fn is_waiting(&self) -> bool {
        let mut id = self.id;
        // SAFETY: this is what the request takes.
        unsafe { ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.is_ok()
    }

    /// Puts `file` among the caller's descriptors, and returns its number there.
    pub(super) fn give(&self, file: &impl AsRawFd) -> io::Result<i32> {
        let mut request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: 0,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: 0,
        };
        // SAFETY: this is the structure that the request takes.
        unsafe { ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    /// Puts `file` in the place of the caller's `descriptor`.
    pub(super) fn replace(
        &self,
        descriptor: i32,
        file: &impl AsRawFd,
        closes_on_exec: bool,
    ) -> io::Result<i32> {
        let mut request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: descriptor.cast_unsigned(),
            newfd_flags: if closes_on_exec {
                libc::O_CLOEXEC.cast_unsigned()
            } else {
                0
            },
        };
        // SAFETY: this is the structure that the request takes.
        unsafe { ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    fn reply(&self, reply: Reply) -> io::Result<i32> {
        let mut response = libc::seccomp_notif_resp {
            id: self.id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match reply {
            Reply::Continue => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Return(value) => response.val = value,
            Reply::Fail(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: this is the structure that the request takes.
        unsafe { ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }
    }
}

fn assemble(handlers: &[Box<dyn Handler>], answer: impl Fn(&dyn Handler) -> Answer) -> Program {
    let mut filter = Filter::default();
    for handler in handlers {
        handler.watch(&mut filter, answer(&**handler));
    }
    seccomp::assemble(filter)
}

/// Runs in the command's process, and sends the listener to the runtime.
fn install(heard: &Program, unheard: &Program, runtime: &UnixStream) -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    // With the second flag, from Linux 5.19, a signal cannot interrupt a call that is being served.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let listener = install_filter(heard, flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install_filter(heard, flags));
    let Ok(listener) = listener else {
        return install_filter(unheard, 0).map(drop);
    };
    // SAFETY: a new descriptor has no other owner.
    let listener = unsafe { OwnedFd::from_raw_fd(listener) };
    let files = [listener.as_fd()];
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut room);
    control.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(
        runtime,
        &[IoSlice::new(&[0])],
        &mut control,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

/// Answers calls until the command has ended.
fn serve(command: &UnixStream, handlers: &[Box<dyn Handler>]) -> io::Result<()> {
    let Some(listener) = receive_listener(command)? else {
        return Ok(());
    };
    loop {
        let mut waiting = [
            PollFd::new(&listener, PollFlags::IN),
            PollFd::new(command, PollFlags::IN),
        ];
        retry_on_intr(|| poll(&mut waiting, None))?;
        let [calls, _] = waiting;
        if !calls.revents().contains(PollFlags::IN) {
            return Ok(());
        }
        // Either step fails if the caller has been interrupted meanwhile, and then nobody waits for
        // an answer.
        if let Ok(call) = receive(&listener) {
            let reply = handlers.iter().find_map(|handler| handler.answer(&call));
            _ = call.reply(reply.unwrap_or(Reply::Fail(Errno::PERM)));
        }
    }
}

fn receive_listener(command: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut room);
    let flags = RecvFlags::CMSG_CLOEXEC;
    retry_on_intr(|| {
        recvmsg(
            command,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            flags,
        )
    })?;
    Ok(control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    }))
}

fn receive(listener: &OwnedFd) -> io::Result<Call<'_>> {
    // SAFETY: zeroes are a valid notification, and this request fills one in.
    let call = unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)?;
        call
    };
    Ok(Call {
        number: call.data.nr.into(),
        arguments: call.data.args,
        thread: call.pid.cast_signed(),
        id: call.id,
        listener,
    })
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
