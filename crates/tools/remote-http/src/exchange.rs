//! One request and its answer, which comes as JSON or at the end of a stream of events.

use std::io::{BufRead, BufReader, ErrorKind};
use std::time::Duration;

use serde_json::Value;
use tollgate_kernel::Cancel;
use tollgate_link::{FAILED, MAX_MESSAGE_BYTES, SESSION_EXPIRED};
use tollgate_sync::{Flag, lock, sleep};
use ureq::http::{HeaderValue, Method, Response, StatusCode};
use ureq::{Agent, Body};

use crate::bridge::{Bridge, SESSION_HEADER};
use crate::events::{Events, Position};
use crate::message::{Received, Sending, failure};
use crate::oauth::challenge;
use crate::server::{Outgoing, header, start_of};

const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// The bounds on the pause before a stream is opened again.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// Each error is the `error` of a JSON-RPC answer.
pub(crate) struct Exchange<'a> {
    bridge: &'a Bridge,
    agent: &'a Agent,
    cancel: Cancel,
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(bridge: &'a Bridge, agent: &'a Agent, abandoned: Flag) -> Self {
        Self {
            bridge,
            agent,
            cancel: Cancel::default().or_when(abandoned),
        }
    }

    /// Unless it is abandoned, the request gets one answer: the server's, or an error.
    pub(crate) fn ask(&self, id: &Value, request: &Sending) {
        if let Err(error) = self.try_to_ask(id, request)
            && self.cancel.check().is_ok()
        {
            self.bridge.deliver_error(id, &error);
        }
    }

    /// Passes on what the server says unasked, for as long as it offers such a stream.
    pub(crate) fn listen(&self) {
        let mut position = Position::default();
        let mut pause = MIN_PAUSE;
        let mut has_listened = false;
        loop {
            let response = self.bridge.server.send(self.agent, &self.get(&position));
            match response {
                Ok(response) if response.status().is_success() && is_stream(&response) => {
                    has_listened = true;
                    let mut events = events(response);
                    while let Ok(Some(message)) = events.next(&mut position) {
                        self.bridge.deliver(&message);
                        pause = MIN_PAUSE;
                    }
                }
                // The server has forgotten the session, so it may be a new one with other tools.
                Ok(response) if has_listened && matches!(response.status().as_u16(), 400 | 404) => {
                    return self.bridge.deliver(LIST_CHANGED);
                }
                Ok(_) if !has_listened => return,
                _ => {}
            }
            if sleep(pause, &self.cancel).is_err() {
                return;
            }
            pause = MAX_PAUSE.min(pause * 2);
        }
    }

    fn try_to_ask(&self, id: &Value, request: &Sending) -> Result<(), Value> {
        let response = self.send(&self.bridge.post(request))?;
        if !response.status().is_success() {
            return Err(self.refusal(response));
        }
        if request.method() == Some("initialize")
            && let Some(session) = response.headers().get(SESSION_HEADER)
        {
            self.bridge.session.get_or_init(|| session.clone());
        }
        if is_stream(&response) {
            return self.follow(id, request, response);
        }
        let body = start_of(response, MAX_MESSAGE_BYTES + 1);
        if body.len() > MAX_MESSAGE_BYTES {
            return Err(too_large());
        }
        if Received::new(&body).is_some() && self.pass_on(&body, id, request) {
            return Ok(());
        }
        let (name, body) = (&self.bridge.server.name, self.bridge.server.quote(&body));
        let words = format!("its answer is not MCP (is nodes.{name}.url right?): {body}");
        Err(failure(FAILED, words))
    }

    /// A server may close a stream before the answer, if it has given an event's id to resume from.
    fn follow(
        &self,
        id: &Value,
        request: &Sending,
        mut response: Response<Body>,
    ) -> Result<(), Value> {
        let closed = || failure(FAILED, "the connection closed before the answer");
        let mut position = Position::default();
        loop {
            let mut events = events(response);
            loop {
                match events.next(&mut position) {
                    Ok(Some(message)) if self.pass_on(&message, id, request) => {
                        // Only a stream that has been read to its end leaves its connection open.
                        _ = events.next(&mut position);
                        return Ok(());
                    }
                    Ok(Some(_)) => {}
                    Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                        return Err(too_large());
                    }
                    Ok(None) | Err(_) => break,
                }
            }
            position.last_id.as_ref().ok_or_else(closed)?;
            let pause = position.retry.unwrap_or(MIN_PAUSE);
            sleep(pause.clamp(MIN_PAUSE / 10, MAX_PAUSE), &self.cancel).map_err(|_| closed())?;
            response = self.send(&self.get(&position))?;
            if !response.status().is_success() || !is_stream(&response) {
                return Err(closed());
            }
        }
    }

    /// Delivers a message, and returns whether it was the answer.
    fn pass_on(&self, message: &str, id: &Value, request: &Sending) -> bool {
        let answer = Received::new(message).filter(|message| message.answers(id));
        if let Some(answer) = &answer {
            self.learn(answer, request);
            self.bridge.note_answered(id);
        }
        self.bridge.deliver(message);
        answer.is_some()
    }

    /// Keeps what later requests must repeat in their headers.
    fn learn(&self, answer: &Received<'_>, request: &Sending) {
        match request.method() {
            Some("initialize") => {
                let result: Value = answer.result().unwrap_or_default();
                if let Some(version) = result.get("protocolVersion").and_then(Value::as_str) {
                    self.bridge.version.get_or_init(|| version.into());
                }
            }
            Some("tools/list") if request.own_version().is_some() => {
                lock(&self.bridge.routing).learn(answer.raw_result().unwrap_or_default());
            }
            _ => {}
        }
    }

    fn get(&self, position: &Position) -> Outgoing<'static> {
        let mut request = self.bridge.request(Method::GET);
        if let Some(Ok(id)) = position.last_id.as_deref().map(HeaderValue::from_str) {
            request.headers.insert("last-event-id", id);
        }
        request
    }

    fn send(&self, request: &Outgoing<'_>) -> Result<Response<Body>, Value> {
        let response = self.bridge.server.send(self.agent, request);
        response.map_err(|error| failure(FAILED, error))
    }

    fn refusal(&self, response: Response<Body>) -> Value {
        let server = &self.bridge.server;
        let (name, status) = (&server.name, response.status());
        if status == StatusCode::NOT_FOUND && self.bridge.session.get().is_some() {
            return failure(SESSION_EXPIRED, "it has forgotten the session");
        }
        let scope = challenge(&response, "scope");
        let fix = match (status.as_u16(), server.credentials.fixed_token(), scope) {
            (401, Some(setting), _) => format!("; check the token that {setting} names"),
            (401, None, _) => format!(
                "; sign in with `tollgate login {name}`, or give a token in nodes.{name}.token_env"
            ),
            (403, None, Some(scope)) => format!(
                "; add {:?} to nodes.{name}.oauth.scopes, and run `tollgate login {name}`",
                server.quote(&scope)
            ),
            (300..=399 | 404 | 405, ..) => format!(
                "; nodes.{name}.url must be its Streamable HTTP address, which often ends in /mcp"
            ),
            _ => String::new(),
        };
        let body = start_of(response, MAX_ERROR_BYTES);
        let error = Received::new(&body).and_then(|message| message.error());
        match error {
            Some(error) if !matches!(status.as_u16(), 401 | 403) => error,
            _ if body.trim().is_empty() => failure(FAILED, format!("HTTP {status}{fix}")),
            _ => failure(
                FAILED,
                format!("HTTP {status} ({}){fix}", server.quote(&body)),
            ),
        }
    }
}

fn is_stream(response: &Response<Body>) -> bool {
    let kind = header(response, "content-type").unwrap_or_default();
    kind.to_ascii_lowercase().starts_with("text/event-stream")
}

fn events(response: Response<Body>) -> Events<impl BufRead> {
    Events::new(BufReader::new(response.into_body().into_reader()))
}

fn too_large() -> Value {
    let limit = MAX_MESSAGE_BYTES >> 20;
    failure(
        FAILED,
        format!("its answer is over the limit of {limit} MiB"),
    )
}
