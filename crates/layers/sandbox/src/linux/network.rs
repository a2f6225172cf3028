//! A session's network namespace, which has only a loopback, and the user namespace that owns it.
#![allow(
    unsafe_code,
    reason = "only a process of its own can enter a user namespace"
)]

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};
use tollgate_process::{Command, Stdio, in_helper};
use tollgate_sync::lock;

use crate::space::Space;

/// The namespaces last as long as these descriptors, or a process or socket in them.
pub(super) struct SessionNetwork {
    /// Root can do without.
    user: Option<OwnedFd>,
    network: OwnedFd,
}

#[derive(Default)]
struct Slot(Mutex<Option<Arc<SessionNetwork>>>);

/// A TCP socket on the session's network.
pub(crate) fn tcp_socket(space: &Space, family: AddressFamily) -> io::Result<OwnedFd> {
    let network = SessionNetwork::of(space)?;
    let make = || {
        network.enter_user()?;
        network.enter_network()?;
        Ok(socket_with(
            family,
            SocketType::STREAM,
            SocketFlags::CLOEXEC,
            None,
        )?)
    };
    // SAFETY: `make` only makes system calls.
    unsafe { in_helper(make) }
}

/// Makes a container's network the session's. `mark` is an argument of its process `pid`, which
/// shows that the engine counts processes as we do.
pub(crate) fn adopt_network(space: &Space, pid: u32, mark: &OsStr) -> io::Result<()> {
    let foreign = |kind: &str| -> io::Result<Option<OwnedFd>> {
        let theirs = File::open(format!("/proc/{pid}/ns/{kind}"))?;
        let ours = std::fs::metadata(format!("/proc/self/ns/{kind}"))?;
        Ok((theirs.metadata()?.ino() != ours.ino()).then(|| theirs.into()))
    };
    let (user, network) = (foreign("user")?, foreign("net")?);
    let line = std::fs::read(format!("/proc/{pid}/cmdline"))?;
    let mut arguments = line.split(|byte| *byte == 0);
    let is_marked = arguments.any(|argument| argument == mark.as_encoded_bytes());
    let Some(network) = network.filter(|_| is_marked) else {
        return Err(io::Error::other("it has none that can be seen from here"));
    };
    *lock(&space.state::<Slot>().0) = Some(Arc::new(SessionNetwork { user, network }));
    Ok(())
}

impl SessionNetwork {
    pub(super) fn of(space: &Space) -> io::Result<Arc<Self>> {
        let slot = space.state::<Slot>();
        let mut slot = lock(&slot.0);
        if let Some(network) = &*slot {
            return Ok(Arc::clone(network));
        }
        // In a user namespace, root would have no privilege over another user's files.
        let as_root = || geteuid().is_root().then(|| Self::new(false).ok())?;
        let borrowed = || (!space.is_privileged).then(Self::through_bubblewrap)?;
        let made = Self::new(!space.is_privileged)
            .or_else(|error| as_root().or_else(borrowed).ok_or(error));
        Ok(Arc::clone(slot.insert(Arc::new(made?))))
    }

    /// Whether this user may make namespaces, and has privileges in them. It is a quick trial.
    pub(super) fn check() -> io::Result<()> {
        let [users, groups] = id_maps();
        let attempt = |with_user: bool| {
            let make = || {
                if with_user {
                    make_user(&users, &groups)?;
                }
                // SAFETY: this flag leaves the table of descriptors shared.
                Ok(unsafe { unshare_unsafe(UnshareFlags::NEWUTS) }?)
            };
            // SAFETY: `make` only makes system calls.
            unsafe { in_helper(make) }
        };
        attempt(true).or_else(|error| attempt(false).or(Err(error)))
    }

    /// Has the command's process enter both namespaces before its program starts.
    pub(super) fn impose_on(self: Arc<Self>, command: &mut Command) {
        let enter = move || self.enter_user().and_then(|()| self.enter_network());
        // SAFETY: `enter` only makes system calls.
        unsafe { command.before_exec(enter) };
    }

    /// Gives the calling process every privilege over the namespaces that it makes from now on.
    pub(super) fn enter_user(&self) -> io::Result<()> {
        match &self.user {
            Some(user) => Ok(move_into_link_name_space(user.as_fd(), None)?),
            None => Ok(()),
        }
    }

    pub(super) fn enter_network(&self) -> io::Result<()> {
        Ok(move_into_link_name_space(self.network.as_fd(), None)?)
    }

    /// Ubuntu refuses user namespaces to most programs, but not to its own bubblewrap. Entering
    /// those that it has made is allowed.
    fn through_bubblewrap() -> Option<Self> {
        let argv = "bwrap --unshare-user --unshare-net --ro-bind / / /bin/sh -c".split(' ');
        let argv = argv.chain(["echo $$; read _"]).map(Into::into).collect();
        let mut command = Command::new("/usr/bin/bwrap".into(), argv);
        command.stdio = Stdio::Piped;
        let mut child = tollgate_process::spawn(command).ok()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take()?)
            .read_line(&mut line)
            .ok()?;
        let process: u32 = line.trim().parse().ok()?;
        let open = |kind| File::open(format!("/proc/{process}/ns/{kind}")).ok();
        let network = Self {
            user: Some(open("user")?.into()),
            network: open("net")?.into(),
        };
        child.join().ok().map(|_| network)
    }

    fn new(with_user: bool) -> io::Result<Self> {
        let [users, groups] = id_maps();
        let make = || {
            let mut user = None;
            if with_user {
                make_user(&users, &groups)?;
                user = Some(open(c"/proc/self/ns/user", OFlags::RDONLY)?);
            }
            // SAFETY: this flag leaves the table of descriptors shared.
            unsafe { unshare_unsafe(UnshareFlags::NEWNET) }?;
            raise_loopback()?;
            // So that a server can take port 80, and the runtime can forward it.
            _ = write(c"/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
            let network = open(c"/proc/self/ns/net", OFlags::RDONLY)?;
            Ok(Self { user, network })
        };
        // SAFETY: `make` only makes system calls.
        unsafe { in_helper(make) }
    }
}

/// We keep our own user and group.
fn id_maps() -> [String; 2] {
    [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"))
}

fn make_user(users: &str, groups: &str) -> io::Result<()> {
    // SAFETY: this flag leaves the table of descriptors shared.
    unsafe { unshare_unsafe(UnshareFlags::NEWUSER) }?;
    write(c"/proc/self/setgroups", "deny")?;
    write(c"/proc/self/uid_map", users)?;
    write(c"/proc/self/gid_map", groups)
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    // SAFETY: zeroes are a valid request.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (place, letter) in request.ifr_name.iter_mut().zip(*b"lo") {
        *place = letter as libc::c_char;
    }
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this is the structure that the request takes.
    match unsafe {
        libc::ioctl(
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS as _,
            &raw const request,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn open(path: &CStr, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(
        path,
        flags | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY)?, text.as_bytes())?;
    Ok(())
}
