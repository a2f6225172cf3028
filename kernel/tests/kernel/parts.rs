//! Small tools, layers and models to plug into the kernel. The context crate's tests use them too.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tollgate_context::{Compacting, Guidance};
use tollgate_kernel::*;
use tollgate_text::Secrets;

pub(crate) const NOTE: Kind = Kind::new("note", 3);

/// `echo` returns its `text`; `put` and `append` do the same but count as changes. All note each
/// run.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) runs: Mutex<Vec<Value>>,
}

impl Toolset for Notes {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let schema = json!({ "type": "object", "properties": { "times": { "type": "integer" } } });
        let spec = |name| Spec::new(name, "", schema.clone());
        let mut put = spec("put");
        put.idempotent = true;
        vec![spec("echo").read_only(), put, spec("append")]
    }

    fn owns(&self, tool: &str) -> bool {
        matches!(tool, "echo" | "put" | "append" | "undeclared")
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let text = call.args["text"]
            .as_str()
            .ok_or_else(|| Error::new("text is missing"))?;
        Ok(match call.tool.as_str() {
            "echo" => Plan::new(Risk::Low, vec![Effect::new(NOTE, Action::Read, text)]),
            "undeclared" => Plan::new(Risk::Medium, Vec::new()),
            _ => Plan::new(Risk::Medium, vec![Effect::new(NOTE, Action::Write, text)]).own_words(),
        })
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        self.runs.lock().unwrap().push(permit.call().args.clone());
        match permit.call().args["text"].as_str().unwrap() {
            "fail" => Err(Error::new("it failed")),
            "ask" => {
                let reason = Reason::ask("note.late", "a host", "a host has come up");
                let answer = permit.ask(reason, vec!["always".into()], cancel);
                Ok(Output::new(answer.to_string()))
            }
            text => Ok(Output::new(
                text.repeat(permit.call().args["times"].as_u64().unwrap_or(1) as usize),
            )),
        }
    }
}

/// A layer that guards notes, turns `mallory` away, and always gives one answer.
pub(crate) struct Fixed(pub(crate) u8, pub(crate) Result<Verdict, Error>);

impl Layer for Fixed {
    fn number(&self) -> u8 {
        self.0
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == NOTE || self.0 == 6 && *kind == Kind::CITATION
    }

    fn admit(&self, sender: &Sender) -> Result<(), Error> {
        if sender.user.as_deref() == Some("mallory") {
            Err(Error::new("a stranger"))
        } else {
            Ok(())
        }
    }

    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        self.1.clone()
    }
}

pub(crate) fn pass(number: u8) -> Fixed {
    Fixed(number, Ok(Verdict::Pass))
}

pub(crate) fn engine(layers: impl IntoIterator<Item = Fixed>) -> (Engine, Arc<Notes>) {
    let notes = Arc::new(Notes::default());
    let mut engine = Engine::new(|| 7, Arc::new(Secrets::default()));
    engine.offer = tollgate_text::offer_cites;
    engine.read_arguments = tollgate_text::read_arguments;
    for layer in layers {
        engine.layers.push(Arc::new(layer));
    }
    engine.toolsets.push(notes.clone());
    engine.signer = Some(Signer::new(&[1; 32]));
    (engine, notes)
}

pub(crate) fn session() -> Session {
    Session::new("s1", Sender::operator("test"))
}

pub(crate) fn call(tool: &str, text: &str) -> Call {
    Call::new(tool, json!({ "text": text }))
}

/// Gives its replies in order and repeats the last. It refuses a prompt whose JSON is over `room`
/// bytes.
pub(crate) struct Model {
    replies: Vec<Reply>,
    pub(crate) room: usize,
    pub(crate) seen: Mutex<Vec<Vec<Message>>>,
}

impl Model {
    pub(crate) fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self {
            replies: replies.into_iter().collect(),
            room: usize::MAX,
            seen: Mutex::default(),
        }
    }

    pub(crate) fn last_seen(&self) -> Vec<Message> {
        self.seen.lock().unwrap().last().unwrap().clone()
    }
}

impl Provider for Model {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        _: &Cancel,
    ) -> Result<Reply, Error> {
        if json!(prompt.messages).to_string().len() > self.room {
            return Err(Error::ContextFull("too long".into()));
        }
        if tollgate_context::is_summary_request(prompt) {
            return Ok(says("A summary."));
        }
        let mut seen = self.seen.lock().unwrap();
        seen.push(prompt.messages.to_vec());
        let reply = self.replies[(seen.len() - 1).min(self.replies.len() - 1)].clone();
        for letter in reply.text.chars() {
            show(Event::Text(&letter.to_string()));
        }
        Ok(reply)
    }
}

pub(crate) fn says(text: &str) -> Reply {
    let mut reply = Reply::default();
    reply.text = text.into();
    reply
}

pub(crate) fn calls(calls: impl IntoIterator<Item = Call>) -> Reply {
    let mut reply = Reply::default();
    reply.calls.extend(calls);
    reply
}

pub(crate) fn agent(model: Model) -> (Agent, Arc<Model>, Arc<Notes>) {
    let (engine, notes) = engine([pass(1)]);
    let model = Arc::new(model);
    let context = Arc::new(Compacting::new(Secrets::default()));
    let agent = Agent::new(
        Arc::new(engine),
        model.clone(),
        context,
        Arc::new(Guidance::default()),
        tollgate_context::DEFAULT_LIMITS,
    );
    (agent, model, notes)
}

pub(crate) fn turn(agent: &Agent, session: &mut Session) -> Report {
    agent.turn(session, "go", &Nobody, &Cancel::default())
}

pub(crate) fn user(text: &str) -> Message {
    Message::User(vec![Block::text(text, Source::User)])
}

pub(crate) fn exchanges(messages: &[Message]) -> Vec<Exchange> {
    messages
        .iter()
        .flat_map(Message::exchanges)
        .cloned()
        .collect()
}
