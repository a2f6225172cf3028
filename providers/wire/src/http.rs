//! One request, on a thread of its own so that the caller can give up at any moment.

use std::io::{ErrorKind, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Receiver, Sender, channel, lock};
use ureq::config::Config;
use ureq::http::{HeaderValue, Uri};
use ureq::{Agent, Proxy, RequestBuilder};

use crate::address::Address;
use crate::error::RequestError;
use crate::wait;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_LOOKUP_BYTES: usize = 1 << 20;
const MAX_ERROR_BYTES: u64 = 64 << 10;

/// Some bytes of the body; none at its end.
type Chunk = Result<Vec<u8>, RequestError>;

enum Request {
    /// JSON for the API.
    Post(String),
    Get(Uri),
}

pub(crate) struct Http {
    pub(crate) address: Address,
    headers: Vec<(&'static str, HeaderValue)>,
    proxy: Option<Proxy>,
    timeout: Duration,
    /// Kept for their open connections. A request has one to itself, since a shutdown closes all
    /// that it has.
    idle: Mutex<Vec<Agent>>,
}

impl Http {
    pub(crate) fn new(
        address: Address,
        headers: Vec<(&'static str, String)>,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let header = |(name, text): (_, String)| {
            let mut value = HeaderValue::from_str(&text)
                .ok()
                .filter(|_| text.is_ascii())?;
            value.set_sensitive(true);
            Some((name, value))
        };
        let bad_key = || {
            Error::new("the API key holds a line break or a character outside ASCII; copy it again")
        };
        let headers = headers
            .into_iter()
            .map(header)
            .collect::<Option<_>>()
            .ok_or_else(bad_key)?;
        // Any longer, and the clock could overflow.
        let timeout = timeout.min(Duration::from_secs(u32::MAX.into()));
        Ok(Self {
            proxy: tollgate_net::proxy(&address.0)?,
            address,
            headers,
            timeout,
            idle: Mutex::default(),
        })
    }

    pub(crate) fn post(self: &Arc<Self>, json: String) -> Result<Body, RequestError> {
        self.start(Request::Post(json))
    }

    /// The JSON at `path` beside the API, if the server gives it soon.
    pub(crate) fn look_up(self: &Arc<Self>, path: &str, cancel: &Cancel) -> Option<Value> {
        let url = self.address.beside_api(path)?;
        let mut body = self.start(Request::Get(url)).ok()?;
        let deadline = cancel.or_after(LOOKUP_TIMEOUT);
        let mut bytes = Vec::new();
        while bytes.len() <= MAX_LOOKUP_BYTES {
            let chunk = body.next(&deadline).ok()?;
            if chunk.is_empty() {
                return tollgate_text::json::parse(&bytes).ok();
            }
            bytes.extend(chunk);
        }
        None
    }

    fn start(self: &Arc<Self>, request: Request) -> Result<Body, RequestError> {
        let idle = lock(&self.idle).pop();
        let agent = idle.unwrap_or_else(|| tollgate_net::agent(self.configure()));
        let (sender, chunks) = channel(16);
        let body = Body {
            chunks,
            http: Arc::clone(self),
            agent: Some(agent.clone()),
        };
        let http = Arc::clone(self);
        let work = move || {
            let end = http.relay(&agent, &request, &sender).map(|()| Vec::new());
            _ = sender.send(end);
        };
        std::thread::Builder::new()
            .spawn(work)
            .map_err(Error::new)?;
        Ok(body)
    }

    /// Passes the body on until it ends or nobody listens.
    fn relay(
        &self,
        agent: &Agent,
        request: &Request,
        sender: &Sender<Chunk>,
    ) -> Result<(), RequestError> {
        let response = match request {
            Request::Get(url) => self.with_headers(agent.get(url)).call(),
            Request::Post(json) => self
                .with_headers(agent.post(&self.address.0))
                .content_type("application/json")
                .send(json),
        };
        let response = response.map_err(|error| self.transport_error(&error))?;
        let (head, body) = response.into_parts();
        let mut reader = body.into_reader();
        let mut buffer = vec![0; 16 << 10];
        if !head.status.is_success() {
            buffer.clear();
            // The status says enough, should the body break off.
            let _ = reader.take(MAX_ERROR_BYTES).read_to_end(&mut buffer);
            let error =
                RequestError::status(head.status.as_u16(), &String::from_utf8_lossy(&buffer));
            return Err(RequestError {
                wait: wait::in_headers(&head.headers).or(error.wait),
                ..error
            });
        }
        loop {
            let chunk = match reader.read(&mut buffer).map_err(ureq::Error::from) {
                Ok(length) => buffer.get(..length).unwrap_or_default(),
                Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => continue,
                Err(ureq::Error::Timeout(_)) => return Err(RequestError::silence(self.timeout)),
                Err(_) => return Err(RequestError::dropped()),
            };
            if chunk.is_empty() || sender.send(Ok(chunk.to_vec())).is_err() {
                return Ok(());
            }
        }
    }

    fn with_headers<B>(&self, mut request: RequestBuilder<B>) -> RequestBuilder<B> {
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        request
    }

    fn transport_error(&self, error: &ureq::Error) -> RequestError {
        use ureq::Timeout::{Connect, Resolve};
        let mut failure = match error {
            ureq::Error::Timeout(phase) if !matches!(phase, Connect | Resolve) => {
                return RequestError::silence(self.timeout);
            }
            _ => RequestError::transport(error),
        };
        if let Some(proxy) = &self.proxy {
            failure.cause += &format!(", through the proxy {}:{}", proxy.host(), proxy.port());
        }
        failure
    }

    fn configure(&self) -> Config {
        tollgate_net::config(self.proxy.clone())
            // A server that compresses a stream holds its pieces back.
            .accept_encoding("identity")
            .timeout_connect(Some(self.timeout.min(CONNECT_TIMEOUT)))
            .timeout_per_read(Some(self.timeout))
            .timeout_per_write(Some(self.timeout))
            .build()
    }
}

/// The body of an answer, as it arrives.
pub(crate) struct Body {
    chunks: Receiver<Chunk>,
    http: Arc<Http>,
    agent: Option<Agent>,
}

impl Body {
    pub(crate) fn next(&mut self, cancel: &Cancel) -> Chunk {
        // A server that never pauses must not outrun the token, so that is checked first.
        match cancel.check().and_then(|()| self.chunks.receive(cancel)) {
            Ok(Some(chunk)) => chunk,
            Ok(None) => Err(RequestError::dropped()),
            Err(error) => {
                // Hanging up stops the model, and ends the thread that waits for it.
                if let Some(agent) = self.agent.take() {
                    agent.shutdown();
                }
                Err(error.into())
            }
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        lock(&self.http.idle).extend(self.agent.take());
    }
}
