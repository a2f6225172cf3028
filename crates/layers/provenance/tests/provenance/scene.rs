//! One session, which a test builds up step by step.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tollgate_kernel::{
    Action, Answer, Approver, Block, Call, Cancel, Effect, Engine, Error, Kind, Layer, Message,
    Output, Permit, Plan, Question, Reason, Request, Risk, Sender, Session, Source, Spec, Toolset,
    Verdict,
};
use tollgate_provenance::{Guard, Settings, Workspace};
use tollgate_sink::{Class, Sink};
use tollgate_text::Secrets;

pub(crate) const SECRET: &str = "sk-0123456789abcdefghij";

pub(crate) struct Scene {
    pub(crate) session: Session,
    pub(crate) guard: Arc<Guard>,
    engine: Engine,
    tools: Arc<Tools>,
}

impl Scene {
    /// The user has said `prompt`, and the model has read `inbox`.
    pub(crate) fn new(prompt: &str, inbox: &str) -> Self {
        let mut scene = Self::with(json!({}), prompt);
        scene.run("n__read_inbox", json!({}), inbox);
        scene
    }

    /// Nothing has been read yet. `docs.test` and its subdomains are allowed hosts.
    pub(crate) fn with(settings: Value, prompt: &str) -> Self {
        let mut settings: Settings = serde_json::from_value(settings).unwrap();
        settings.nodes = vec!["n".into()];
        settings.hosts = vec!["docs.test".into()];
        let mut secrets = Secrets::default();
        secrets.add([SECRET.to_string()]);
        let secrets = Arc::new(secrets);
        let guard = Arc::new(Guard::new(settings, Box::new(Files), secrets.clone()));
        let tools = Arc::new(Tools::default());
        let mut engine = Engine::new(|| 0, secrets);
        engine.layers = vec![guard.clone(), tools.clone()];
        engine.toolsets = vec![tools.clone()];
        let session = Session::new("s", Sender::operator("test"));
        let mut scene = Self {
            session,
            guard,
            engine,
            tools,
        };
        scene.add(prompt, Source::User);
        scene
    }

    /// Opens a turn.
    pub(crate) fn add(&mut self, text: &str, source: Source) {
        self.session
            .transcript
            .push(Message::User(vec![Block::text(text, source)]));
        self.session.outside_text |= source == Source::Outside;
        self.session.turn += 1;
    }

    /// Makes a call, with a person who says yes.
    pub(crate) fn run(&mut self, tool: &str, args: Value, result: &str) {
        *self.tools.result.lock().unwrap() = result.into();
        let call = Call::new(tool, args);
        let record = self
            .engine
            .call(&mut self.session, &call, &Yes, &Cancel::default());
        assert!(record.ok(), "{record:?}");
    }

    pub(crate) fn reasons(&self, tool: &str, args: &Value) -> Vec<Reason> {
        let call = Call::new(tool, args.clone());
        let decision = self.engine.check(&self.session, &call, &Cancel::default());
        decision.unwrap().reasons
    }

    #[track_caller]
    pub(crate) fn passes(&self, tool: &str, args: Value) {
        assert_eq!(self.reasons(tool, &args), [], "{args}");
    }

    /// Returns the message.
    #[track_caller]
    pub(crate) fn asks(&self, rule: &str, tool: &str, args: Value) -> String {
        let reasons = self.reasons(tool, &args);
        let first = reasons.first().unwrap_or_else(|| panic!("{args} passed"));
        let rule = format!("provenance.{rule}");
        assert_eq!(
            (&first.rule, first.layer, first.blocks),
            (&rule, 2, false),
            "{args}: {reasons:?}"
        );
        first.message.clone()
    }
}

struct Yes;

impl Approver for Yes {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Once("operator".into())
    }
}

struct Files;

impl Workspace for Files {
    fn holds(&self, effect: &Effect) -> bool {
        !effect.target.starts_with('/')
    }

    fn was_written(&self, path: &str) -> bool {
        path == "draft.txt"
    }

    fn covers(&self, path: &str, file: &str) -> bool {
        path == file
    }
}

#[derive(Default)]
struct Tools {
    result: Mutex<String>,
}

impl Toolset for Tools {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        Vec::new()
    }

    fn owns(&self, _: &str) -> bool {
        true
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let text = |name: &str| call.args[name].as_str().unwrap_or_default().to_string();
        let effect = |kind, action, target| Effect::new(Kind::new(kind, 3), action, target);
        let to_host = |class| {
            let is_listed = text("url")
                .split('/')
                .nth(2)
                .is_some_and(|host| host == "docs.test" || host.ends_with(".docs.test"));
            Sink::new(class)
                .to("url", text("url"))
                .on_listed_host(is_listed)
        };
        let on_node = |class, action| {
            let sink = Sink::new(class).with_arguments(&call.args, None);
            sink.attach(effect("node command", action, call.tool.clone()), ())
        };
        let effect = match call.tool.as_str() {
            "get" => to_host(Class::Fetch).attach(effect("host", Action::Read, text("url")), ()),
            "request" => to_host(Class::Request)
                .carrying("body", call.args["body"].clone())
                .attach(effect("host", Action::Write, text("url")), ()),
            "switch" => Sink::new(Class::Device)
                .to("pin", text("pin"))
                .carrying("ms", call.args["ms"].clone())
                .exempt_if(call.args["ms"] == 0)
                .attach(effect("pin", Action::Write, text("pin")), ()),
            "read" => effect("path", Action::Read, text("path")),
            "write" => effect("path", Action::Write, text("path")),
            "shell" => effect("command", Action::Read, text("command")),
            "undescribed" => effect("novelty", Action::Write, String::new()),
            tool if tool.starts_with("n__read") => on_node(Class::Lookup, Action::Read),
            _ => on_node(Class::Change, Action::Write),
        };
        Ok(Plan::new(Risk::Low, vec![effect]))
    }

    fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        Ok(Output::new(self.result.lock().unwrap().clone()))
    }
}

impl Layer for Tools {
    fn number(&self) -> u8 {
        3
    }

    fn guards(&self, _: &Kind) -> bool {
        true
    }

    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        Ok(Verdict::Pass)
    }
}
