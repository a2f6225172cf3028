//! The Bot API and a model, on one loopback port.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::{Value, json};

use super::rules;
use crate::common::wait_until;

pub const SECRET: &str = "AAH-test_secret0123456789";
pub const TOKEN: &str = "1234:AAH-test_secret0123456789";

/// A message that a chat received.
#[derive(Debug, Clone)]
pub struct Message {
    pub chat: i64,
    pub text: String,
    pub body: Value,
    pub at: Instant,
}

/// Looks at a method and its body, and may answer in Telegram's place.
type Saboteur = Box<dyn FnMut(&str, &Value) -> Option<Value> + Send>;

#[derive(Default)]
pub struct State {
    /// Those that are not yet acknowledged.
    pub updates: Vec<Value>,
    pub last_update: i64,
    pub messages: Vec<Message>,
    /// Every call but `getUpdates` and `sendMessage`.
    pub calls: Vec<(String, Value)>,
    /// Each breach of the documented limits.
    pub breaches: Vec<String>,
    /// The messages of each request to the model.
    pub prompts: Vec<Value>,
    /// The names of the tools that each of those offered.
    pub offered: Vec<Vec<String>>,
    /// The model makes these calls first, whatever its prompt. Each is `[tool, arguments]`.
    pub calls_to_make: VecDeque<Value>,
    /// While it is set, the model does not answer a tool's result.
    pub model_hangs: bool,
    /// The files that the bot can fetch, by id.
    pub files: HashMap<String, Vec<u8>>,
    /// The head and the body of each request to `/hook/…`.
    pub posts: Vec<(String, String)>,
    /// While it is set, a hook answers with this status.
    pub hook_status: Option<u16>,
    saboteur: Option<Saboteur>,
}

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// Waits until `found` gives something.
pub fn until<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let mut last = None;
    wait_until(what, || {
        last = found();
        last.is_some()
    });
    last.unwrap()
}

pub fn refusal(code: u16, description: &str) -> Value {
    json!({ "ok": false, "error_code": code, "description": description })
}

pub fn message(user: i64, chat: i64, text: &str) -> Value {
    let kind = if chat < 0 { "supergroup" } else { "private" };
    let from = json!({ "id": user, "is_bot": false, "first_name": "Ann" });
    let date = jiff::Timestamp::now().as_second();
    json!({ "message_id": 1, "date": date, "from": from, "chat": { "id": chat, "type": kind },
        "text": text })
}

impl Mock {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let server = mock.clone();
        std::thread::spawn(move || {
            for (stream, server) in listener.incoming().flatten().zip(std::iter::repeat(server)) {
                std::thread::spawn(move || server.serve(stream));
            }
        });
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn sabotage(&self, saboteur: impl FnMut(&str, &Value) -> Option<Value> + Send + 'static) {
        self.state().saboteur = Some(Box::new(saboteur));
    }

    pub fn update(&self, kind: &str, content: Value) {
        let mut state = self.state();
        state.last_update += 1;
        let update = json!({ "update_id": state.last_update, kind: content });
        state.updates.push(update);
    }

    /// A user writes in private.
    pub fn write(&self, user: i64, text: &str) {
        self.update("message", message(user, user, text));
    }

    pub fn press(&self, user: i64, question: &Message, button: usize) {
        let rows = question.body["reply_markup"]["inline_keyboard"]
            .as_array()
            .unwrap();
        let mut buttons = rows.iter().flat_map(|row| row.as_array().unwrap());
        let data = &buttons.nth(button).unwrap()["callback_data"];
        let from = json!({ "id": user, "is_bot": false });
        let message = message(1234, question.chat, &question.text);
        self.update(
            "callback_query",
            json!({ "id": user.to_string(), "from": from, "message": message, "data": data }),
        );
    }

    /// A user replies to one of the bot's messages.
    pub fn reply(&self, user: i64, to: &Message, text: &str) {
        let place = self
            .state()
            .messages
            .iter()
            .position(|other| other.at == to.at);
        let mut quoted = message(1234, to.chat, &to.text);
        quoted["message_id"] = (place.unwrap() + 1).into();
        quoted["reply_markup"] = to.body["reply_markup"].clone();
        let mut reply = message(user, to.chat, text);
        reply["reply_to_message"] = quoted;
        self.update("message", reply);
    }

    pub fn until_acknowledged(&self) {
        until("the updates to be acknowledged", || {
            self.state().updates.is_empty().then_some(())
        });
    }

    pub fn chat(&self, chat: i64) -> Vec<Message> {
        self.state()
            .messages
            .iter()
            .filter(|message| message.chat == chat)
            .cloned()
            .collect()
    }

    /// Waits for the chat's first message that holds `text`.
    pub fn expect(&self, chat: i64, text: &str) -> Message {
        until(text, || {
            self.chat(chat)
                .into_iter()
                .find(|message| message.text.contains(text))
        })
    }

