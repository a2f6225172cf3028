//! A running `tollgate serve`, and a client that can send any header.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::mocks::{self, Seen};
use crate::common::World;

/// Two named tokens that layer 1 admits.
pub(super) const GUESTS: &str =
    "access.allowed_users = ['ann', 'bob']\n[gateway.tokens.ann]\n[gateway.tokens.bob]";
/// A prompt that appends a line to `a.txt`, so a second run would show.
pub(super) const APPEND: &str = r#"file_edit {"path":"a.txt","old":"from a","new":"from a\nmore"}"#;

pub(super) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "timed out waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A world whose model is at `url`. `config` may start with dotted keys.
pub(super) fn world(url: &str, config: &str) -> World {
    World::new(&format!(
        "provider = {{ base_url = '{url}', model = 'm' }}\ngateway.bind = '127.0.0.1:0'\n{config}"
    ))
}

/// The process, killed when this is dropped.
pub(super) struct Daemon {
    pub(super) child: Child,
    pub(super) address: String,
}

impl Daemon {
    pub(super) fn start(world: &World, command: &mut Command) -> Self {
        let log = std::fs::File::create(world.path("serve.log")).unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
            .unwrap();
        let mut daemon = Self {
            child,
            address: String::new(),
        };
        daemon.address = eventually("the gateway", || {
            assert_eq!(
                daemon.child.try_wait().unwrap(),
                None,
                "{}",
                world.read("serve.log")
            );
            Some(
                world
                    .read("serve.log")
                    .replace("at https://", "at http://")
                    .split_once("at http://")?
                    .1
                    .split_once(' ')?
                    .0
                    .to_owned(),
            )
        });
        daemon
    }

    pub(super) fn kill(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(super) struct Serve {
    pub(super) daemon: Daemon,
    pub(super) world: World,
    /// The requests to the model.
    pub(super) model: Seen,
}

impl Serve {
    pub(super) fn start(config: &str) -> Self {
        Self::prepared(config, |_| {})
    }

    pub(super) fn prepared(config: &str, prepare: impl FnOnce(&World)) -> Self {
        let (url, model) = mocks::model();
        let world = world(&url, config);
        prepare(&world);
        Self {
            daemon: Daemon::start(&world, &mut world.command(&["serve"])),
            world,
            model,
        }
    }

    /// `kill -9`, and a new start.
    pub(super) fn restart(&mut self) {
        self.daemon.kill();
        self.daemon = Daemon::start(&self.world, &mut self.world.command(&["serve"]));
    }

    pub(super) fn operator(&self) -> Client {
        self.with(self.world.read("state/gateway.token").trim())
    }

    pub(super) fn guest(&self, name: &str) -> Client {
        self.with(
            self.world
                .read(&format!("state/gateway-{name}.token"))
                .trim(),
        )
    }

    pub(super) fn with(&self, credential: &str) -> Client {
        self.nobody()
            .header("authorization", &format!("Bearer {credential}"))
    }

    pub(super) fn nobody(&self) -> Client {
        Client::new(&self.daemon.address)
    }

    pub(super) fn wait_for_model(&self, requests: usize) {
        eventually("the model to be asked", || {
            (self.model.all().len() >= requests).then_some(())
        });
    }

    pub(super) fn appended(&self) -> usize {
        self.world.read("ws/a.txt").matches("more").count()
    }
}

#[derive(Clone)]
pub(super) struct Client {
    address: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub(super) struct Response {
    pub(super) status: u16,
    pub(super) head: String,
    pub(super) body: String,
}

impl Response {
    /// Speaking HTTP/1.0, the client gets every body whole and unchunked.
    pub(super) fn read(mut stream: TcpStream) -> Option<Self> {
        let mut text = String::new();
        stream.read_to_string(&mut text).ok()?;
        let (head, body) = text.split_once("\r\n\r\n")?;
        Some(Self {
            status: head.split(' ').nth(1)?.parse().ok()?,
            head: head.into(),
            body: body.into(),
        })
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub(super) fn is_refusal(&self, status: u16, words: &str) {
        let message = self.json()["error"]["message"].to_string();
        assert!(self.status == status && message.contains(words), "{self:?}");
    }
}

impl Client {
    pub(super) fn new(address: &str) -> Self {
        Self {
            address: address.into(),
            headers: vec![("host".into(), address.into())],
        }
    }

    pub(super) fn header(&self, name: &str, value: &str) -> Self {
        let others = self
            .headers
            .iter()
            .filter(|(other, _)| other != name)
            .cloned();
        Self {
            address: self.address.clone(),
            headers: others.chain([(name.into(), value.into())]).collect(),
        }
    }

    pub(super) fn open(&self, line: &str, body: &str) -> TcpStream {
        let length = (!self
            .headers
            .iter()
            .any(|(name, _)| name == "content-length"))
        .then_some(body.len());
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"));
        let headers: String = headers
            .chain(length.map(|length| format!("content-length: {length}\r\n")))
            .collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        stream
            .write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes())
            .unwrap();
        stream
    }

    pub(super) fn send(&self, line: &str, body: &str) -> Response {
        Response::read(self.open(line, body)).unwrap()
    }

    pub(super) fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), "")
    }

    pub(super) fn post(&self, path: &str, body: Value) -> Response {
        self.send(&format!("POST {path}"), &body.to_string())
    }

    pub(super) fn submit(&self, conversation: &str, id: &str, text: &str) -> Response {
        self.header("idempotency-key", id).post(
            "/v1/events",
            json!({ "conversation": conversation, "text": text }),
        )
    }

    pub(super) fn reply(&self, conversation: &str, id: &str) -> Value {
        self.get(&format!("/v1/events/{conversation}/{id}?wait=60"))
            .json()["reply"]
            .take()
    }

    /// The oldest open question, once there is one.
    pub(super) fn question(&self) -> Value {
        eventually("a question", || {
            self.get("/v1/approvals").json()["approvals"]
                .get(0)
                .cloned()
        })
    }

    pub(super) fn answer(&self, question: &Value, answer: &str) -> Response {
        self.post(
            &format!("/v1/approvals/{}", question["id"].as_str().unwrap()),
            json!({ "answer": answer }),
        )
    }
}
