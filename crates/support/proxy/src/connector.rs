//! One connection's way: judge, record, dial, carry, and record again.

use std::io;
use std::io::{BufReader, Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tollgate_hosts::Endpoint;
use tollgate_kernel::Cancel;
use tollgate_sync::{in_background, lock};

use crate::accept::Client;
use crate::admission::Admission;
use crate::dial::{Failure, Server};
use crate::http::{self, Plain, Reader, Request};
use crate::journal::{Entry, Outcome, Recorder};
use crate::questions::Questions;
use crate::relay::{self, Sink, Traffic};
use crate::{Hosts, Owner, Proxy};

const HEAD_TIMEOUT: Duration = Duration::from_secs(60);
/// How long, and how much, a client that got an error may go on sending. To close on unread bytes
/// would reset the connection, and lose the error.
const LINGER: Duration = Duration::from_secs(1);
const MAX_LINGER_BYTES: u64 = 1 << 20;
const MAX_NOTES: usize = 8;

/// Makes the connections of one process.
pub(crate) struct Connector {
    pub(crate) admission: Arc<Admission>,
    recorder: Recorder,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    kept: Vec<String>,
    has_more: bool,
}

impl Connector {
    pub(crate) fn new(proxy: &Arc<Proxy>, owner: Owner, hosts: Hosts) -> Arc<Self> {
        Arc::new(Self {
            recorder: Recorder::new(proxy, &owner),
            admission: Arc::new(Admission {
                proxy: Arc::clone(proxy),
                owner,
                hosts,
                questions: Questions::default(),
            }),
            notes: Mutex::default(),
        })
    }

    /// Serves a client that speaks to a proxy.
    pub(crate) fn serve(&self, client: &Client) {
        let stream = &*client.stream;
        let mut reader = BufReader::new(stream);
        _ = stream.set_read_timeout(Some(HEAD_TIMEOUT));
        let Request { endpoint, plain } = match Request::read(&mut reader) {
            Ok(request) => request,
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                let text = format!("the sandbox's proxy cannot take this request: {error}");
                self.note(&text);
                return reject(client, "400 Bad Request", &text);
            }
            Err(_) => return,
        };
        _ = stream.set_read_timeout(None);
        let is_tunnel = plain.is_none();
        let carry = |server| match &plain {
            Some(plain) => carry_plain(client, &mut reader, plain, server),
            None => carry_tunnel(client, &reader, server),
        };
        match self.connect(&endpoint, is_tunnel, &client.until_closing(), carry) {
            Ok(()) => {}
            Err(Failure::Refused(reason)) => reject(client, "403 Forbidden", &reason.message),
            Err(Failure::Unreachable(text)) => reject(client, "502 Bad Gateway", &text),
        }
    }

    /// Serves a client of a forwarded port. It may have sent all that it had, and ended.
    pub(crate) fn forward(&self, client: &Client, endpoint: &Endpoint) {
        let carry = |server: Server| relay::tunnel(client, &client.adopt(server.stream));
        _ = self.connect(endpoint, true, &client.until_aborted(), carry);
    }

    pub(crate) fn take_notes(&self) -> Vec<String> {
        let Notes { mut kept, has_more } = std::mem::take(&mut *lock(&self.notes));
        kept.extend(has_more.then(|| "more connections failed; see `tollgate audit show`".into()));
        kept
    }

    fn connect(
        &self,
        endpoint: &Endpoint,
        is_tunnel: bool,
        cancel: &Cancel,
        carry: impl FnOnce(Server) -> Traffic,
    ) -> Result<(), Failure> {
        let mut entry = self.recorder.entry(endpoint);
        let dialled = self.dial(&mut entry, endpoint, is_tunnel, cancel);
        let connection = &mut entry.connection;
        let result = dialled.map(|server| {
            let peer = server.stream.peer_addr().ok();
            connection.address = peer.filter(|_| server.hop.is_none()).map(|peer| peer.ip());
            let Traffic { sent, received } = carry(server);
            (connection.sent, connection.received) = (sent, received);
        });
        connection.outcome = match &result {
            Ok(()) => Outcome::Closed,
            Err(failure @ Failure::Refused(_)) => Outcome::Refused(self.note(failure.message())),
            Err(failure) => Outcome::Failed(self.note(failure.message())),
        };
        if let Err(error) = self.recorder.close(entry) {
            self.note(&error.to_string());
        }
        result
    }

    fn dial(
        &self,
        entry: &mut Entry,
        endpoint: &Endpoint,
        is_tunnel: bool,
        cancel: &Cancel,
    ) -> Result<Server, Failure> {
        let admitted = self.admission.admit(endpoint, cancel);
        entry.connection.approved_by = admitted.map_err(Failure::Refused)?;
        let recorded = self.recorder.open(entry);
        recorded.map_err(|error| Failure::unreachable(endpoint, error))?;
        let (admission, target) = (Arc::clone(&self.admission), endpoint.clone());
        let dial = move || admission.proxy.dial(&admission.hosts, &target, is_tunnel);
        in_background(cancel, dial).unwrap_or_else(|_| {
            Err(Failure::unreachable(
                endpoint,
                "it had not answered when the command ended",
            ))
        })
    }

    /// Keeps `text` for the result, since many programs hide what a proxy tells them. Returns it
    /// redacted.
    fn note(&self, text: &str) -> String {
        let text = self.admission.proxy.redactor.redact(text);
        let mut notes = lock(&self.notes);
        if !notes.kept.contains(&text) {
            if notes.kept.len() < MAX_NOTES {
                notes.kept.push(text.clone());
            } else {
                notes.has_more = true;
            }
        }
        text
    }
}

fn carry_tunnel(client: &Client, reader: &Reader<'_>, server: Server) -> Traffic {
    let server = client.adopt(server.stream);
    if (&*client.stream).write_all(http::ESTABLISHED).is_err() {
        return Traffic::default();
    }
    let send = |to_server: &mut Sink<'_>| {
        to_server.write_all(reader.buffer())?;
        relay::copy(&client.stream, to_server)
    };
    relay::exchange(client, &server, send, |to_client| {
        relay::copy(&server, to_client)
    })
}

fn carry_plain(client: &Client, reader: &mut Reader<'_>, plain: &Plain, server: Server) -> Traffic {
    let upstream = server.hop.as_ref().map(|hop| hop.lines.as_str());
    let server = client.adopt(server.stream);
    relay::exchange(
        client,
        &server,
        |to_server| plain.send(upstream, reader, to_server),
        |to_client| http::receive(&server, to_client),
    )
}

fn reject(client: &Client, status: &str, text: &str) {
    let stream = &*client.stream;
    _ = http::answer(stream, status, text);
    _ = stream.shutdown(Shutdown::Write);
    _ = stream.set_read_timeout(Some(LINGER));
    _ = io::copy(&mut stream.take(MAX_LINGER_BYTES), &mut io::sink());
}
