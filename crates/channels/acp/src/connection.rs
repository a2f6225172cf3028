//! JSON-RPC on standard input and output, one message a line.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Notifier, Receiver, Sender, channel, lock, wait_for};
use tollgate_text::json;

use crate::{acp, failure, refusal};

const MAX_LINE_BYTES: usize = 16 << 20;

/// A request of the editor's, or with no id a notification.
pub(crate) struct Request {
    pub(crate) id: Option<Value>,
    pub(crate) method: String,
    params: Value,
}

impl Request {
    pub(crate) fn params<T: DeserializeOwned>(&mut self) -> acp::Result<T> {
        serde_json::from_value(self.params.take())
            .map_err(|error| refusal(format!("bad parameters for {}: {error}", self.method)))
    }
}

/// What a request is answered with.
pub(crate) fn result(response: impl Serialize) -> acp::Result<Value> {
    serde_json::to_value(response).map_err(failure)
}

/// The way to the editor, which every thread shares.
#[derive(Default)]
pub(crate) struct Connection {
    last_id: AtomicU64,
    /// Our open requests, each with its result once that has come. An error's result is null.
    open: Mutex<HashMap<u64, Option<Value>>>,
    answered: Notifier,
}

/// One line of input. Its parts stay text until they are known to be within the limits.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

impl Connection {
    /// Starts to read standard input. The receiver closes when that does.
    pub(crate) fn open() -> Result<(Arc<Self>, Receiver<Request>), Error> {
        let connection = Arc::new(Self::default());
        let (sender, requests) = channel(1);
        let reader = Arc::clone(&connection);
        std::thread::Builder::new()
            .spawn(move || reader.read(io::stdin().lock(), &sender))
            .map_err(Error::new)?;
        Ok((connection, requests))
    }

    pub(crate) fn respond(&self, id: &Value, result: acp::Result<Value>) {
        match result {
            Ok(result) => send(&json!({ "jsonrpc": "2.0", "id": id, "result": result })),
            Err(error) => send(&json!({ "jsonrpc": "2.0", "id": id, "error": error })),
        }
    }

    pub(crate) fn update(&self, session: &str, update: acp::SessionUpdate) {
        if let Ok(params) = result(acp::SessionNotification::new(session.to_owned(), update)) {
            send(&json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }));
        }
    }

    /// An id for an entry that has no record, such as `question-7`.
    pub(crate) fn new_id(&self, kind: &str) -> String {
        format!("{kind}-{}", self.next_number())
    }

    /// Waits for the editor's result.
    pub(crate) fn request(
        &self,
        method: &str,
        params: Value,
        cancel: &Cancel,
    ) -> Result<Value, Error> {
        let id = self.next_number();
        lock(&self.open).insert(id, None);
        send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        let result = wait_for(&self.answered, cancel, || {
            lock(&self.open).get_mut(&id)?.take()
        });
        lock(&self.open).remove(&id);
        result
    }

    fn next_number(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn read(&self, mut input: impl BufRead, requests: &Sender<Request>) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            let mut bounded = (&mut input).take(MAX_LINE_BYTES as u64 + 1);
            if bounded.read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            if line.len() > MAX_LINE_BYTES {
                if !line.ends_with(b"\n") {
                    input.skip_until(b'\n')?;
                }
                let limit = MAX_LINE_BYTES >> 20;
                let error = invalid(format!("it is over the limit of {limit} MiB; attach less"));
                self.respond(&leading_id(&line), Err(error));
            } else if let Some(request) = self.receive(&line) {
                requests.send(request).map_err(|_| io::ErrorKind::Other)?;
            }
        }
    }

    /// Deals with a line, unless it is a request.
    fn receive(&self, line: &[u8]) -> Option<Request> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let line = line.trim_ascii();
        if line.is_empty() {
            return None;
        }
        let envelope = serde_json::from_slice::<Envelope<'_>>(line).ok();
        let envelope = envelope.filter(|it| it.method.is_some() || it.id.is_some());
        let Some(envelope) = envelope.filter(|_| line.starts_with(b"{")) else {
            let error = if json::is_valid(line) {
                invalid("send one JSON-RPC object on each line")
            } else {
                acp::Error::parse_error()
            };
            self.respond(&Value::Null, Err(error));
            return None;
        };
        let id = envelope.id.map(|id| parse(id).unwrap_or_default());
        let Some(method) = envelope.method else {
            let result = envelope.result.and_then(|result| parse(result).ok());
            self.settle(id?.as_u64()?, result.unwrap_or_default());
            return None;
        };
        match envelope.params.map_or(Ok(json!({})), parse) {
            Ok(params) => Some(Request { id, method, params }),
            Err(error) => {
                self.respond(&id?, Err(error));
                None
            }
        }
    }

    /// A result that comes after its request has timed out is dropped.
    fn settle(&self, id: u64, result: Value) {
        if let Some(slot) = lock(&self.open).get_mut(&id) {
            slot.get_or_insert(result);
        }
        self.answered.notify();
    }
}

/// If the editor has gone, the end of its input stops the work.
fn send(message: &Value) {
    let mut output = io::stdout().lock();
    let line = format!("{message}\n");
    _ = output
        .write_all(line.as_bytes())
        .and_then(|()| output.flush());
}

fn parse(text: &RawValue) -> acp::Result<Value> {
    json::parse(text.get()).map_err(invalid)
}

fn invalid(cause: impl std::fmt::Display) -> acp::Error {
    let message = format!("the message was refused: {cause}");
    acp::Error::new(acp::ErrorCode::InvalidRequest.into(), message)
}

/// The id of a request that is cut short, if it comes before the parameters. Without it, the editor
/// would wait for ever.
fn leading_id(line: &[u8]) -> Value {
    let start = String::from_utf8_lossy(line.get(..256).unwrap_or(line));
    let head = start.split("\"params\"").next().unwrap_or_default();
    let head: Value = json::parse(&format!("{head}\"params\":0}}")).unwrap_or_default();
    head.get("id").cloned().unwrap_or_default()
}
