//! One connection to a node, behind blocking calls that can be cancelled.

use std::collections::BTreeSet;
use std::io::{PipeReader, PipeWriter};
use std::sync::Mutex;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, CustomRequest,
    ErrorCode, ListToolsRequest, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
    ServerResult, SubscriptionFilter, SubscriptionsListenRequest, SubscriptionsListenRequestParams,
    Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions,
    RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, Peer, RoleClient, ServiceError};
use serde_json::json;
use tokio::net::unix::pipe;
use tokio::sync::mpsc::{Sender, channel};
use tollgate_kernel::{Cancel, Error, Redactor};
use tollgate_sync::lock;
use tollgate_text::{Secrets, visible_line};

use crate::carrier::Carrier;
use crate::incoming::{self, MAX_BYTES};
use crate::listing::MAX_TOOLS;
use crate::node::Node;
use crate::notices::Notices;
use crate::offer::shorten;

const MAX_PAGES: usize = 1000;

/// The extension by which a Tollgate node tells what it would ask about a call.
const QUESTIONS: &str = "tollgate/questions";

type Service = RunningService<RoleClient, Notices>;

pub(crate) struct Connection {
    peer: Peer<RoleClient>,
    service: Mutex<Option<Service>>,
    pub(crate) carrier: Carrier,
    notices: Notices,
    secrets: Secrets,
}

