//! A scripted server, and a real loop that talks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};
use tollgate::kernel::*;
use tollgate_context::{Compacting, Guidance};
use tollgate_text::Secrets;
use tollgate_wire::Endpoint;

pub const KEY: &str = "sk-test-0123456789";
/// Ends an answer after which the server keeps the connection open and says nothing.
pub const HANG: &str = "<hang>";

#[derive(Clone)]
pub struct Seen {
    pub head: String,
    pub body: Value,
    pub at: Instant,
    pub accepted: bool,
}

impl Seen {
    pub fn is_get(&self) -> bool {
        self.head.starts_with("GET ")
    }
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    /// Gives each POST the next raw HTTP answer. The last one repeats.
    pub fn new(answers: &[String]) -> Self {
        let answers = answers.to_vec();
        let mut number = 0;
        Self::with(move |request| {
            if request.is_get() {
                return http(404, "", "");
            }
            number += 1;
            answers[number.min(answers.len()) - 1].clone()
        })
    }

    /// Works out each raw HTTP answer from its request.
    pub fn with(mut answer: impl FnMut(&Seen) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let seen = server.seen.clone();
        std::thread::spawn(move || {
            let mut open = Vec::new();
            for stream in listener.incoming() {
                let mut stream = stream.unwrap();
                let mut request = read_request(&stream);
                let answer = answer(&request);
                request.accepted = answer.starts_with("HTTP/1.1 200");
                seen.lock()
                    .unwrap()
                    .extend((!request.is_get()).then_some(request));
                let _ = stream.write_all(answer.trim_end_matches(HANG).as_bytes());
                open.extend(answer.ends_with(HANG).then_some(stream));
            }
        });
        server
    }

    /// How many POSTs got an error.
    pub fn rejections(&self) -> usize {
        self.seen().iter().filter(|seen| !seen.accepted).count()
    }

    pub fn last_body(&self) -> Value {
        self.seen().pop().unwrap().body
    }

    /// The POSTs so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn messages(&self, request: usize) -> Value {
        self.seen()[request].body["messages"].clone()
    }
}

fn read_request(stream: &TcpStream) -> Seen {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    Seen {
        head,
        body,
        at: Instant::now(),
        accepted: false,
    }
}

pub fn http(status: u16, headers: &str, body: impl std::fmt::Display) -> String {
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}")
}

pub fn refusal(status: u16, message: &str) -> String {
    http(status, "", json!({ "error": { "message": message } }))
}

pub fn events(events: &[Value]) -> String {
    http(
        200,
        "",
        events
            .iter()
            .map(|event| format!("data: {event}\n\n"))
            .collect::<String>(),
    )
}

pub fn delta(delta: &Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

/// A whole Chat Completions stream.
pub fn deltas(deltas: &[Value], finish: &str) -> String {
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": finish }] });
    events(&Vec::from_iter(deltas.iter().map(delta).chain([end]))) + "data: [DONE]\n\n"
}

/// The same for a text, a character at a time.
pub fn says(text: &str) -> String {
    deltas(
        &Vec::from_iter(
            text.chars()
                .map(|character| json!({ "content": character })),
        ),
        "stop",
    )
}

/// Two tools that accept anything. With `lines`, the result has that many more.
pub struct Tools;

impl Toolset for Tools {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        ["read", "list"]
            .map(|name| Spec::new(name, "A tool.", json!({ "type": "object" })))
            .into()
    }
    fn owns(&self, tool: &str) -> bool {
        matches!(tool, "read" | "list")
    }
    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        Ok(Plan::new(Risk::Low, Vec::new()))
    }
    fn run(&self, permit: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        let lines = permit.call().args["lines"].as_u64().unwrap_or(0);
        let more = (0..lines).map(|line| format!("\nThis is line {line} of a rather dull file."));
        Ok(Output::new(format!(
            "the result{}",
            String::from_iter(more)
        )))
    }
}

/// Keeps the text that is shown, with a `|` for each retry, and the notes.
#[derive(Default)]
struct Screen(Mutex<String>, Mutex<Vec<String>>);

impl Approver for Screen {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        Nobody.ask(question, cancel)
    }
}

