//! Answers the host's requests.
//!
//! Up to protocol 2025-11-25 a question is a request to the host, made in the middle of the call.
//! From 2026-07-28 it is the call's result, and the host repeats the call with the answer. Either
//! way the call waits on its worker.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientResult, CustomRequest,
    CustomResult, ElicitRequest, ErrorCode, Implementation, InputRequest, InputRequiredResult,
    ListToolsResult, PaginatedRequestParams, RequestMetaObject, ServerCapabilities, ServerConfig,
    ServerRequest, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tollgate_kernel::{Answer, Call, Error, Outcome, Question, Record};
use tollgate_sync::{Flag, lock};

use crate::calls::Step;
use crate::tool_list::ToolList;
use crate::workers::{MAX_CALLS, Running, Workers};
use crate::{form, present, progress};

/// The extension by which a Tollgate client learns a call's questions beforehand, to ask them along
/// with its own.
const QUESTIONS: &str = "tollgate/questions";
/// In a call's `_meta`: the questions to which that client's operator has said yes.
const APPROVED: &str = "tollgate/approved";
/// In a form's `_meta`: the request of its call, on whose stream it travels over HTTP.
const ASKED_FOR: &str = "tollgate/request";
const RELAYED: &str = "the calling tollgate's approver";

const INSTRUCTIONS: &str = "Every call passes Tollgate's policy. An error that starts with \
    LAYER n BLOCK is the operator's decision: report it, and do not work around it. A successful \
    result ends with its receipt.";
const NO_FORMS: &str = "This MCP host cannot show Tollgate's questions. The operator can change \
    the setting named above, or send questions elsewhere with autonomy.approver_channel.";

type Context = RequestContext<RoleServer>;

pub(crate) struct Handler {
    workers: Workers,
    tools: Arc<ToolList>,
    is_initialized: Flag,
    session_id: String,
    waiting: Mutex<Waiting>,
}

/// The calls whose question went out as a result, by the number that the host must give back.
#[derive(Default)]
struct Waiting {
    calls: BTreeMap<u64, (Running, oneshot::Sender<Answer>)>,
    last: u64,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let mut capabilities = tools.enable_tool_list_changed().build();
        capabilities.experimental = Some([(QUESTIONS.into(), Default::default())].into());
        let name = Implementation::new("tollgate", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities)
            .with_server_info(name)
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.list().await.map_err(internal)?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.is_initialized.set() {
            return;
        }
        let mut changes = self.tools.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                _ = context.peer.notify_tool_list_changed().await;
            }
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        Some(filter)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.tools.changes();
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                _ = changes.changed() => drop(subscription.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let response = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(Error::Cancelled),
            response = self.call(request, &context) => response,
        };
        Ok(response.unwrap_or_else(|error| present::failure(error).into()))
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: Context,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != QUESTIONS {
            return Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("no method {:?}", request.method),
                None,
            ));
        }
        let params = CallToolRequestParams::deserialize(request.params.unwrap_or_default());
        let params = params.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let call = Call::new(params.name, params.arguments.unwrap_or_default().into());
        let questions = self.workers.run(move |calls| calls.questions(&call));
        let questions = questions.await.map_err(internal)?;
        Ok(CustomResult::new(json!({ "questions": questions })))
    }
}

