//! An MCP host that speaks raw JSON lines, and helpers that the other modules share.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{World, wait_until};

const LIST_CHANGED: &str = "notifications/tools/list_changed";
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Host {
    pub(super) child: Child,
    lines: Receiver<String>,
    last_id: u64,
    /// Sent with each request, from protocol 2026-07-28 on.
    meta: Option<Value>,
    /// How often it has been told that the tool list has changed.
    pub(super) list_changes: usize,
}

impl Host {
    pub(super) fn spawn(command: &mut Command) -> Self {
        let (mut child, (sender, lines)) = (command.spawn().unwrap(), channel());
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            child,
            lines,
            last_id: 0,
            meta: None,
            list_changes: 0,
        }
    }

    /// A host that opens with the handshake.
    pub(super) fn start(world: &World, capabilities: Value) -> Self {
        Self::greet(&mut world.command(&["mcp"]), capabilities)
    }

    pub(super) fn greet(command: &mut Command, capabilities: Value) -> Self {
        let mut host = Self::spawn(command);
        let client = json!({ "name": "test", "version": "1" });
        host.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities,
                "clientInfo": client }),
        );
        host.send(json!({ "method": "notifications/initialized" }));
        host
    }

    /// A host that has no handshake.
    pub(super) fn modern(world: &World, capabilities: Value) -> Self {
        let mut host = Self::spawn(&mut world.command(&["mcp"]));
        host.meta = Some(json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        }));
        host
    }

    pub(super) fn write(&mut self, line: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    pub(super) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(&message.to_string());
    }

    /// The next message, but for word of a changed tool list, which may come at any time.
    pub(super) fn receive(&mut self) -> Value {
        loop {
            let message = self.next();
            if message["method"] != LIST_CHANGED {
                return message;
            }
        }
    }

    /// Fails on any line of standard output that is not the protocol.
    pub(super) fn next(&mut self) -> Value {
        let message: Value =
            serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        self.list_changes += usize::from(message["method"] == LIST_CHANGED);
        message
    }

    pub(super) fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub(super) fn request(&mut self, method: &str, params: Value) -> Value {
        let (id, reply) = (self.begin(method, params), self.receive());
        assert!(reply["id"] == id && reply["result"].is_object(), "{reply}");
        reply["result"].clone()
    }

    pub(super) fn begin_call(&mut self, tool: &str, args: Value) -> u64 {
        self.begin("tools/call", json!({ "name": tool, "arguments": args }))
    }

    pub(super) fn call(&mut self, tool: &str, args: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": args }))
    }

    pub(super) fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub(super) fn cancel(&mut self, id: u64) {
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    /// Closes standard input, and returns the exit status.
    pub(super) fn hang_up(&mut self) -> Option<i32> {
        self.child.stdin.take();
        wait_until("the server has ended", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap().code()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The first block of a result.
pub(super) fn text(result: &Value) -> &str {
    result["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("{result}"))
}

#[track_caller]
pub(super) fn has(value: &Value, words: &str) {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), String::from);
    assert!(text.contains(words), "{words:?} is not in {text:.2000}");
}

/// A named pipe that a process holds open for as long as it lives. It shows an end without any
/// process id.
pub(super) struct Pulse(std::fs::File);

impl Pulse {
    /// The process must run `exec 9>FILE; echo >&9`.
    pub(super) fn new(world: &World, name: &str) -> Self {
        use rustix::fs::{Mode, OFlags, open};
        assert!(
            Command::new("mkfifo")
                .arg(world.path(name))
                .status()
                .unwrap()
                .success()
        );
        Self(
            open(
                world.path(name),
                OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .unwrap()
            .into(),
        )
    }

    pub(super) fn started(&mut self) {
        wait_until("the process has started", || {
            std::io::Read::read(&mut self.0, &mut [0; 64]).is_ok_and(|length| length > 0)
        });
    }

    pub(super) fn ended(&mut self) {
        wait_until("the process has ended", || {
            std::io::Read::read(&mut self.0, &mut [0; 64]).is_ok_and(|length| length == 0)
        });
    }
}
