//! One link: turns each line from the node into a request, and keeps the session.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_kernel::Error;
use tollgate_link::FAILED;
use tollgate_sync::{Flag, lock};
use ureq::Agent;
use ureq::http::header::{ACCEPT, CONTENT_TYPE};
use ureq::http::{HeaderMap, HeaderValue, Method};

use crate::exchange::Exchange;
use crate::message::{Sending, failure};
use crate::routing::Routing;
use crate::server::{Outgoing, Server, start_of};

pub(crate) const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
/// For a message that has no answer. Later messages wait for it, since their order matters.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(5);
/// How many streams may stay open after their answer. One that ends leaves its connection for the
/// next request.
const MAX_LINGERING: usize = 2;

pub(crate) struct Bridge {
    pub(crate) server: Arc<Server>,
    pub(crate) session: OnceLock<HeaderValue>,
    /// What the handshake agreed on.
    pub(crate) version: OnceLock<String>,
    pub(crate) routing: Mutex<Routing>,
    output: Mutex<PipeWriter>,
    connections: Mutex<Connections>,
}

/// Each exchange has a client to itself, since a shutdown closes all that a client has.
#[derive(Default)]
struct Connections {
    open: Vec<Open>,
    idle: Vec<Agent>,
}

struct Open {
    /// The request's id, or null for the stream on which the server speaks unasked.
    id: Value,
    agent: Agent,
    abandoned: Flag,
    is_answered: bool,
}

pub(crate) fn start(
    server: Arc<Server>,
    input: PipeReader,
    output: PipeWriter,
) -> Result<Flag, Error> {
    let notices = server.agent(Some(NOTICE_TIMEOUT))?;
    let bridge = Arc::new(Bridge {
        server,
        session: OnceLock::new(),
        version: OnceLock::new(),
        routing: Mutex::default(),
        output: Mutex::new(output),
        connections: Mutex::default(),
    });
    let ended = Flag::default();
    let has_ended = ended.clone();
    let work = move || {
        let lines = BufReader::new(input).lines().map_while(Result::ok);
        for message in lines.filter_map(Sending::new) {
            bridge.dispatch(message, &notices);
        }
        bridge.close(&notices);
        has_ended.set();
    };
    thread::Builder::new().spawn(work).map_err(Error::new)?;
    Ok(ended)
}

impl Bridge {
    /// Hands a message to the node, on one line. In JSON, a line break is only white space.
    pub(crate) fn deliver(&self, message: &str) {
        let line = message.replace(['\r', '\n'], " ") + "\n";
        _ = lock(&self.output).write_all(line.as_bytes());
    }

    pub(crate) fn deliver_error(&self, id: &Value, error: &Value) {
        self.deliver(&json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string());
    }

    pub(crate) fn post<'a>(&self, message: &'a Sending) -> Outgoing<'a> {
        let mut request = self.request(Method::POST);
        request.body = &message.text;
        let headers = &mut request.headers;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(Ok(version)) = message.own_version().map(HeaderValue::from_str) {
            headers.insert(VERSION_HEADER, version);
            lock(&self.routing).add_headers(message, headers);
        }
        request
    }

    /// A request within the session, with no body.
    pub(crate) fn request(&self, method: Method) -> Outgoing<'static> {
        let accepted = match method {
            Method::GET => "text/event-stream",
            _ => "application/json, text/event-stream",
        };
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static(accepted));
        if let Some(session) = self.session.get() {
            headers.insert(SESSION_HEADER, session.clone());
        }
        if let Some(Ok(version)) = self.version.get().map(|it| HeaderValue::from_str(it)) {
            headers.insert(VERSION_HEADER, version);
        }
        Outgoing {
            method,
            headers,
            body: "",
        }
    }

    /// Notes that a request has its answer, and closes the oldest stream that has outlived its own.
    pub(crate) fn note_answered(&self, id: &Value) {
        let open = &mut lock(&self.connections).open;
        let lingering = open.iter().filter(|open| open.is_answered).count();
        if lingering >= MAX_LINGERING {
            let oldest = open.extract_if(.., |open| open.is_answered).next();
            oldest.into_iter().for_each(Open::abandon);
        }
        if let Some(own) = open.iter_mut().find(|open| open.id == *id) {
            own.is_answered = true;
        }
    }

    fn dispatch(self: &Arc<Self>, message: Sending, notices: &Agent) {
        if let Some(id) = message.request_id().cloned() {
            if let Err(error) = self.begin(id.clone(), Some(message)) {
                self.deliver_error(&id, &failure(FAILED, error));
            }
            return;
        }
        // With no handshake, hanging up is the only way to cancel, and nothing else needs saying.
        if self.version.get().is_some()
            && let Ok(response) = self.server.send(notices, &self.post(&message))
        {
            start_of(response, 1024);
        }
        match (message.method(), message.param("requestId")) {
            (Some("notifications/cancelled"), Some(id)) => {
                self.take(id).into_iter().for_each(Open::abandon);
            }
            (Some("notifications/initialized"), _) => _ = self.begin(Value::Null, None),
            _ => {}
        }
    }

    /// Sends `request` on a thread of its own. With none, listens for what the server says unasked.
    fn begin(self: &Arc<Self>, id: Value, request: Option<Sending>) -> Result<(), Error> {
        let idle = lock(&self.connections).idle.pop();
        let agent = idle.map_or_else(|| self.server.agent(None), Ok)?;
        let abandoned = Flag::default();
        lock(&self.connections).open.push(Open {
            id: id.clone(),
            agent: agent.clone(),
            abandoned: abandoned.clone(),
            is_answered: false,
        });
        let bridge = Arc::clone(self);
        let work = move || {
            let exchange = Exchange::new(&bridge, &agent, abandoned);
            match &request {
                Some(request) => exchange.ask(&id, request),
                None => exchange.listen(),
            }
            if let Some(open) = bridge.take(&id) {
                lock(&bridge.connections).idle.push(open.agent);
            }
        };
        thread::Builder::new().spawn(work).map_err(Error::new)?;
        Ok(())
    }

    fn take(&self, id: &Value) -> Option<Open> {
        let open = &mut lock(&self.connections).open;
        open.extract_if(.., |open| open.id == *id).next()
    }

    fn close(&self, notices: &Agent) {
        let connections = std::mem::take(&mut *lock(&self.connections));
        connections.open.into_iter().for_each(Open::abandon);
        if self.session.get().is_some() {
            _ = self.server.send(notices, &self.request(Method::DELETE));
        }
    }
}

impl Open {
    fn abandon(self) {
        self.abandoned.set();
        self.agent.shutdown();
    }
}
