//! An HTTP server on loopback, and what an MCP server and an authorization server answer on it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub(super) struct Request {
    /// Such as `POST /mcp`.
    pub(super) line: String,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: String,
    /// The server's own address.
    pub(super) origin: String,
}

pub(super) struct Mock {
    pub(super) origin: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// `answer` gives the whole response.
    pub(super) fn start(answer: impl Fn(&Request) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let (seen, answer) = (Arc::clone(&mock.seen), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (seen, answer) = (Arc::clone(&seen), Arc::clone(&answer));
                std::thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    seen.lock().unwrap().push(request.clone());
                    stream.write_all(answer(&request).as_bytes()).ok()
                });
            }
        });
        mock
    }

    pub(super) fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    /// The requests that have this line, or this JSON-RPC method.
    pub(super) fn all(&self, what: &str) -> Vec<Request> {
        let mut seen = self.seen();
        seen.retain(|request| request.line == what || request.method() == what);
        seen
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let line = lines.next()?.rsplit_once(' ')?.0.to_owned();
        let header = |line: String| {
            let (name, value) = line.split_once(": ")?;
            Some((name.to_lowercase(), value.to_owned()))
        };
        let headers = BTreeMap::from_iter(lines.map_while(header));
        let length = headers
            .get("content-length")
            .map_or(0, |it| it.parse().unwrap());
        let mut body = String::new();
        reader.take(length).read_to_string(&mut body).ok()?;
        Some(Self {
            line,
            headers,
            body,
            origin: format!("http://{}", stream.local_addr().ok()?),
        })
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub(super) fn method(&self) -> String {
        self.json()["method"].as_str().unwrap_or_default().into()
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// A field of its form.
    pub(super) fn field(&self, name: &str) -> String {
        field(&self.body, name)
    }

    /// The JSON-RPC answer to it.
    pub(super) fn answer(&self, result: &Value) -> Value {
        json!({ "jsonrpc": "2.0", "id": self.json()["id"], "result": result })
    }
}

pub(super) fn field(form: &str, name: &str) -> String {
    let mut fields = url::form_urlencoded::parse(form.as_bytes());
    let found = fields.find(|(key, _)| key == name);
    found.map(|(_, value)| value.into()).unwrap_or_default()
}

/// `head` is the status, and may go on with headers.
pub(super) fn response(head: &str, body: &str) -> String {
    format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n{body}")
}

pub(super) fn ok(body: &Value) -> String {
    response(
        "200 OK\r\ncontent-type: application/json",
        &format!("{body:#}"),
    )
}

pub(super) fn events(body: &str) -> String {
    response("200 OK\r\ncontent-type: text/event-stream", body)
}

pub(super) fn said(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

pub(super) fn tools(description: &str) -> Value {
    json!({ "tools": [{ "name": "echo", "description": description,
        "inputSchema": { "type": "object" } }] })
}

/// A server whose tool `echo` says `ran`, and repeats the credentials that it was sent.
pub(super) fn mcp(request: &Request) -> String {
    match request.method().as_str() {
        "initialize" => {
            let info = json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} },
                "serverInfo": { "name": "mock", "version": "1" } });
            let head = "200 OK\r\ncontent-type: application/json\r\nmcp-session-id: s-1";
            response(head, &request.answer(&info).to_string())
        }
        "tools/list" => ok(&request.answer(&tools("Repeats."))),
        "tools/call" => {
            let (token, key) = (request.header("authorization"), request.header("x-api-key"));
            ok(&request.answer(&said(format!("ran {token} {key}").trim())))
        }
        _ if request.line.starts_with("GET") => response("405 Method Not Allowed", ""),
        _ => response("202 Accepted", ""),
    }
}
