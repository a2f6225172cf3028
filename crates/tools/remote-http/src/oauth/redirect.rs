//! Takes the browser's return: on a loopback port, or as an address that a person pastes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Sender, channel};
use url::form_urlencoded;

use crate::server::Server;

const MAX_HEAD_BYTES: u64 = 64 << 10;
/// A browser opens spare connections, and sends nothing on them.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) type Query = BTreeMap<String, String>;

pub(super) struct Listener {
    socket: TcpListener,
    /// The `redirect_uri`.
    pub(super) address: String,
}

impl Listener {
    pub(super) fn bind(server: &Server) -> Result<Self, Error> {
        let (name, port) = (&server.name, server.oauth.port);
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Error::new(format!(
                "cannot listen on port {port} (nodes.{name}.oauth.port): {error}"
            ))
        })?;
        let address = socket.local_addr().map_err(Error::new)?;
        Ok(Self {
            socket,
            address: format!("http://{address}/callback"),
        })
    }

    /// The query of the first return that carries `state`. Any page can send the browser here, so
    /// another is turned away, and does not end the wait.
    pub(super) fn wait(
        &self,
        state: &str,
        pasted: impl BufRead + Send + 'static,
        warn: fn(&str),
        cancel: &Cancel,
    ) -> Result<Query, Error> {
        let (found, returns) = channel(2);
        let expected = Expected {
            state: state.into(),
            found,
        };
        let socket = self.socket.try_clone().map_err(Error::new)?;
        let from_browser = expected.clone();
        let listen = move || from_browser.accept(&socket);
        thread::Builder::new().spawn(listen).map_err(Error::new)?;
        let read = move || expected.read(pasted, warn);
        thread::Builder::new().spawn(read).map_err(Error::new)?;

        let query = returns.receive(cancel).ok().flatten();
        query.ok_or_else(|| Error::new("nobody finished the sign-in in time; start it again"))
    }
}

#[derive(Clone)]
struct Expected {
    state: String,
    found: Sender<Query>,
}

impl Expected {
    fn accept(&self, socket: &TcpListener) {
        let mut streams = socket.incoming().flatten();
        if let Some(query) = streams.find_map(|stream| self.answer(&stream)) {
            _ = self.found.send(query);
        }
    }

    fn answer(&self, mut stream: &TcpStream) -> Option<Query> {
        stream.set_read_timeout(Some(READ_TIMEOUT)).ok()?;
        let mut lines = BufReader::new(stream.take(MAX_HEAD_BYTES)).lines();
        let request = lines.next()?.ok()?;
        // Closing on unread headers would reset the connection.
        lines.map_while(Result::ok).find(String::is_empty);
        let query = request.split(' ').nth(1).and_then(|it| self.query_of(it));
        let (status, text) = match query {
            Some(_) => (
                "200 OK",
                "Tollgate has the answer. Go back to the terminal.",
            ),
            None => (
                "400 Bad Request",
                "This is not the sign-in that Tollgate waits for.",
            ),
        };
        let response = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncache-control: no-store\r\n\
             connection: close\r\ncontent-length: {}\r\n\r\n{text}",
            text.len()
        );
        _ = stream.write_all(response.as_bytes());
        query
    }

    fn read(&self, pasted: impl BufRead, warn: fn(&str)) {
        for line in pasted.lines().map_while(Result::ok) {
            match self.query_of(line.trim()) {
                Some(query) => return drop(self.found.send(query)),
                None if line.trim().is_empty() => {}
                None => warn(
                    "That is not where this sign-in ended. Paste the whole address, which starts \
                     with http://127.0.0.1.",
                ),
            }
        }
    }

    fn query_of(&self, address: &str) -> Option<Query> {
        let (_, query) = address.split('#').next()?.split_once('?')?;
        let query = Query::from_iter(form_urlencoded::parse(query.as_bytes()).into_owned());
        let is_answer = query.contains_key("code") || query.contains_key("error");
        (is_answer && query.get("state") == Some(&self.state)).then_some(query)
    }
}
