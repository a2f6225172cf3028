//! One connection to a node, behind blocking calls that can be cancelled.

use std::collections::BTreeSet;
use std::io::{PipeReader, PipeWriter};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientConfig,
    ClientRequest, CustomRequest, Implementation, ListToolsRequest, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerResult, Tool,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::json;
use tokio::net::unix::pipe;
use tollgate_kernel::{Cancel, Error, Redactor};
use tollgate_sync::lock;
use tollgate_text::{Secrets, visible_line};

use crate::incoming::{self, MAX_BYTES};
use crate::listing::MAX_TOOLS;
use crate::node::Node;
use crate::offer::shorten;
use crate::process::Process;

const MAX_PAGES: usize = 1000;

/// The extension by which a Tollgate node tells what it would ask about a call.
const QUESTIONS: &str = "tollgate/questions";

type Service = RunningService<RoleClient, ClientConfig>;

pub(crate) struct Connection {
    peer: Peer<RoleClient>,
    service: Mutex<Option<Service>>,
    pub(crate) process: Arc<Process>,
    secrets: Secrets,
}

impl Connection {
    pub(crate) fn open(node: &Node, cancel: &Cancel) -> Result<Self, Error> {
        let (name, settings, secrets) = (&node.name, &node.settings, &node.secrets);
        // The handshake goes first, since some older servers die on a method that they do not know.
        let discover = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::LATEST],
        };
        let mut refusal = None;
        for lifecycle in [ClientLifecycleMode::Initialize, discover] {
            let program = settings.command.first().map_or("", String::as_str);
            let (process, stdout, stdin) = Process::start(node)
                .map_err(|error| Error::new(format!("cannot start {program:?}: {error}")))?;
            let outcome = handshake(&process, stdout, stdin, lifecycle, cancel);
            let outcome = outcome.inspect_err(|_| process.end());
            if matches!(outcome, Err(Error::TimedOut)) {
                // It may have printed why, such as a question that it waits to have answered.
                return Err(Error::new(format!(
                    "{}{}",
                    settings.no_answer(name),
                    process.exit_details(secrets)
                )));
            }
            let error = match outcome? {
                Ok(service) => {
                    return Ok(Self {
                        peer: service.peer().clone(),
                        service: Mutex::new(Some(service)),
                        process,
                        secrets: secrets.clone(),
                    });
                }
                Err(error) => error,
            };
            process.end();
            match error {
                ClientInitializeError::JsonRpcError(error) => {
                    _ = refusal.get_or_insert(error.message)
                }
                _ if refusal.is_some() => {}
                ClientInitializeError::ConnectionClosed(_)
                | ClientInitializeError::TransportError { .. } => {
                    return Err(Error::new(format!(
                        "it ended before it answered{}",
                        process.exit_details(secrets)
                    )));
                }
                error => {
                    return Err(Error::new(format!(
                        "it does not speak MCP: {}",
                        quote(&error, secrets)
                    )));
                }
            }
        }
        Err(Error::new(format!(
            "it refused the handshake: {}",
            quote(&refusal.unwrap_or_default(), secrets)
        )))
    }

    /// The whole tool list, fresh from the node. rmcp's own listing may answer from a cache.
    pub(crate) fn tools(&self, cancel: &Cancel) -> Result<Vec<Tool>, Error> {
        let mut tools = Vec::new();
        let mut names = BTreeSet::new();
        let mut cursor: Option<String> = None;
        let mut bytes = 0;
        for _ in 0..MAX_PAGES {
            // A cursor is opaque, so an empty one is followed. But some servers mark their last
            // page with it, and then refuse it or start again.
            let may_have_ended = cursor.as_deref() == Some("");
            let page = match self.page(cursor, cancel)? {
                Err(ServiceError::McpError(_)) if may_have_ended => return Ok(tools),
                page => page.map_err(|error| self.explain(error))?,
            };
            bytes += json!(page.tools).to_string().len();
            let offered = page.tools.len();
            let known = tools.len();
            tools.extend(
                page.tools
                    .into_iter()
                    .filter(|tool| names.insert(tool.name.clone())),
            );
            if bytes > MAX_BYTES || tools.len() > MAX_TOOLS {
                break;
            }
            cursor = page.next_cursor;
            let goes_round = tools.len() == known && (offered > 0 || cursor.as_deref() == Some(""));
            if cursor.is_none() || (may_have_ended && goes_round) {
                return Ok(tools);
            }
        }
        Err(Error::new(format!(
            "its tool list is over the limit of {MAX_TOOLS} tools, {MAX_PAGES} pages or {} MiB",
            MAX_BYTES >> 20
        )))
    }

    /// The outer error ends the wait; the inner is the node's.
    fn page(
        &self,
        cursor: Option<String>,
        cancel: &Cancel,
    ) -> Result<Result<ListToolsResult, ServiceError>, Error> {
        let request =
            ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let peer = self.peer.clone();
        match wait(
            cancel,
            async move { peer.send_request(request.into()).await },
        )? {
            Ok(ServerResult::ListToolsResult(page)) => Ok(Ok(page)),
            Ok(_) => Err(Error::new("its tool list is not valid MCP")),
            Err(error) => Ok(Err(error)),
        }
    }

    /// Whether the node says that it is a Tollgate which can tell its questions beforehand.
    pub(crate) fn tells_questions(&self) -> bool {
        let info = self.peer.peer_info();
        info.is_some_and(|info| {
            info.capabilities
                .experimental
                .as_ref()
                .is_some_and(|all| all.contains_key(QUESTIONS))
        })
    }

    /// What the node's own cascade would ask about a call.
    pub(crate) fn questions(
        &self,
        call: &CallToolRequestParams,
        cancel: &Cancel,
    ) -> Result<Vec<String>, Error> {
        let request =
            ClientRequest::CustomRequest(CustomRequest::new(QUESTIONS, Some(json!(call))));
        let questions = json!(self.request(request, cancel)?)
            .get("questions")
            .cloned()
            .unwrap_or_default();
        serde_json::from_value(questions)
            .map_err(|_| Error::new("its questions are not a list of texts"))
    }

    /// Sends a call, once. If the wait ends early, the node is told to cancel it.
    pub(crate) fn call(
        &self,
        call: CallToolRequestParams,
        cancel: &Cancel,
    ) -> Result<CallToolResult, Error> {
        let peer = self.peer.clone();
        match wait(cancel, async move { peer.call_tool_once(call).await })?
            .map_err(|error| self.explain(error))?
        {
            CallToolResponse::Complete(result) => Ok(result),
            _ => Err(Error::new(
                "it wants more input or a background task, and neither is supported",
            )),
        }
    }

    fn request(&self, request: ClientRequest, cancel: &Cancel) -> Result<ServerResult, Error> {
        let peer = self.peer.clone();
        wait(cancel, async move { peer.send_request(request).await })?
            .map_err(|error| self.explain(error))
    }

    fn explain(&self, error: ServiceError) -> Error {
        Error::new(match error {
            ServiceError::McpError(error) => {
                let details = error
                    .data
                    .map(|data| format!(" {data}"))
                    .unwrap_or_default();
                let said = quote(&format!("{}{details}", error.message), &self.secrets);
                let cause = self.process.sandbox_clause(&said, false);
                format!("it answered: {said}{cause}")
            }
            ServiceError::ResponseTooLarge { .. } => {
                format!("its answer is over the limit of {} MiB", MAX_BYTES >> 20)
            }
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                format!(
                    "the connection closed{}",
                    self.process.exit_details(&self.secrets)
                )
            }
            error => format!(
                "its answer is not valid MCP: {}",
                quote(&error, &self.secrets)
            ),
        })
    }

    /// Closes the node's input, which asks it to end, and returns at once. Its supervisor sees to
    /// the rest.
    pub(crate) fn close(&self) {
        lock(&self.service).take();
        self.process.end();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

/// The outer error ends the wait; the inner is the node's.
fn handshake(
    process: &Arc<Process>,
    stdout: PipeReader,
    stdin: PipeWriter,
    lifecycle: ClientLifecycleMode,
    cancel: &Cancel,
) -> Result<Result<Service, ClientInitializeError>, Error> {
    let messages = incoming::messages(stdout, Arc::clone(process)).map_err(Error::new)?;
    wait(cancel, async move {
        let reader = pipe::Receiver::from_owned_fd(messages.into()).map_err(Error::new)?;
        let writer = pipe::Sender::from_owned_fd(stdin.into()).map_err(Error::new)?;
        let transport = AsyncRwTransport::new(reader, writer).with_max_line_length(MAX_BYTES);
        let name = Implementation::new("tollgate", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), name)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        Ok(client.serve_with_lifecycle(transport, lifecycle).await)
    })?
}

/// A node's words, fit for an error message.
fn quote(words: &impl ToString, secrets: &Secrets) -> String {
    visible_line(&shorten(&secrets.redact(&words.to_string()), 1000))
}

/// Runs `work` on the runtime, and drops it if `cancel` says so first.
fn wait<T: Send + 'static>(
    cancel: &Cancel,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, Error> {
    cancel.check()?;
    // Not `block_on`, which would panic in a library user's own async code.
    let (sender, outcome) = tollgate_sync::channel(1);
    let task = tollgate_executor::handle()?.spawn(async move { _ = sender.send(work.await) });
    let outcome = outcome.receive(cancel).inspect_err(|_| task.abort())?;
    outcome.ok_or_else(|| Error::new("the MCP client broke off"))
}
