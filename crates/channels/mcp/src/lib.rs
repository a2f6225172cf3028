//! Offers Tollgate's tools to another agent over MCP.
//!
//! The protocol runs on one async thread. Each call runs on a thread of its own, so none holds up
//! another.

mod calls;
mod form;
mod handler;
mod present;
mod progress;
mod tool_list;
mod transport;
mod workers;

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncReadExt, DuplexStream, ReadBuf};
use tollgate_executor::{block_on, cancelled};
use tollgate_kernel::{Answer, Approver, Cancel, Engine, Error, Question, Session};
use tollgate_sync::{Flag, Notifier};

use crate::calls::Calls;
use crate::handler::Handler;
use crate::tool_list::ToolList;
use crate::transport::{Bounded, Input, Output};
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
    /// Without it, the host counts as the operator.
    pub oversight: Option<Box<dyn Oversight>>,
    /// Notify it when the engine's tools may have changed. The host is told if they have.
    pub tools_changed: Notifier,
}

/// What a service that has many senders decides about one of their sessions. Each method may block.
pub trait Oversight: Send + Sync {
    /// Whether to list this tool. A call is judged by the engine all the same.
    fn offers(&self, tool: &str) -> bool;

    /// Whether the host may answer questions.
    fn asks_host(&self) -> bool;

    /// Has a question answered, by the `host` or by someone else.
    fn ask(&self, question: &Question, host: &dyn Approver, cancel: &Cancel) -> Answer;

    /// Takes away the approvals that no longer hold.
    fn before_call(&self, session: &mut Session);
}

impl Server {
    /// A server that puts its questions to the host.
    pub fn new(engine: Arc<Engine>, session: Session, approval_timeout: Duration) -> Self {
        Self {
            engine,
            session,
            approval_timeout,
            approver: None,
            oversight: None,
            tools_changed: Notifier::default(),
        }
    }

    /// Serves standard input and output until the host leaves or `life` ends. `each_call` can
    /// cancel any call.
    ///
    /// No call is still running when it returns.
    pub fn serve_stdio(self, life: &Cancel, each_call: &Cancel) -> Result<(), Error> {
        let engine = Arc::clone(&self.engine);
        let host = Host {
            input: Box::new(tokio::io::stdin()),
            output: Box::new(tokio::io::stdout()),
            grace: GRACE,
        };
        self.serve(host, life, each_call, &|| engine.halt())
    }

    /// The same for one host of many, whose messages are the lines of `stream`. Its leaving cancels
    /// its calls at once, and leaves the hardware as it is.
    pub fn serve_stream(
        self,
        stream: DuplexStream,
        life: &Cancel,
        each_call: &Cancel,
    ) -> Result<(), Error> {
        let (input, output) = tokio::io::split(stream);
        let host = Host {
            input: Box::new(input),
            output: Box::new(output),
            grace: Duration::ZERO,
        };
        self.serve(host, life, each_call, &|| ())
    }

    fn serve(
        self,
        host: Host,
        life: &Cancel,
        each_call: &Cancel,
        halt: &dyn Fn(),
    ) -> Result<(), Error> {
        let session_id = self.session.id.clone();
        let tools_changed = self.tools_changed.clone();
        let ending = Flag::default();
        let calls = Arc::new(self.into_calls(each_call.or_when(ending.clone())));
        let workers = Workers::new(&calls);
        let tools = Arc::new(ToolList::new(workers.clone()));
        let handler = Handler::new(workers.clone(), Arc::clone(&tools), session_id);
        let outcome = block_on(async {
            tokio::select! {
                outcome = converse(handler, host) => outcome,
                _ = cancelled(life) => Ok(()),
                () = tools.watch(&tools_changed) => Ok(()),
            }
        })?;

        ending.set();
        halt();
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
            oversight: self.oversight,
        }
    }
}

struct Host {
    input: Input,
    output: Output,
    /// How long running calls have to finish once the input has closed.
    grace: Duration,
}

/// Returns when the host has left.
async fn converse(handler: Handler, host: Host) -> Result<(), Error> {
    let input_closed = Flag::default();
    let input = host.input.chain(EndOfInput(input_closed.clone()));
    let protocol = async {
        match handler.serve(Bounded::new(input, host.output)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::new),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::new(format!("the MCP handshake failed: {error}"))),
        }
    };
    let grace_is_over = async {
        cancelled(&Cancel::default().or_when(input_closed)).await;
        tokio::time::sleep(host.grace).await;
    };
    tokio::select! {
        outcome = protocol => outcome,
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
