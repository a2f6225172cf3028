//! Lets a command under Landlock connect to the proxy and the forwarded ports, and nowhere else.
//!
//! Landlock's own rules know ports and not addresses. So the command never connects a TCP socket
//! itself. The runtime reads the address once, makes that connection, and puts it in the place of
//! the command's socket. Whatever the command changes meanwhile, no other connection comes of it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use libc::{AF_INET, MSG_FASTOPEN, O_CLOEXEC, O_NONBLOCK, SOL_SOCKET};
use rustix::io::Errno;
use rustix::net::{AddressFamily, sockopt};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
use tollgate_proxy::{Listener, Loopback};
use tollgate_sync::lock;

use super::bpf::{ALLOW, Answer, Filter, NOTIFY, fail, is};
use super::notifier::{Call, Handler, Reply};

const DENY: Answer = fail(libc::EPERM);
/// It passes only if the proxy's queue is full, and the command's other calls wait meanwhile.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// The family, the port and the address of a `sockaddr_in`.
const ADDRESS_BYTES: usize = 8;

/// Stands for a session's loopback: the ports that its commands may name, and where each leads.
#[derive(Default)]
pub(super) struct Routes(Mutex<HashMap<u16, Weak<Route>>>);

/// A listener on the machine's own loopback, which any local program could connect to.
struct Route {
    address: SocketAddr,
    /// Where the connections that were made for a command come from. No other is served.
    sources: Mutex<HashSet<SocketAddr>>,
}

/// Answers a command's `connect` and `listen`.
pub(super) struct Tcp {
    pub(super) routes: Arc<Routes>,
    /// Whether the command has Unix sockets, which use the same calls. Its ruleset must then deny
    /// every TCP connect and bind, so that such a call can be left to the kernel.
    pub(super) has_unix: bool,
}

impl Tcp {
    /// A container's own filter may deny the call that `listen` is answered with.
    pub(super) fn can_serve_unix() -> bool {
        pidfd_open(getpid(), PidfdFlags::empty())
            .and_then(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty()))
            .is_ok()
    }

    fn connect(&self, call: &Call<'_>) -> Result<Reply, Errno> {
        let [descriptor, address, length, ..] = call.arguments;
        // The memory of some programs, such as ssh-agent, cannot be read.
        let bytes = call.read(address, ADDRESS_BYTES.min(length as u32 as usize));
        let bytes = bytes.unwrap_or_default();
        let target = match *bytes.as_slice() {
            [f0, f1, p0, p1, a, b, c, d] if i32::from(u16::from_ne_bytes([f0, f1])) == AF_INET => {
                (Ipv4Addr::new(a, b, c, d), u16::from_be_bytes([p0, p1]))
            }
            _ if self.has_unix => return Ok(Reply::Continue),
            _ => return Err(Errno::PERM),
        };
        let (Ipv4Addr::LOCALHOST, port) = target else {
            return Err(Errno::NETUNREACH);
        };
        let descriptor = descriptor as i32;
        let info = format!("/proc/{}/fdinfo/{descriptor}", call.thread);
        let flags = proc_field(&info, "flags:", 8).ok_or(Errno::BADF)?;
        let stream = self.routes.dial(port).or(Err(Errno::CONNREFUSED))?;
        stream
            .set_nonblocking(flags & O_NONBLOCK != 0)
            .and_then(|()| call.replace(descriptor, &stream, flags & O_CLOEXEC != 0))
            .or(Err(Errno::BADF))?;
        Ok(Reply::Return(0))
    }
}

impl Handler for Tcp {
    fn watch(&self, filter: &mut Filter, notify: Answer) {
        if notify != NOTIFY {
            // With nobody to answer, the command gets no TCP socket at all.
            return filter.depending(libc::SYS_socket, &[(&[is(0, AF_INET)], DENY)], ALLOW);
        }
        filter.always(&[libc::SYS_connect], notify);
        if self.has_unix {
            filter.always(&[libc::SYS_listen], notify);
        } else {
            filter.always(&[libc::SYS_bind, libc::SYS_listen], DENY);
        }
        // With this flag, sending connects.
        let sends = [
            (libc::SYS_sendto, 3),
            (libc::SYS_sendmsg, 2),
            (libc::SYS_sendmmsg, 3),
        ];
        for (call, flags) in sends {
            let connects = [is(flags, MSG_FASTOPEN).under(MSG_FASTOPEN)];
            filter.depending(call, &[(&connects, DENY)], ALLOW);
        }
        // These would send a connection's packets out through another interface.
        let [by_name, by_index] = [libc::SO_BINDTODEVICE, libc::SO_BINDTOIFINDEX]
            .map(|option| [is(1, SOL_SOCKET), is(2, option)]);
        filter.depending(
            libc::SYS_setsockopt,
            &[(&by_name, DENY), (&by_index, DENY)],
            ALLOW,
        );
    }

    fn answer(&self, call: &Call<'_>) -> Option<Reply> {
        let reply = match call.number {
            libc::SYS_connect => self.connect(call),
            libc::SYS_listen => listen(call),
            _ => return None,
        };
        Some(reply.unwrap_or_else(Reply::Fail))
    }
}

impl Routes {
    fn dial(&self, port: u16) -> io::Result<TcpStream> {
        let route = lock(&self.0).get(&port).and_then(Weak::upgrade);
        let route = route.ok_or(io::ErrorKind::ConnectionRefused)?;
        // Locked first, so that the listener cannot judge the connection before it is noted.
        let mut sources = lock(&route.sources);
        let stream = TcpStream::connect_timeout(&route.address, CONNECT_TIMEOUT)?;
        sources.insert(stream.local_addr()?);
        // The options of the socket that it replaces are lost, and most clients set this one.
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

impl Loopback for Routes {
    fn listen(&self, port: u16) -> io::Result<Listener> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let route = Arc::new(Route {
            address: socket.local_addr()?,
            sources: Mutex::default(),
        });
        let port = if port == 0 {
            route.address.port()
        } else {
            port
        };
        let mut routes = lock(&self.0);
        routes.retain(|_, route| route.strong_count() > 0);
        routes.insert(port, Arc::downgrade(&route));
        Ok(Listener::guarded(socket, move |peer| {
            lock(&route.sources).remove(&peer)
        }))
    }

    fn connect(&self, _: u16) -> io::Result<TcpStream> {
        Err(io::Error::other("no command can listen under Landlock"))
    }
}

/// Landlock does not stop a TCP socket from listening on a port that the kernel picks. So the
/// runtime looks at the socket, and makes the call on that very one.
fn listen(call: &Call<'_>) -> Result<Reply, Errno> {
    let [descriptor, backlog, ..] = call.arguments;
    let socket = take_copy(call, descriptor as i32)?;
    if sockopt::socket_domain(&socket)? != AddressFamily::UNIX {
        return Err(Errno::PERM);
    }
    rustix::net::listen(&socket, backlog as i32)?;
    Ok(Reply::Return(0))
}

fn take_copy(call: &Call<'_>, descriptor: i32) -> Result<OwnedFd, Errno> {
    let process = proc_field(&format!("/proc/{}/status", call.thread), "Tgid:", 10);
    let process = process.and_then(Pid::from_raw).ok_or(Errno::SRCH)?;
    let process = pidfd_open(process, PidfdFlags::empty())?;
    if !call.is_waiting() {
        return Err(Errno::SRCH);
    }
    pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
}

fn proc_field(file: &str, name: &str, radix: u32) -> Option<i32> {
    let bytes = std::fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    i32::from_str_radix(value.trim(), radix).ok()
}