/// What a running call tells the thread that waits for it.
enum Step {
    Progress(String),
    Done(Box<Result<ServerResult, ServiceError>>),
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
            let (carrier, from_node, to_node) = Carrier::start(node)?;
            let notices = Notices::new(node.tools_changed.clone());
            let messages = incoming::messages(from_node, carrier.process().cloned());
            let outcome = messages.map_err(Error::new).and_then(|messages| {
                handshake(notices.clone(), messages, to_node, lifecycle, cancel)
            });
            let outcome = outcome.inspect_err(|_| carrier.end());
            if matches!(outcome, Err(Error::TimedOut)) {
                // It may have printed why, such as a question that it waits to have answered.
                return Err(Error::new(format!(
                    "{}{}",
                    settings.no_answer(name),
                    carrier.exit_details(secrets)
                )));
            }
            let error = match outcome? {
                Ok(service) => {
                    return Ok(Self {
                        peer: service.peer().clone(),
                        service: Mutex::new(Some(service)),
                        carrier,
                        notices,
                        secrets: secrets.clone(),
                    });
                }
                Err(error) => error,
            };
            carrier.end();
            match error {
                ClientInitializeError::JsonRpcError(error) if is_from_link(&error) => {
                    let error = quote(&refusal.unwrap_or(error.message), secrets);
                    return Err(Error::new(error));
                }
                ClientInitializeError::JsonRpcError(error) => {
                    _ = refusal.get_or_insert(error.message)
                }
                _ if refusal.is_some() => {}
                ClientInitializeError::ConnectionClosed(_)
                | ClientInitializeError::TransportError { .. } => {
                    return Err(Error::new(format!(
                        "it ended before it answered{}",
                        carrier.exit_details(secrets)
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
                Err(ServiceError::McpError(error)) if may_have_ended && !is_from_link(&error) => {
                    return Ok(tools);
                }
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

    /// Sends a call, once, and has `show` told of its progress. If the wait ends early, the node is
    /// told to cancel it.
    ///
    /// `None` means that the server had forgotten the session, and so ran nothing.
    pub(crate) fn call(
        &self,
        call: CallToolRequestParams,
        show: &dyn Fn(&str),
        cancel: &Cancel,
    ) -> Result<Option<CallToolResult>, Error> {
        cancel.check()?;
        let (sender, mut steps) = channel(1);
        let running = run(self.peer.clone(), self.notices.clone(), call, sender);
        tollgate_executor::handle()?.spawn(running);
        let outcome = loop {
            let step;
            (step, steps) = wait(cancel, async move { (steps.recv().await, steps) })?;
            match step.ok_or_else(broke_off)? {
                Step::Progress(line) => show(&(quote(&line, &self.secrets) + "\n")),
                Step::Done(outcome) => break *outcome,
            }
        };
        match outcome {
            Ok(ServerResult::CallToolResult(result)) => Ok(Some(result)),
            Ok(ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_)) => {
                Ok(Some(CallToolResult::default()))
            }
            Ok(ServerResult::InputRequiredResult(_) | ServerResult::CreateTaskResult(_)) => Err(
                Error::new("it wants more input or a background task, and neither is supported"),
            ),
            Ok(_) => Err(self.explain(ServiceError::UnexpectedResponse)),
            Err(ServiceError::McpError(error))
                if error.code.0 == tollgate_link::SESSION_EXPIRED =>
            {
                Ok(None)
            }
            Err(error) => Err(self.explain(error)),
        }
    }

    fn request(&self, request: ClientRequest, cancel: &Cancel) -> Result<ServerResult, Error> {
        let peer = self.peer.clone();
        wait(cancel, async move { peer.send_request(request).await })?
            .map_err(|error| self.explain(error))
    }

    fn explain(&self, error: ServiceError) -> Error {
        Error::new(match error {
            ServiceError::McpError(error) if is_from_link(&error) => {
                quote(&error.message, &self.secrets)
            }
            ServiceError::McpError(error) => {
                let details = error
                    .data
                    .map(|data| format!(" {data}"))
                    .unwrap_or_default();
                let said = quote(&format!("{}{details}", error.message), &self.secrets);
                let cause = self.carrier.sandbox_clause(&said);
                format!("it answered: {said}{cause}")
            }
            ServiceError::ResponseTooLarge { .. } => {
                format!("its answer is over the limit of {} MiB", MAX_BYTES >> 20)
            }
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                format!(
                    "the connection closed{}",
                    self.carrier.exit_details(&self.secrets)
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
        self.carrier.end();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

/// The outer error ends the wait; the inner is the node's.
fn handshake(
    notices: Notices,
    messages: PipeReader,
    to_node: PipeWriter,
    lifecycle: ClientLifecycleMode,
    cancel: &Cancel,
) -> Result<Result<Service, ClientInitializeError>, Error> {
    wait(cancel, async move {
        let reader = pipe::Receiver::from_owned_fd(messages.into()).map_err(Error::new)?;
        let writer = pipe::Sender::from_owned_fd(to_node.into()).map_err(Error::new)?;
        let transport = AsyncRwTransport::new(reader, writer).with_max_line_length(MAX_BYTES);
        let service = notices.serve_with_lifecycle(transport, lifecycle).await;
        if let Ok(service) = &service {
            tokio::spawn(subscribe(service.peer().clone()));
        }
        Ok(service)
    })?
}

/// From protocol 2026-07-28 on, a node tells of a change to its tools only if it is asked to. The
/// request stays open for as long as the connection does.
async fn subscribe(node: Peer<RoleClient>) {
    let Some(info) = node.peer_info() else { return };
    let tools = info.capabilities.tools.as_ref();
    if info.protocol_version.has_initialize() || tools.and_then(|it| it.list_changed) != Some(true)
    {
        return;
    }
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = Some(true);
    let request = SubscriptionsListenRequest::new(SubscriptionsListenRequestParams::new(filter));
    _ = node.send_request(request.into()).await;
}

/// Makes a call, and cancels it if nobody takes its `steps` any more.
async fn run(
    node: Peer<RoleClient>,
    notices: Notices,
    call: CallToolRequestParams,
    steps: Sender<Step>,
) {
    let request = CallToolRequest::new(call).into();
    let sent = node.send_cancellable_request(request, PeerRequestOptions::no_options());
    let mut request = match sent.await {
        Ok(request) => request,
        Err(error) => return drop(steps.send(Step::Done(Err(error).into())).await),
    };
    let mut progress = notices.follow(request.progress_token.clone());
    let outcome = loop {
        tokio::select! {
            biased;
            () = steps.closed() => return drop(request.cancel(None).await),
            Some(line) = progress.recv() => drop(steps.send(Step::Progress(line)).await),
            outcome = &mut request.rx => break outcome,
        }
    };
    let outcome = outcome.unwrap_or(Err(ServiceError::TransportClosed));
    _ = steps.send(Step::Done(outcome.into())).await;
}

/// Whether the link to a URL gave this error, and not the node.
fn is_from_link(error: &ErrorData) -> bool {
    let codes = [tollgate_link::FAILED, tollgate_link::SESSION_EXPIRED];
    codes.map(ErrorCode).contains(&error.code)
}

fn broke_off() -> Error {
    Error::new("the MCP client broke off")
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
    outcome.ok_or_else(broke_off)
}
