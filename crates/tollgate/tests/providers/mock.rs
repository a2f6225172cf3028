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
}

/// Gives each request the next raw HTTP answer. The last one repeats.
pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn new(answers: &[String]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let answers = answers.to_vec();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let seen = server.seen.clone();
        std::thread::spawn(move || {
            let mut open = Vec::new();
            for (number, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                let answer = &answers[number.min(answers.len() - 1)];
                let request = read_request(&stream);
                seen.lock().unwrap().push(request);
                let _ = stream.write_all(answer.trim_end_matches(HANG).as_bytes());
                open.extend(answer.ends_with(HANG).then_some(stream));
            }
        });
        server
    }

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

/// Two tools that accept anything.
struct Tools;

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
    fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        Ok(Output::new("the result"))
    }
}

/// Keeps the text that is shown, with a `|` for each retry.
#[derive(Default)]
struct Screen(Mutex<String>);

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
            _ => {}
        }
    }
}

pub struct Chat {
    pub server: Server,
    pub endpoint: Endpoint,
    pub anthropic: bool,
    pub session: Session,
    pub cancel: Cancel,
    pub shown: String,
}

impl Chat {
    pub fn openai(answers: &[String]) -> Self {
        let server = Server::new(answers);
        let mut endpoint = Endpoint::new(server.url.clone(), "m".into());
        endpoint.api_key = Some(KEY.into());
        endpoint.max_retries = 1;
        let session = Session::new("s", Sender::operator("test"));
        Self {
            server,
            endpoint,
            anthropic: false,
            session,
            cancel: Cancel::default(),
            shown: String::new(),
        }
    }

    pub fn anthropic(answers: &[String]) -> Self {
        Self {
            anthropic: true,
            ..Self::openai(answers)
        }
    }

    /// One turn with a new provider, as after a restart.
    pub fn turn(&mut self) -> Report {
        self.turn_with(vec![Block::text("Go.", Source::User)], Arc::new(Tools))
    }

    pub fn turn_with(&mut self, message: Vec<Block>, tools: Arc<dyn Toolset>) -> Report {
        let mut agent = agent(self.endpoint.clone(), self.anthropic, vec![tools]);
        agent.system = "Be brief.".into();
        let screen = Screen::default();
        let report = agent.turn_with(&mut self.session, message, &screen, &self.cancel);
        self.shown = screen.0.into_inner().unwrap();
        report
    }

    pub fn error(&mut self) -> String {
        self.turn().error.unwrap().to_string()
    }
}

/// An agent with no layers, on one of the two live providers.
pub fn agent(endpoint: Endpoint, anthropic: bool, toolsets: Vec<Arc<dyn Toolset>>) -> Agent {
    let provider: Arc<dyn Provider> = if anthropic {
        Arc::new(tollgate_anthropic::Anthropic::new(endpoint).unwrap())
    } else {
        Arc::new(tollgate_openai::OpenAi::new(endpoint).unwrap())
    };
    let mut engine = Engine::new(|| 0, Arc::new(Secrets::default()));
    engine.toolsets = toolsets;
    let context = Arc::new(Compacting::new(Secrets::default()));
    Agent::new(
        engine.into(),
        provider,
        context,
        Arc::new(Guidance::default()),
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
