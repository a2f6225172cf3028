//! A model that does as its prompt says, and a receiver of callbacks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// Serves on loopback, and returns its URL. `answer` gets the path and the body, and gives the raw
/// response.
pub(super) fn listen(answer: impl Fn(&str, Value) -> String + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let answer = Arc::new(answer);
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || {
                let mut reader = BufReader::new(&stream);
                let mut head = String::new();
                while reader.read_line(&mut head).ok()? > 2 {}
                let length = head
                    .lines()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
                let body = serde_json::from_reader(reader.take(length)).ok()?;
                (&stream)
                    .write_all(answer(head.split(' ').nth(1)?, body).as_bytes())
                    .ok()
            });
        }
    });
    url
}

pub(super) fn status(code: u16, headers: &str) -> String {
    format!("HTTP/1.1 {code} X\r\nconnection: close\r\n{headers}\r\n")
}

fn stream(delta: Value, finish: &str) -> String {
    let chunk = json!({ "choices": [{ "delta": delta, "finish_reason": finish }] });
    format!("{}data: {chunk}\n\ndata: [DONE]\n\n", status(200, ""))
}

pub(super) fn says(text: &str) -> String {
    stream(json!({ "content": text }), "stop")
}

pub(super) fn calls(tool: &str, args: &Value) -> String {
    let function = json!({ "name": tool, "arguments": args.to_string() });
    stream(
        json!({ "tool_calls": [{ "index": 0, "id": "c", "function": function }] }),
        "tool_calls",
    )
}

/// What the user has said in a request to the model, oldest first.
pub(super) fn prompts(request: &Value) -> Vec<&str> {
    let users = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "user");
    users
        .map(|message| {
            let last_part = message["content"].as_array().and_then(|parts| parts.last());
            let text = last_part.map_or(&message["content"], |part| &part["text"]);
            text.as_str().unwrap_or_default()
        })
        .collect()
}

pub(super) fn has_result(request: &Value) -> bool {
    request["messages"].as_array().unwrap().last().unwrap()["role"] == "tool"
}

/// What a mock has been sent.
#[derive(Clone, Default)]
pub(super) struct Seen(Arc<Mutex<Vec<Value>>>);

impl Seen {
    pub(super) fn push(&self, request: Value) {
        self.0.lock().unwrap().push(request);
    }

    pub(super) fn all(&self) -> Vec<Value> {
        self.0.lock().unwrap().clone()
    }
}

/// Makes the call in a prompt of the form `TOOL {ARGS}`, and echoes any other.
/// It never answers a prompt that ends in "hang", and refuses one that ends in "fail".
pub(super) fn model() -> (String, Seen) {
    let seen = Seen::default();
    let log = seen.clone();
    let url = listen(move |_, request| {
        log.push(request.clone());
        let prompt = prompts(&request).pop().unwrap();
        let (tool, rest) = prompt.split_once(' ').unwrap_or_default();
        match serde_json::Deserializer::from_str(rest)
            .into_iter::<Value>()
            .next()
        {
            Some(Ok(args)) if args.is_object() && !has_result(&request) => calls(tool, &args),
            _ if prompt.ends_with("hang") => loop {
                std::thread::park();
            },
            _ if prompt.ends_with("fail") => status(400, ""),
            _ if has_result(&request) => says("That is all."),
            _ => says(&format!("Echo: {prompt}")),
        }
    });
    (url, seen)
}
