//! One POST, on a thread of its own so that the caller can give up at any moment.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tollgate_kernel::{Cancel, Error};
use ureq::config::Config;
use ureq::http::{HeaderMap, HeaderValue};
use ureq::{Agent, Proxy};

use crate::address::Address;
use crate::fault::Fault;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);
const ERROR_BYTES: u64 = 64 << 10;

/// Some bytes of the body; none at its end.
type Chunk = Result<Vec<u8>, Fault>;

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

    pub(crate) fn post(self: &Arc<Self>, json: String) -> Result<Body, Fault> {
        let agent = self
            .idle()
            .pop()
            .unwrap_or_else(|| tollgate_net::agent(self.configure()));
        let ((sender, chunks), http, lent) = (sync_channel(16), Arc::clone(self), agent.clone());
        let work = move || {
            sender
                .send(http.relay(&lent, &json, &sender).map(|()| Vec::new()))
                .is_ok()
        };
        std::thread::Builder::new()
            .spawn(work)
            .map_err(Error::new)?;
        Ok(Body {
            chunks,
            http: Arc::clone(self),
            agent: Some(agent),
        })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Agent>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes the body on until it ends or nobody listens.
    fn relay(&self, agent: &Agent, json: &str, sender: &SyncSender<Chunk>) -> Result<(), Fault> {
        let mut request = agent.post(&self.address.0);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let response = request
            .content_type("application/json")
            .send(json)
            .map_err(|error| self.fault(&error))?;
        let (head, body) = response.into_parts();
        let (mut reader, mut buffer) = (body.into_reader(), vec![0; 16 << 10]);
        if !head.status.is_success() {
            buffer.clear();
            // The status says enough, should the body break off.
            let _ = reader.take(ERROR_BYTES).read_to_end(&mut buffer);
            let fault = Fault::status(head.status.as_u16(), &String::from_utf8_lossy(&buffer));
            return Err(Fault {
                wait: retry_after(&head.headers),
                ..fault
            });
        }
        loop {
            let chunk = match reader.read(&mut buffer).map_err(ureq::Error::from) {
                Ok(length) => buffer.get(..length).unwrap_or_default(),
                Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => continue,
                Err(ureq::Error::Timeout(_)) => return Err(Fault::silence(self.timeout)),
                Err(_) => return Err(Fault::dropped()),
            };
            if chunk.is_empty() || sender.send(Ok(chunk.to_vec())).is_err() {
                return Ok(());
            }
        }
    }

    fn fault(&self, error: &ureq::Error) -> Fault {
        use ureq::Timeout::{Connect, Resolve};
        let mut fault = match error {
            ureq::Error::Timeout(phase) if !matches!(phase, Connect | Resolve) => {
                return Fault::silence(self.timeout);
            }
            _ => Fault::transport(error),
        };
        if let Some(proxy) = &self.proxy {
            fault.cause += &format!(", through the proxy {}:{}", proxy.host(), proxy.port());
        }
        fault
    }

    fn configure(&self) -> Config {
        let (silence, connect) = (Some(self.timeout), Some(self.timeout.min(CONNECT_LIMIT)));
        Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            // A server that compresses a stream holds its pieces back.
            .accept_encoding("identity")
            .proxy(self.proxy.clone())
            .user_agent(tollgate_net::USER_AGENT)
            .timeout_connect(connect)
            .timeout_per_read(silence)
            .timeout_per_write(silence)
            .build()
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| {
        text(name)?
            .parse::<f64>()
            .ok()
            .filter(|number| *number >= 0.0)
    };
    let seconds = number("retry-after").or_else(|| Some(number("retry-after-ms")? / 1000.0));
    seconds
        .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        .or_else(|| {
            let date = |name| httpdate::parse_http_date(text(name)?).ok();
            // By the server's own clock where it gives one: a Pi has no battery for its own.
            date("retry-after")?
                .duration_since(date("date").unwrap_or_else(SystemTime::now))
                .ok()
        })
}

/// The body of an answer, as it arrives.
pub(crate) struct Body {
    chunks: Receiver<Chunk>,
    http: Arc<Http>,
    agent: Option<Agent>,
}

impl Drop for Body {
    fn drop(&mut self) {
        self.http.idle().extend(self.agent.take());
    }
}

impl Body {
    pub(crate) fn next(&mut self, cancel: &Cancel) -> Chunk {
        loop {
            // Hanging up stops the model, and ends the thread that waits for it.
            cancel
                .check()
                .inspect_err(|_| self.agent.take().into_iter().for_each(Agent::shutdown))?;
            match self.chunks.recv_timeout(Cancel::POLL) {
                Ok(chunk) => return chunk,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Fault::dropped()),
            }
        }
    }
}