    /// Waits for a call of `method` whose body holds `text`.
    pub fn expect_call(&self, method: &str, text: &str) {
        let wanted =
            |(name, body): &(String, Value)| name == method && body.to_string().contains(text);
        until(text, || self.state().calls.iter().any(wanted).then_some(()));
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let mut head = String::new();
        while reader.read_line(&mut head).ok()? > 2 {}
        let path = head.split(' ').nth(1)?;
        if let Some(id) = path.strip_prefix(&format!("/file/bot{TOKEN}/files/")) {
            let file = self.state().files.get(id)?.clone();
            let head = b"HTTP/1.1 200 X\r\nconnection: close\r\n\r\n";
            return stream.write_all(&[&head[..], &file].concat()).ok();
        }
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
        let text = std::io::read_to_string(reader.take(length)).ok()?;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let answer = match path {
            _ if path.starts_with("/hook/") => {
                let mut state = self.state();
                state.posts.push((head.clone(), text));
                json!({ "error_code": state.hook_status })
            }
            "/v1/chat/completions" => self.model(&body),
            path => match path.strip_prefix(&format!("/bot{TOKEN}/")) {
                Some(method) => self.bot(method, &body),
                None => refusal(401, &format!("Unauthorized: {path}")),
            },
        };
        let status = answer["error_code"].as_u64().unwrap_or(200);
        stream
            .write_all(
                format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{answer}").as_bytes(),
            )
            .ok()
    }

    fn bot(&self, method: &str, body: &Value) -> Value {
        let mut state = self.state();
        if let Some(answer) = state
            .saboteur
            .as_mut()
            .and_then(|saboteur| saboteur(method, body))
        {
            return answer;
        }
        let result = match method {
            "getUpdates" => {
                state
                    .updates
                    .retain(|update| update["update_id"].as_i64() >= body["offset"].as_i64());
                drop(state);
                let held = Instant::now();
                until("", || {
                    (!self.state().updates.is_empty() || held.elapsed().as_secs() >= 2)
                        .then_some(())
                });
                self.state().updates.iter().take(100).cloned().collect()
            }
            "getFile" => {
                json!({ "file_path": format!("files/{}", body["file_id"].as_str().unwrap()) })
            }
            "sendMessage" => return state.receive(body),
            _ => {
                state.calls.push((method.into(), body.clone()));
                if method == "getMe" {
                    json!({ "id": 1234, "username": "Our_bot" })
                } else {
                    json!(true)
                }
            }
        };
        json!({ "ok": true, "result": result })
    }

    /// The prompt is the model's script. A first line `call TOOL ARGS` is its call, and the rest is
    /// its answer.
    fn model(&self, request: &Value) -> Value {
        let messages = &request["messages"];
        let tools = request["tools"].as_array().into_iter().flatten();
        let names = tools.map(|tool| tool["function"]["name"].as_str().unwrap().into());
        self.state().offered.push(names.collect());
        self.state().prompts.push(messages.clone());
        if let Some(call) = self.state().calls_to_make.pop_front() {
            let function = json!({ "name": call[0], "arguments": call[1].to_string() });
            let reply = json!({ "tool_calls": [{ "id": "c", "function": function }] });
            return json!({ "choices": [{ "message": reply }] });
        }
        let messages = messages.as_array().unwrap();
        let asked = messages
            .iter()
            .rposition(|message| message["role"] == "user")
            .unwrap();
        let script = messages[asked]["content"]
            .as_str()
            .unwrap_or("I see a picture.")
            .split("\n\nIf you have checked")
            .next()
            .unwrap();
        let reply = match script
            .strip_prefix("call ")
            .and_then(|script| script.split_once('\n'))
        {
            Some((call, _)) if asked + 1 == messages.len() => {
                let (name, arguments) = call.split_once(' ').unwrap();
                json!({ "tool_calls": [{ "id": "c", "function": { "name": name,
                    "arguments": arguments } }] })
            }
            Some((_, answer)) => {
                until("the model to be let go", || {
                    (!self.state().model_hangs).then_some(())
                });
                json!({ "content": answer })
            }
            None => json!({ "content": script }),
        };
        json!({ "choices": [{ "message": reply }] })
    }
}

impl State {
    fn receive(&mut self, body: &Value) -> Value {
        let chat = body["chat_id"].as_i64().unwrap();
        let times: Vec<Instant> = self
            .messages
            .iter()
            .filter(|it| it.chat == chat)
            .map(|it| it.at)
            .collect();
        let answer = match rules::shown(body) {
            Ok(_) if rules::floods(chat, &times) => flood(1),
            Ok(text) => {
                // A request is the model's script here, and its quotation would pass for the answer.
                let lines = text
                    .split('\n')
                    .filter(|line| !line.starts_with("The request"));
                let text = Vec::from_iter(lines).join("\n");
                self.messages.push(Message {
                    chat,
                    text,
                    body: body.clone(),
                    at: Instant::now(),
                });
                return json!({ "ok": true, "result": { "message_id": self.messages.len() } });
            }
            Err(fault) => refusal(400, &format!("Bad Request: {fault}")),
        };
        self.breaches.push(answer.to_string());
        answer
    }
}

pub fn flood(secs: u64) -> Value {
    json!({ "ok": false, "error_code": 429, "description": "Too Many Requests",
        "parameters": { "retry_after": secs } })
}
