//! Offers Tollgate's tools to another agent over MCP.
//!
//! The protocol runs on one async thread. Each call runs on a thread of its own, so none holds up
//! another.

mod calls;
mod form;
mod handler;
mod present;
mod transport;
mod workers;

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tollgate_executor::{block_on, cancelled};
use tollgate_kernel::{Approver, Cancel, Engine, Error, Session};
use tollgate_sync::Flag;

use crate::calls::Calls;
use crate::handler::Handler;
use crate::transport::Bounded;
use crate::workers::Workers;

/// How long running calls have to finish once the host has closed standard input.
const GRACE: Duration = Duration::from_secs(2);
/// The oldest receipts stop verifying past this size.
const MAX_LEDGER_BYTES: usize = 16 << 20;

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
        let session_id = self.session.id.clone();
        let ending = Flag::default();
        let calls = Arc::new(self.into_calls(each_call.or_when(ending.clone())));
        let workers = Workers::new(&calls);
        let outcome = block_on(serve(Handler::new(workers.clone(), session_id), life))?;

        ending.set();
        calls.engine.halt();
        block_on(workers.close())?;
        outcome
    }

    fn into_calls(self, cancel: Cancel) -> Calls {
        let mut session = self.session;
        session.max_ledger_bytes = MAX_LEDGER_BYTES;
        // The host's model reads much that never passes through here.
        session.outside_text = true;
        Calls {
            engine: self.engine,
            session: Mutex::new(session),
            cancel,
            approval_timeout: self.approval_timeout,
            approver: self.approver,
        }
    }
}

async fn serve(handler: Handler, life: &Cancel) -> Result<(), Error> {
    let input_closed = Flag::default();
    let input = tokio::io::stdin().chain(EndOfInput(input_closed.clone()));
    let protocol = async {
        match handler.serve(Bounded::new(input)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::new),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::new(format!("the MCP handshake failed: {error}"))),
        }
    };
    let grace_is_over = async {
        cancelled(&Cancel::default().or_when(input_closed)).await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        outcome = protocol => outcome,
        _ = cancelled(life) => Ok(()),
        () = grace_is_over => Ok(()),
    }
}

/// An empty reader that sets a flag when it is reached.
struct EndOfInput(Flag);

impl AsyncRead for EndOfInput {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.0.set();
        Poll::Ready(Ok(()))
    }
}
