//! A Chat Completions server that says only what the test tells it to, when it is told.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{PLAIN, Screen, World};

pub(super) struct Model {
    pub(super) url: String,
    requests: Receiver<Request>,
}

pub(super) struct Request {
    pub(super) body: Value,
    stream: TcpStream,
}

impl Model {
    pub(super) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            for request in listener.incoming().flatten().filter_map(Request::read) {
                _ = sender.send(request);
            }
        });
        Self { url, requests }
    }

    pub(super) fn chat(&self, world: &World, more: &[&str]) -> Screen {
        let args = ["run", "--base-url", &self.url, "--model", "first"];
        Screen::open(world, &[&args, more].concat(), PLAIN)
    }

    pub(super) fn request(&self) -> Request {
        self.requests.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

impl Request {
    fn read(mut stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(&stream);
        let mut head = String::new();
        while reader.read_line(&mut head).ok()? > 2 {}
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let body = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
        let is_chat = head.starts_with("POST /v1/chat/completions");
        let status = if is_chat { 200 } else { 404 };
        write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n").ok()?;
        is_chat.then_some(Self { body, stream })
    }

    /// All of its messages, as JSON.
    pub(super) fn history(&self) -> String {
        self.body["messages"].to_string()
    }

    pub(super) fn last(&self) -> String {
        self.body["messages"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .to_string()
    }

    pub(super) fn write(&mut self, text: &str) {
        self.send(&json!({ "choices": [{ "delta": { "content": text } }] }));
    }

    pub(super) fn answer(mut self, text: &str) {
        self.write(text);
        self.end("stop");
    }

    pub(super) fn call(mut self, tool: &str, args: Value) {
        let function = json!({ "name": tool, "arguments": args.to_string() });
        let calls = json!([{ "index": 0, "id": "c1", "type": "function", "function": function }]);
        self.send(&json!({ "choices": [{ "delta": { "tool_calls": calls } }] }));
        self.end("tool_calls");
    }

    pub(super) fn run(self, command: &str) {
        self.call("shell_exec", json!({ "command": command }));
    }

    fn end(mut self, reason: &str) {
        let usage = json!({
            "prompt_tokens": 4000,
            "completion_tokens": 50,
            "total_tokens": 4050,
            "prompt_tokens_details": { "cached_tokens": 3000 },
        });
        self.send(
            &json!({ "choices": [{ "delta": {}, "finish_reason": reason }], "usage": usage }),
        );
        _ = self.stream.write_all(b"data: [DONE]\n\n");
    }

    fn send(&mut self, event: &Value) {
        _ = self
            .stream
            .write_all(format!("data: {event}\n\n").as_bytes());
    }
}
