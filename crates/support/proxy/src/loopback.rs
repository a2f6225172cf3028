//! What the proxy needs of the network that confined processes are on.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};

/// The loopback interface that confined processes have to themselves.
pub trait Loopback: Send + Sync {
    /// Listens on a port of its 127.0.0.1. Port 0 stands for any that is free.
    fn listen(&self, port: u16) -> io::Result<Listener>;

    /// Connects to a server that listens there.
    fn connect(&self, port: u16) -> io::Result<TcpStream>;
}

/// Where the connections to one port arrive.
pub struct Listener {
    pub(crate) socket: TcpListener,
    pub(crate) admits: Box<dyn Fn(SocketAddr) -> bool + Send>,
}

impl Listener {
    /// A socket that others can reach too. It serves only the peers that `admits` knows.
    pub fn guarded(
        socket: TcpListener,
        admits: impl Fn(SocketAddr) -> bool + Send + 'static,
    ) -> Self {
        Self {
            socket,
            admits: Box::new(admits),
        }
    }
}

impl From<TcpListener> for Listener {
    fn from(socket: TcpListener) -> Self {
        Self::guarded(socket, |_| true)
    }
}