impl Channel for Screen {
    fn show(&self, event: Event<'_>) {
        match event {
            Event::Text(text) => self.0.lock().unwrap().push_str(text),
            Event::Retrying(why) => {
                assert!(!why.contains(KEY));
                self.0.lock().unwrap().push('|');
            }
            Event::Note(note) => self.1.lock().unwrap().push(note.into()),
            _ => {}
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    ChatCompletions,
    Responses,
    Messages,
}

pub struct Chat {
    pub server: Server,
    pub endpoint: Endpoint,
    pub api: Api,
    pub system: String,
    pub limits: Limits,
    pub notes: Vec<String>,
    pub session: Session,
    pub cancel: Cancel,
    pub shown: String,
}

impl Chat {
    pub fn openai(answers: &[String]) -> Self {
        Self::new(Api::ChatCompletions, Server::new(answers))
    }

    pub fn new(api: Api, server: Server) -> Self {
        let mut endpoint = Endpoint::new(server.url.clone(), "m".into());
        endpoint.api_key = Some(KEY.into());
        endpoint.max_retries = 1;
        let session = Session::new("s", Sender::operator("test"));
        Self {
            server,
            endpoint,
            api,
            system: "Be brief.".into(),
            limits: tollgate_context::DEFAULT_LIMITS,
            notes: Vec::new(),
            session,
            cancel: Cancel::default(),
            shown: String::new(),
        }
    }

    pub fn anthropic(answers: &[String]) -> Self {
        Self::new(Api::Messages, Server::new(answers))
    }

    /// One turn with a new provider, as after a restart.
    pub fn turn(&mut self) -> Report {
        self.turn_with(vec![Block::text("Go.", Source::User)], Arc::new(Tools))
    }

    pub fn turn_with(&mut self, message: Vec<Block>, tools: Arc<dyn Toolset>) -> Report {
        let mut agent = agent(self.endpoint.clone(), self.api, vec![tools]);
        agent.system = self.system.clone();
        agent.limits = self.limits;
        let screen = Screen::default();
        let report = agent.turn_with(&mut self.session, message, &screen, &self.cancel);
        self.shown = screen.0.into_inner().unwrap();
        self.notes = screen.1.into_inner().unwrap();
        report
    }

    pub fn error(&mut self) -> String {
        self.turn().error.unwrap().to_string()
    }
}

/// An agent with no layers, on one of the live providers.
pub fn agent(endpoint: Endpoint, api: Api, toolsets: Vec<Arc<dyn Toolset>>) -> Agent {
    let provider: Arc<dyn Provider> = match api {
        Api::ChatCompletions => Arc::new(tollgate_openai::OpenAi::new(endpoint).unwrap()),
        Api::Responses => Arc::new(tollgate_openai::OpenAiResponses::new(endpoint).unwrap()),
        Api::Messages => Arc::new(tollgate_anthropic::Anthropic::new(endpoint).unwrap()),
    };
    let mut engine = Engine::new(|| 0, Arc::new(Secrets::default()));
    engine.toolsets = toolsets;
    let context = Arc::new(Compacting::new(Secrets::default()));
    Agent::new(
        engine.into(),
        provider,
        context,
        Arc::new(Guidance::default()),
        tollgate_context::DEFAULT_LIMITS,
    )
}

/// The calls that ran, as `[tool, args]`.
pub fn ran(report: &Report) -> Value {
    report
        .calls
        .iter()
        .filter(|record| record.ok())
        .map(|record| json!([record.tool, record.args]))
        .collect()
}

/// The first reply to a one-word prompt, straight from the provider.
pub fn complete(api: Api, answer: String) -> Result<Reply, Error> {
    let chat = Chat::new(api, Server::new(&[answer]));
    let prompt = Prompt {
        system: "",
        tools: &[],
        messages: &[Message::User(vec![Block::text("Go.", Source::User)])],
    };
    let provider = agent(chat.endpoint, api, Vec::new()).provider;
    provider.complete(&prompt, &|_| {}, &Cancel::default())
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A Chat Completions stream with one call to `read`.
pub fn reads(args: &Value) -> String {
    let function = json!({ "name": "read", "arguments": args.to_string() });
    deltas(
        &[json!({ "tool_calls": [{ "function": function }] })],
        "tool_calls",
    )
}