impl Handler {
    pub(crate) fn new(workers: Workers, tools: Arc<ToolList>, session_id: String) -> Self {
        Self {
            workers,
            tools,
            is_initialized: Flag::default(),
            session_id,
            waiting: Mutex::default(),
        }
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, Error> {
        let call = Call::new(request.name, request.arguments.unwrap_or_default().into());
        if call.tool == present::VERIFY_CLAIM {
            let verified = self.workers.run(move |calls| calls.verify(&call)).await??;
            return Ok(CallToolResult::structured(json!({ "verified": verified })).into());
        }
        let mut running = match request.request_state {
            Some(state) => self.resume(
                &call,
                &state,
                request.input_responses.unwrap_or_default().get("approval"),
            )?,
            None => self.workers.start(call)?,
        };
        let mut note = None;
        let mut reporting = pin!(progress::report(running.state.clone(), context));
        loop {
            let step = tokio::select! {
                biased;
                step = running.steps.recv() => step,
                () = &mut reporting => None,
            };
            let step = step.ok_or_else(|| Error::new("the call broke off; it may have run"))?;
            let (question, answers) = match step {
                Step::Done(record) => {
                    // Someone else may have been asked in the host's place.
                    let note = note.filter(|_| had_nobody_to_ask(&record));
                    return Ok(present::result(&record, note).into());
                }
                Step::Ask(question, answers) => (question, answers),
            };
            if is_approved(&question, context) {
                _ = answers.send(Answer::Once(RELAYED.into()));
                continue;
            }
            match form_for(&question, context) {
                // Dropping `answers` tells the call that there is nobody to ask.
                Err(why) => note = Some(why),
                Ok(form) if takes_questions_as_results(context) => {
                    return Ok(self.suspend(running, answers, form).into());
                }
                // A task of its own, which outlives a cancelled call and so can take the form back.
                Ok(form) => _ = tokio::spawn(elicit(context.clone(), form, answers)),
            }
        }
    }

    fn suspend(
        &self,
        running: Running,
        answers: oneshot::Sender<Answer>,
        form: ElicitRequest,
    ) -> InputRequiredResult {
        let mut waiting = lock(&self.waiting);
        waiting.last += 1;
        let number = waiting.last;
        waiting.calls.insert(number, (running, answers));
        // A host need not come back. Forgetting the oldest cancels it, and keeps workers free for
        // other calls.
        if waiting.calls.len() > MAX_CALLS as usize / 2 {
            waiting.calls.pop_first();
        }
        let state = format!("{}:{number}", self.session_id);
        InputRequiredResult::new(
            Some([("approval".into(), InputRequest::Elicitation(form))].into()),
            Some(state),
        )
    }

    /// Hands the answer to the call that asked. It serves once, and only for the very call that was
    /// shown.
    fn resume(&self, call: &Call, state: &str, response: Option<&Value>) -> Result<Running, Error> {
        let ours = format!("{}:", self.session_id);
        let number = state
            .strip_prefix(&ours)
            .and_then(|number| number.parse().ok());
        let waiting = number.and_then(|number| lock(&self.waiting).calls.remove(&number));
        let stale = || {
            Error::new("nothing ran: no open question belongs to this call; make the call afresh")
        };
        let (running, answers) = waiting
            .filter(|(running, _)| *running.call == *call)
            .ok_or_else(stale)?;
        let result = response.and_then(|response| Deserialize::deserialize(response).ok());
        _ = answers.send(result.as_ref().map_or(Answer::Denied, form::answer));
        Ok(running)
    }
}

fn internal(error: Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

fn had_nobody_to_ask(record: &Record) -> bool {
    match &record.outcome {
        Outcome::Unapproved { answer, .. } => *answer == Answer::Nobody,
        // A command that was refused a host fails in its own words.
        _ => !record.ok(),
    }
}

fn takes_questions_as_results(context: &Context) -> bool {
    let version = context.protocol_version();
    version.is_some_and(|version| !version.has_initialize())
}

/// Whether a calling Tollgate's operator said yes. The extension carries the very words that they
/// were shown, so a question that has changed since is not covered.
fn is_approved(question: &Question, context: &Context) -> bool {
    let reasons: Value = question
        .reasons
        .iter()
        .map(|reason| reason.message.as_str())
        .collect();
    context.meta.get(APPROVED) == Some(&reasons)
}

fn form_for(question: &Question, context: &Context) -> Result<ElicitRequest, String> {
    match context
        .client_capabilities()
        .and_then(|capabilities| capabilities.elicitation)
    {
        Some(elicitation) if elicitation.supports_form() => form::request(question),
        _ => Err(NO_FORMS.into()),
    }
}

/// Puts the form to the host, and takes it back if the call stops waiting.
async fn elicit(call: Context, form: ElicitRequest, mut answers: oneshot::Sender<Answer>) {
    let mut meta = RequestMetaObject::new();
    meta.insert(ASKED_FOR.into(), json!(call.id));
    let request = call.peer.send_cancellable_request(
        ServerRequest::ElicitRequest(form),
        PeerRequestOptions::no_options().with_meta(meta),
    );
    let Ok(mut request) = request.await else {
        return;
    };
    tokio::select! {
        response = &mut request.rx => {
            if let Ok(Ok(ClientResult::ElicitResult(result))) = response {
                _ = answers.send(form::answer(&result));
            }
        }
        () = answers.closed() => {
            _ = request.cancel(Some("the call is no longer waiting".into())).await;
        }
    }
}
