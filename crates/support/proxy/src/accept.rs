//! Takes a listener's connections, each on a thread of its own, and ends them all when dropped.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Flag, Notifier, Poller, lock, sleep, wait_for};

use crate::Listener;

/// For one listener. Further clients wait in its queue.
const MAX_CONNECTIONS: usize = 128;
/// How long what a process sent just before its end may take to be passed on.
const GRACE: Duration = Duration::from_secs(2);
/// The pause when the system has no descriptor or memory for a connection.
const RETRY_AFTER: Duration = Duration::from_millis(100);

pub(crate) struct Acceptor {
    state: Arc<State>,
    thread: Option<JoinHandle<()>>,
}

/// One connection that was accepted.
pub(crate) struct Client {
    pub(crate) stream: Arc<TcpStream>,
    state: Arc<State>,
    _slots: [Slot; 2],
}

/// A count of connections, with its limit.
pub(crate) struct Slots {
    limit: usize,
    taken: AtomicUsize,
    freed: Notifier,
}

struct Slot(Arc<Slots>);

struct State {
    own: Arc<Slots>,
    all: Arc<Slots>,
    /// Set when the acceptor is dropped.
    closing: Flag,
    /// Set when the grace after that has run out.
    aborted: Flag,
    streams: Mutex<Vec<Weak<TcpStream>>>,
}

impl Acceptor {
    /// Each connection also takes one of `slots`.
    pub(crate) fn start(
        listener: Listener,
        slots: &Arc<Slots>,
        serve: impl Fn(&Client) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        listener.socket.set_nonblocking(true)?;
        let state = Arc::new(State {
            own: Slots::new(MAX_CONNECTIONS),
            all: Arc::clone(slots),
            closing: Flag::default(),
            aborted: Flag::default(),
            streams: Mutex::default(),
        });
        let poller = Poller::new(&state.until_closing())?;
        let shared = Arc::clone(&state);
        let serve: Arc<Serve> = Arc::new(serve);
        let accept = move || _ = shared.accept_all(&listener, &poller, &serve);
        Ok(Self {
            state,
            thread: Some(thread::Builder::new().spawn(accept)?),
        })
    }
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        let state = &self.state;
        state.closing.set();
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
        if state.own.wait_until_free(GRACE).is_err() {
            state.aborted.set();
            for stream in lock(&state.streams).iter().filter_map(Weak::upgrade) {
                _ = stream.shutdown(Shutdown::Both);
            }
            _ = state.own.wait_until_free(GRACE);
        }
    }
}

type Serve = dyn Fn(&Client) + Send + Sync;

impl State {
    fn accept_all(
        self: &Arc<Self>,
        listener: &Listener,
        poller: &Poller,
        serve: &Arc<Serve>,
    ) -> Result<(), Error> {
        let cancel = self.until_closing();
        // Clients that are already queued at the end are still served, but no stream of new ones.
        let mut late = 0;
        while late < MAX_CONNECTIONS {
            let is_closing = self.closing.is_set();
            late += usize::from(is_closing);
            match listener.socket.accept() {
                Ok((_, peer)) if !(listener.admits)(peer) => {}
                Ok((stream, _)) => {
                    let slots = [self.own.take(&cancel)?, self.all.take(&cancel)?];
                    // On an error the connection is closed, and its client sees that.
                    _ = self.spawn(stream, slots, Arc::clone(serve));
                }
                Err(_) if is_closing => break,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poller
                        .wait(&[listener.socket.as_fd()])
                        .map_err(Error::new)?;
                }
                Err(_) => sleep(RETRY_AFTER, &cancel)?,
            }
        }
        Ok(())
    }

    fn spawn(
        self: &Arc<Self>,
        stream: TcpStream,
        slots: [Slot; 2],
        serve: Arc<Serve>,
    ) -> io::Result<()> {
        // On some systems it has inherited the listener's mode.
        stream.set_nonblocking(false)?;
        let client = Client {
            stream: self.adopt(stream),
            state: Arc::clone(self),
            _slots: slots,
        };
        thread::Builder::new().spawn(move || {
            serve(&client);
            // What it holds must be gone by the time that the slots are free.
            drop(serve);
        })?;
        Ok(())
    }

    fn adopt(&self, stream: TcpStream) -> Arc<TcpStream> {
        // The two ends have already decided when to send.
        _ = stream.set_nodelay(true);
        let stream = Arc::new(stream);
        let mut streams = lock(&self.streams);
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&stream));
        if self.aborted.is_set() {
            _ = stream.shutdown(Shutdown::Both);
        }
        stream
    }

    fn until_closing(&self) -> Cancel {
        Cancel::default().or_when(self.closing.clone())
    }
}

impl Client {
    /// Has `server` shut down with the client's own stream, at the latest.
    pub(crate) fn adopt(&self, server: TcpStream) -> Arc<TcpStream> {
        self.state.adopt(server)
    }

    /// Cancels once nobody is left to read an answer.
    pub(crate) fn until_closing(&self) -> Cancel {
        self.state.until_closing()
    }

    /// Cancels once even what the client has sent no longer matters.
    pub(crate) fn until_aborted(&self) -> Cancel {
        Cancel::default().or_when(self.state.aborted.clone())
    }
}

impl Slots {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            taken: AtomicUsize::new(0),
            freed: Notifier::default(),
        })
    }

    fn take(self: &Arc<Self>, cancel: &Cancel) -> Result<Slot, Error> {
        let one_more = |taken| (taken < self.limit).then_some(taken + 1);
        wait_for(&self.freed, cancel, || {
            let taken = &self.taken;
            taken
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more)
                .ok()
        })?;
        Ok(Slot(Arc::clone(self)))
    }

    fn wait_until_free(&self, limit: Duration) -> Result<(), Error> {
        wait_for(&self.freed, &Cancel::default().or_after(limit), || {
            (self.taken.load(Ordering::SeqCst) == 0).then_some(())
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.taken.fetch_sub(1, Ordering::SeqCst);
        self.0.freed.notify();
    }
}
