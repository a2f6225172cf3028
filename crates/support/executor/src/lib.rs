//! The one async runtime of the process, and the ways between it and the synchronous core.
//!
//! One thread runs every task, and starts at the first use. A task must therefore never block:
//! whatever touches the engine, a database or a file goes through [`unblock`].
//!
//! The runtime is never shut down. A server that returns must end its own tasks.
#![forbid(unsafe_code)]

use std::sync::{Arc, OnceLock};
use std::task::Wake;
use std::{future, io, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::Notify;
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::Subscription;

/// The runtime, to spawn tasks on.
pub fn handle() -> Result<&'static Handle, Error> {
    static RUNTIME: OnceLock<io::Result<Handle>> = OnceLock::new();
    RUNTIME.get_or_init(start).as_ref().map_err(Error::new)
}

/// Runs `future` on this thread, with the runtime's timers and sockets. It fails only if the
/// runtime cannot start. Async code must not call it.
pub fn block_on<T>(future: impl Future<Output = T>) -> Result<T, Error> {
    Ok(handle()?.block_on(future))
}

/// Runs blocking `work` off the async thread. It goes on to its end even if the future is dropped.
pub async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    handle()?.spawn_blocking(work).await.map_err(Error::new)
}

/// Waits until it is time to stop, and gives [`Error::Cancelled`] or [`Error::TimedOut`].
pub async fn cancelled(cancel: &Cancel) -> Error {
    let wakeup = Arc::new(Wakeup::default());
    let subscription = Subscription::new(cancel, Arc::clone(&wakeup).into());
    loop {
        if let Err(error) = cancel.check() {
            return error;
        }
        let woken = wakeup.0.notified();
        match subscription.timeout() {
            Some(timeout) => _ = tokio::time::timeout(timeout, woken).await,
            None => woken.await,
        }
    }
}

fn start() -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new()
        .name("executor".into())
        .spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
}

#[derive(Default)]
struct Wakeup(Notify);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        // This is remembered if nobody waits yet, so none is lost between a check and a wait.
        self.0.notify_one();
    }
}
