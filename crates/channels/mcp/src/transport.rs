//! Keeps a message that is over the limits on JSON from rmcp, which would parse it whole.

use std::io;

use rmcp::model::RequestId;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream,
};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tollgate_text::json::{self, OverLimit};

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;
type Outgoing = TxJsonRpcMessage<RoleServer>;

/// rmcp's transport, behind a task that checks each line.
pub(crate) struct Bounded {
    inner: AsyncRwTransport<RoleServer, DuplexStream, Output>,
    refusals: Receiver<Outgoing>,
}

impl Bounded {
    pub(crate) fn new(input: impl AsyncRead + Send + Unpin + 'static, output: Output) -> Self {
        let (checked, received) = tokio::io::duplex(64 << 10);
        let (refuse, refusals) = channel(1);
        tokio::spawn(check_lines(input, checked, refuse));
        Self {
            inner: AsyncRwTransport::new(received, output),
            refusals,
        }
    }
}

impl Transport<RoleServer> for Bounded {
    type Error = io::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            tokio::select! {
                biased;
                // A task of its own, since rmcp may drop this future at any moment.
                Some(refusal) = self.refusals.recv() => {
                    _ = tokio::spawn(self.inner.send(refusal)).await;
                }
                message = self.inner.receive() => return message,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}

async fn check_lines(
    input: impl AsyncRead + Unpin,
    mut checked: DuplexStream,
    refuse: Sender<Outgoing>,
) -> io::Result<()> {
    let mut input = BufReader::new(input);
    // rmcp refuses a line that is too long without parsing it, so such a line passes, in pieces.
    let mut too_long = false;
    loop {
        let mut line = Vec::new();
        let mut piece = (&mut input).take(DEFAULT_MAX_LINE_LENGTH as u64 + 1);
        if piece.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        too_long |= line.len() > DEFAULT_MAX_LINE_LENGTH;
        match json::check(&line) {
            Err(limit) if !too_long => {
                if let Some(refusal) = refusal(&line, limit) {
                    refuse.send(refusal).await.map_err(io::Error::other)?;
                }
            }
            _ => checked.write_all(&line).await?,
        }
        too_long &= !line.ends_with(b"\n");
    }
}

/// A line that is not JSON gets no answer, as from rmcp.
fn refusal(line: &[u8], limit: OverLimit) -> Option<Outgoing> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let error = ErrorData::invalid_request(format!("nothing ran: {limit}"), None);
    json::is_valid(line).then(|| Outgoing::error(error, request_id(line)))
}

fn request_id(line: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
        /// An answer from the host has none, and its id is not the host's own.
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    let request: Request<'_> = serde_json::from_slice(line).ok()?;
    json::parse(request.id.get()).ok()
}
