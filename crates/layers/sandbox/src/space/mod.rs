//! What the commands of one session share: a temporary folder, a network, and other state.

mod base;
mod mentions;
mod scratch;
mod temporary;

use std::any::Any;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustix::net::{self, AddressFamily, sockopt};
use tollgate_kernel::Error;
use tollgate_sync::lock;

use self::base::Base;
pub(crate) use self::scratch::Scratch;
use self::temporary::Folders;
pub(crate) use self::temporary::{Showing, Stub, Stubs, Temporary, stubs_in_tmp};
use crate::host::{Host, Mode};
use crate::os;

const BACKLOG: i32 = 1024;

type Shared = Arc<dyn Any + Send + Sync>;

/// The spaces, by the id of their session.
pub(crate) struct Spaces {
    base: Arc<Base>,
    open: Mutex<HashMap<String, Arc<Space>>>,
}

/// What the commands of one session share. Each part is made when it is first needed.
pub struct Space {
    base: Arc<Base>,
    folders: Mutex<Folders>,
    state: Mutex<Vec<Shared>>,
    /// Whether root keeps the privilege to work in another user's folder.
    pub(crate) is_privileged: bool,
}

impl Spaces {
    /// Also removes the folders of runtimes that were killed.
    pub(crate) fn new(host: &Host) -> Self {
        Self {
            base: Arc::new(Base::new(host)),
            open: Mutex::default(),
        }
    }

    pub(crate) fn get(&self, session: &str) -> Arc<Space> {
        let mut open = lock(&self.open);
        let space = open.entry(session.into()).or_insert_with(|| {
            Arc::new(Space {
                base: Arc::clone(&self.base),
                folders: Mutex::default(),
                state: Mutex::default(),
                is_privileged: self.base.is_privileged,
            })
        });
        Arc::clone(space)
    }

    pub(crate) fn base(&self) -> &Path {
        &self.base.path
    }

    /// Whether `argv` names what a writer has left in some session's temporary folder.
    pub(crate) fn hold_entry_named_by(&self, argv: &[OsString]) -> bool {
        let open = lock(&self.open);
        open.values()
            .any(|space| lock(&space.folders).is_named_by(argv))
    }

    /// The folder that holds every session's private folders.
    pub(crate) fn folder(&self) -> &std::path::Path {
        &self.base.path
    }

    pub(crate) fn end(&self, session: &str) {
        let space = lock(&self.open).remove(session);
        if let Some(space) = space {
            space.clear();
        }
    }
}

impl Drop for Spaces {
    fn drop(&mut self) {
        let open = std::mem::take(&mut *lock(&self.open));
        open.values().for_each(|space| space.clear());
    }
}

impl Space {
    /// The session's private temporary folder, as this machine knows it. Writers can write there.
    pub fn tmp(&self) -> Result<PathBuf, Error> {
        let folder = lock(&self.folders).writers(&self.base)?;
        Ok(folder.path().to_owned())
    }

    /// Listens on `127.0.0.1:port` in the session's network. Port 0 picks a free one.
    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        let socket = os::tcp_socket(self, AddressFamily::INET)?;
        sockopt::set_socket_reuseaddr(&socket, true)?;
        net::bind(&socket, &SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
        net::listen(&socket, BACKLOG)?;
        Ok(socket.into())
    }

    /// Connects to `port` on the loopback of the session's network, by IPv4 or else by IPv6.
    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let connect = |family, address: SocketAddr| -> io::Result<TcpStream> {
            let socket = os::tcp_socket(self, family)?;
            net::connect(&socket, &address)?;
            Ok(socket.into())
        };
        connect(AddressFamily::INET, (Ipv4Addr::LOCALHOST, port).into()).or_else(|error| {
            connect(AddressFamily::INET6, (Ipv6Addr::LOCALHOST, port).into()).or(Err(error))
        })
    }

    /// The session's one value of this type, which is dropped when the session ends.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut state = lock(&self.state);
        let found = state
            .iter()
            .find_map(|value| Arc::clone(value).downcast().ok());
        found.unwrap_or_else(|| {
            let value = Arc::new(T::default());
            state.push(Arc::clone(&value) as Shared);
            value
        })
    }

    /// The temporary folder of a command that is about to run `argv`.
    pub(crate) fn temporary(
        &self,
        mode: Mode,
        argv: &[OsString],
        showing: Showing<'_>,
    ) -> Result<Temporary, Error> {
        lock(&self.folders).prepare(&self.base, mode, argv, showing)
    }

    /// The folder that holds the private folders of every session.
    pub(crate) fn base(&self) -> &Path {
        &self.base.path
    }

    /// Another private folder, which no command knows of yet.
    pub(crate) fn scratch(&self) -> Result<Scratch, Error> {
        self.base.scratch()
    }

    fn clear(&self) {
        // Dropping a value may wait for a thread that uses this space, so the lock is let go first.
        let state = std::mem::take(&mut *lock(&self.state));
        drop(state);
    }
}
