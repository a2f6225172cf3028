//! An editor's side of the protocol, with a recorded model behind the agent.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::World;

pub(super) const AUTO: &str = "autonomy.level = 'auto'\n";

/// A world in which each session's model gives `replies`.
pub(super) fn world(config: &str, replies: &[Value]) -> World {
    let world = World::new("");
    record(&world, config, replies);
    world
}

pub(super) fn record(world: &World, config: &str, replies: &[Value]) {
    world.configure(&format!("provider.file = 'replay.jsonl'\n{config}"));
    let lines: String = replies.iter().map(|reply| format!("{reply}\n")).collect();
    world.write("replay.jsonl", lines);
}

pub(super) fn calls(tool: &str, args: Value) -> Value {
    json!({ "calls": [{ "tool": tool, "args": args }] })
}

pub(super) fn writes(path: &str) -> Value {
    calls("file_write", json!({ "path": path, "content": "new\n" }))
}

pub(super) fn runs(command: &str) -> Value {
    calls("shell_exec", json!({ "command": command }))
}

pub(super) fn says(text: &str) -> Value {
    json!({ "text": text })
}

pub(super) fn typed(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) struct Editor {
    pub(super) child: Child,
    lines: Receiver<String>,
    last_id: u64,
    /// The session that was opened last.
    pub(super) session: Value,
    /// The updates since the last prompt began.
    pub(super) updates: Vec<Value>,
}

impl Editor {
    /// An editor with a new session in the world's workspace.
    pub(super) fn open(world: &World) -> Self {
        let mut editor = Self::start(&mut command(world));
        editor.new_session(world, "ws");
        editor
    }

    pub(super) fn start(command: &mut Command) -> Self {
        let mut child = command.stderr(std::io::stderr()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        let mut editor = Self {
            child,
            lines,
            last_id: 0,
            session: Value::Null,
            updates: Vec::new(),
        };
        let able =
            json!({ "fs": { "readTextFile": true, "writeTextFile": true }, "terminal": true });
        let hello = json!({ "protocolVersion": 1, "clientCapabilities": able });
        assert_eq!(
            editor.ask("initialize", hello)["result"]["protocolVersion"],
            1
        );
        editor
    }

    pub(super) fn new_session(&mut self, world: &World, folder: &str) -> Value {
        let params = json!({ "cwd": world.path(folder), "mcpServers": [] });
        let response = self.ask("session/new", params);
        self.session = response["result"]["sessionId"].clone();
        assert!(self.session.is_string(), "{response}");
        response["result"].clone()
    }

    pub(super) fn send(&mut self, line: impl std::fmt::Display) {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub(super) fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        let id = self.last_id;
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    }

    pub(super) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.request(method, params);
        self.response()
    }

    pub(super) fn set_mode(&mut self, mode: &str) -> Value {
        self.ask(
            "session/set_mode",
            json!({ "sessionId": self.session, "modeId": mode }),
        )
    }

    pub(super) fn begin(&mut self, text: &str) {
        self.begin_with(json!([typed(text)]));
    }

    pub(super) fn begin_with(&mut self, prompt: Value) {
        self.updates.clear();
        self.request(
            "session/prompt",
            json!({ "sessionId": self.session, "prompt": prompt }),
        );
    }

    /// A prompt that ends with no question.
    pub(super) fn prompt(&mut self, text: &str) {
        self.begin(text);
        self.expect_end("end_turn");
    }

    pub(super) fn expect_end(&mut self, reason: &str) {
        let response = self.response();
        assert_eq!(response["result"]["stopReason"], reason, "{response}");
    }

    pub(super) fn cancel(&mut self) {
        let params = json!({ "sessionId": self.session });
        self.send(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": params }));
    }

    /// Every line must be a message of the protocol.
    fn receive(&mut self) -> Value {
        let line = self.lines.recv_timeout(Duration::from_secs(120)).unwrap();
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        if message["method"] == "session/update" {
            self.updates.push(message["params"]["update"].clone());
        }
        message
    }

    fn after_updates(&mut self) -> Value {
        let mut messages = std::iter::repeat_with(|| self.receive());
        messages
            .find(|it| it["method"] != "session/update")
            .unwrap()
    }

    pub(super) fn response(&mut self) -> Value {
        let message = self.after_updates();
        assert!(message["method"].is_null(), "{message}");
        message
    }

    pub(super) fn question(&mut self) -> Value {
        let message = self.after_updates();
        assert_eq!(
            message["method"], "session/request_permission",
            "{message} {:?}",
            self.updates
        );
        message
    }

    /// Presses the button whose name holds `words`.
    pub(super) fn choose(&mut self, question: &Value, words: &str) {
        let mut options = question["params"]["options"].as_array().unwrap().iter();
        let option = options.find(|it| it["name"].as_str().unwrap().contains(words));
        let id = &option.unwrap_or_else(|| panic!("{question}"))["optionId"];
        self.reply(question, json!({ "outcome": "selected", "optionId": id }));
    }

    pub(super) fn reply(&mut self, question: &Value, outcome: Value) {
        self.send(
            json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "outcome": outcome } }),
        );
    }

    pub(super) fn wait_for_output(&mut self, text: &str) {
        while !self.receive()["params"]["update"]["content"]
            .to_string()
            .contains(text)
        {}
    }

    /// The text of the chunks of one kind, such as `agent`.
    pub(super) fn text(&self, of: &str) -> String {
        let chunks = self.updates.iter();
        let chunks = chunks.filter(|it| it["sessionUpdate"] == format!("{of}_message_chunk"));
        chunks
            .filter_map(|it| it["content"]["text"].as_str())
            .collect()
    }

    /// The entries in the list of calls, each with its updates applied.
    pub(super) fn entries(&self) -> Vec<Value> {
        let mut entries: Vec<Value> = Vec::new();
        for update in &self.updates {
            let known = entries
                .iter_mut()
                .find(|it| it["toolCallId"] == update["toolCallId"]);
            match (update["sessionUpdate"].as_str().unwrap(), known) {
                ("tool_call", None) => entries.push(update.clone()),
                ("tool_call_update", Some(Value::Object(entry))) => {
                    entry.extend(update.as_object().unwrap().clone());
                }
                (kind, _) => assert!(!kind.starts_with("tool_call"), "{update}"),
            }
        }
        entries
    }

    /// Closes its input, and gives its exit status.
    pub(super) fn quit(&mut self) -> Option<i32> {
        drop(self.child.stdin.take());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.quit();
    }
}

/// An editor starts its agent in any folder.
pub(super) fn command(world: &World) -> Command {
    let mut command = world.command(&["acp"]);
    command.current_dir("/");
    command
}

#[track_caller]
pub(super) fn has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in {text}");
}
