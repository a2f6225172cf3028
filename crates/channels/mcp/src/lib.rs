//! Offers Tollgate's tools to another agent over MCP.
//!
//! The protocol runs on one async thread. Each call runs on a thread of its own, so none holds up
//! another.

mod calls;
mod form;
mod handler;
mod ledger;
mod present;
mod transport;

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tollgate_kernel::{Approver, Cancel, Engine, Error, Session};

use crate::calls::Calls;
use crate::handler::Handler;
use crate::transport::Bounded;

/// How long running calls have to finish once the host has closed standard input.
const GRACE: Duration = Duration::from_secs(2);

/// An MCP server for one host.
#[non_exhaustive]
pub struct Server {
    /// Judges and runs every call.
    pub engine: Arc<Engine>,
    /// The session that all the host's calls belong to.
    pub session: Session,
    /// How long a question to the host waits for its answer.
    pub approval_timeout: Duration,
    /// Takes the questions in place of the host.
    pub approver: Option<Arc<dyn Approver>>,
}

impl Server {
    /// A server that puts its questions to the host.
    pub fn new(engine: Arc<Engine>, session: Session, approval_timeout: Duration) -> Self {
        Self {
            engine,
            session,
            approval_timeout,
            approver: None,
        }
    }

    /// Serves standard input and output until the host leaves or `life` ends. `each_call` can
    /// cancel any call.
    ///
    /// No call is still running when it returns.
    pub fn serve_stdio(self, life: &Cancel, each_call: &Cancel) -> Result<(), Error> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .map_err(Error::new)?;
        let closed = Arc::new(OnceLock::<Instant>::new());
        let input = tokio::io::stdin().chain(NoteEnd(Arc::clone(&closed)));
        let life = life.or_when(move || closed.get().is_some_and(|since| since.elapsed() > GRACE));
        let calls = Arc::new(Calls::new(self, each_call));
        let serve = async {
            match Handler::new(Arc::clone(&calls))
                .serve(Bounded::new(input))
                .await
            {
                Ok(service) => service.waiting().await.map(drop).map_err(Error::new),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::new(format!("the MCP handshake failed: {error}"))),
            }
        };
        let outcome = runtime.block_on(async {
            let outcome = tokio::select! {
                outcome = serve => outcome,
                () = ended(&life) => Ok(()),
            };
            calls.end_all().await;
            outcome
        });
        // A read of standard input cannot be interrupted, so it is not waited for.
        runtime.shutdown_background();
        outcome
    }
}

async fn ended(cancel: &Cancel) {
    while cancel.check().is_ok() {
        tokio::time::sleep(Cancel::POLL).await;
    }
}

/// An empty reader that notes when it was reached.
struct NoteEnd(Arc<OnceLock<Instant>>);

impl AsyncRead for NoteEnd {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.0.get_or_init(Instant::now);
        Poll::Ready(Ok(()))
    }
}

/// Nothing here leaves shared state half changed, so a poisoned lock is still good.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
