//! Offers an MCP server over Streamable HTTP, as a route of the gateway.
//!
//! Each session becomes a stream of JSON lines, as standard input and output are, so one server
//! serves both transports. The gateway has checked the host, the origin and the credentials before
//! a request comes here.
#![forbid(unsafe_code)]

mod refusal;
mod reply;
mod request;
mod routes;
mod session;
mod sessions;

use std::sync::Mutex;
use std::thread;

use axum::http::header::ACCESS_CONTROL_EXPOSE_HEADERS;
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::io::DuplexStream;
use tollgate_kernel::{Cancel, Sender};
use tollgate_sync::{Receiver, channel, lock};

use crate::refusal::Refusal;
use crate::request::{Message, SESSION_HEADER};
use crate::sessions::{MAX_SESSIONS, Sessions};

/// Whom a session belongs to. Nobody else can use it, or learn that it exists.
#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::exhaustive_structs, reason = "the caller builds it")]
pub struct Owner {
    /// Who the calls are for.
    pub sender: Sender,
    /// Whether a token or a password shows that, and not only an address.
    pub has_credential: bool,
}

/// Answers the requests to `/mcp`.
pub struct Endpoint {
    sessions: Mutex<Sessions>,
}

/// The sessions that an [`Endpoint`] opens, each of which needs a server.
pub struct Arrivals(Receiver<(Owner, DuplexStream)>);

impl Endpoint {
    /// An endpoint with no sessions yet.
    pub fn new() -> (Self, Arrivals) {
        // With room for every session, the async thread never waits to send.
        let (arrive, arrivals) = channel(MAX_SESSIONS);
        let sessions = Mutex::new(Sessions::new(arrive));
        (Self { sessions }, Arrivals(arrivals))
    }

    /// Answers one request from `owner`.
    pub async fn answer(&self, owner: Owner, request: Request<String>) -> Response {
        let headers = request.headers();
        let response = match *request.method() {
            Method::POST => self.post(&owner, headers, request.body()).await,
            Method::GET if headers.contains_key(SESSION_HEADER) => self.listen(&owner, headers),
            Method::DELETE if headers.contains_key(SESSION_HEADER) => self.end(&owner, headers),
            _ => Err(Refusal::wrong_method()),
        };
        // A page from an origin that the gateway allows must be able to read its session's id.
        let exposed = [(ACCESS_CONTROL_EXPOSE_HEADERS, SESSION_HEADER)];
        (exposed, response).into_response()
    }

    async fn post(
        &self,
        owner: &Owner,
        headers: &HeaderMap,
        body: &str,
    ) -> Result<Response, Refusal> {
        let message = Message::read(headers, body)?;
        let id = message.request_id().cloned();
        let response = match id {
            Some(_) => self.request(owner, headers, message).await,
            None => self.notice(owner, headers, &message),
        };
        response.map_err(|refusal| refusal.answering(id))
    }

    async fn request(
        &self,
        owner: &Owner,
        headers: &HeaderMap,
        message: Message,
    ) -> Result<Response, Refusal> {
        let opens = message.method() == Some("initialize") && !message.is_stateless;
        let session = {
            let mut sessions = lock(&self.sessions);
            sessions.check_load(owner)?;
            if message.is_stateless {
                sessions.shared(owner)?
            } else if opens {
                sessions.open(owner)?
            } else {
                sessions.find(owner, headers)?
            }
        };
        let takes_stream = message.takes_stream;
        let mut response = reply::to_request(session.request(message), takes_stream).await;
        if let Some(Ok(id)) = session
            .id
            .as_deref()
            .filter(|_| opens)
            .map(HeaderValue::from_str)
        {
            response.headers_mut().insert(SESSION_HEADER, id);
        }
        Ok(response)
    }

    /// Takes a notification, or the answer to a question.
    fn notice(
        &self,
        owner: &Owner,
        headers: &HeaderMap,
        message: &Message,
    ) -> Result<Response, Refusal> {
        // With no session, an id could be any client's. Such a client cancels by hanging up.
        if !message.is_stateless {
            lock(&self.sessions).find(owner, headers)?.notice(message);
        }
        Ok(StatusCode::ACCEPTED.into_response())
    }

    fn listen(&self, owner: &Owner, headers: &HeaderMap) -> Result<Response, Refusal> {
        let session = lock(&self.sessions).find(owner, headers)?;
        Ok(reply::stream(None, session.listen()))
    }

    fn end(&self, owner: &Owner, headers: &HeaderMap) -> Result<Response, Refusal> {
        lock(&self.sessions).find(owner, headers)?.close();
        Ok(StatusCode::OK.into_response())
    }
}

impl Arrivals {
    /// Gives each session to `serve`, on a thread of its own. After `shutdown`, it returns once
    /// they all have.
    pub fn serve(self, shutdown: &Cancel, serve: &(dyn Fn(Owner, DuplexStream) + Sync)) {
        thread::scope(|scope| {
            while let Ok(Some((owner, stream))) = self.0.receive(shutdown) {
                // With no thread to be had, the stream closes, and its request gets an error.
                _ = thread::Builder::new().spawn_scoped(scope, move || serve(owner, stream));
            }
        });
    }
}
