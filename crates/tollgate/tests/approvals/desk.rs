//! An engine with the real layers 2 to 4 and standing approvals. It authorizes, and runs nothing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tollgate::kernel::{
    Answer, Approver, Call, Cancel, Effect, Engine, Error, Journal, Question, Record, Sender,
    Session,
};
use tollgate_approvals::{Approvals, Store};
use tollgate_coverage::{Coverage, Gap};
use tollgate_paths::Rules;
use tollgate_stop::Switch;
use tollgate_text::Secrets;

use crate::common::World;

pub(crate) const SECRET: &str = "hunter2-hunter2-hunter2";

pub(crate) struct Desk {
    pub(crate) engine: Engine,
    pub(crate) session: Session,
    pub(crate) seen: Arc<Seen>,
}

/// The gaps that every call is said to have, and who approved the last call.
#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) gaps: Mutex<Vec<Gap>>,
    pub(crate) approved_by: Mutex<Option<String>>,
}

/// Chooses the offer that holds some text, and otherwise says no.
struct Person<'a> {
    choice: Option<&'a str>,
    asked: Mutex<Option<Question>>,
}

pub(crate) fn switch(world: &World) -> Switch {
    Switch::new(&world.path("state"))
}

pub(crate) fn shell(command: &str) -> Call {
    Call::new("shell_exec", json!({ "command": command }))
}

pub(crate) fn write(path: &str) -> Call {
    Call::new("file_write", json!({ "path": path, "content": "x" }))
}

impl Desk {
    pub(crate) fn new(world: &World) -> Self {
        Self::with(world, "ws", json!({}), |approvals| approvals)
    }

    pub(crate) fn with(
        world: &World,
        workspace: &str,
        shell_settings: Value,
        adapt: fn(Approvals) -> Approvals,
    ) -> Self {
        let rules = Rules::new(&world.path(workspace), Some(world.path("home")), true);
        let rules = Arc::new(rules.unwrap());
        let secrets = Secrets::new([SECRET.to_owned()]);
        let seen = Arc::new(Seen::default());
        let sandbox =
            tollgate_sandbox::Sandbox::new(&Default::default(), rules.clone(), secrets.clone());
        let sandbox = Arc::new(sandbox.unwrap());
        let settings = serde_json::from_value(shell_settings).unwrap();
        let policy = tollgate_shell_policy::ShellPolicy::new(&settings, rules.clone()).unwrap();
        let scanner = Arc::new(tollgate_secrets::Scanner::new(rules.clone()));
        let files = tollgate_file::FileTools::new(
            &Default::default(),
            rules.clone(),
            scanner,
            secrets.clone(),
        );

        let mut engine = Engine::new(|| 0, Arc::new(secrets.clone()));
        engine.layers = vec![
            Arc::new(tollgate_autonomy::Autonomy::default()),
            Arc::new(tollgate_workspace::Workspace::new(rules.clone())),
            Arc::new(policy),
            sandbox.clone(),
        ];
        engine.toolsets = vec![
            Arc::new(files),
            Arc::new(tollgate_shell::ShellTool::new(
                sandbox,
                Duration::from_secs(60),
            )),
        ];
        engine.journals.push(seen.clone());
        let store = Store::new(&world.path("state"), switch(world));
        let approvals = Approvals::new(store, rules, seen.clone(), Arc::new(secrets), |_| {});
        engine.standing = Some(Arc::new(adapt(approvals)));
        let mut session = Session::new("one", Sender::operator("terminal"));
        session.turn = 1;
        Self {
            engine,
            session,
            seen,
        }
    }

    /// Is asked about the call, and chooses the offer that holds `choice`.
    #[track_caller]
    pub(crate) fn choose(&self, call: &Call, choice: &str) {
        let (authorized, question) = self.authorize(call, Some(choice));
        assert!(authorized && question.is_some(), "{question:?}");
    }

    #[track_caller]
    pub(crate) fn question(&self, call: &Call) -> Question {
        self.authorize(call, None).1.unwrap()
    }

    /// Whether the call is asked about. It must not be blocked.
    #[track_caller]
    pub(crate) fn asks(&self, call: &Call) -> bool {
        let (authorized, question) = self.authorize(call, None);
        assert!(authorized || question.is_some(), "{call:?} is blocked");
        question.is_some()
    }

    fn authorize(&self, call: &Call, choice: Option<&str>) -> (bool, Option<Question>) {
        let person = Person {
            choice,
            asked: Mutex::default(),
        };
        let result = self
            .engine
            .authorize(&self.session, call, &person, &Cancel::default());
        (result.is_ok(), person.asked.into_inner().unwrap())
    }
}

impl Approver for Person<'_> {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        *self.asked.lock().unwrap() = Some(question.clone());
        let is_chosen = |offer: &String| self.choice.is_some_and(|text| offer.contains(text));
        match question.offers.iter().position(is_chosen) {
            Some(index) => Answer::Offer("ann".into(), index),
            None => Answer::Denied,
        }
    }
}

impl Coverage for Seen {
    fn gaps(&self, _: &[Effect], _: &Cancel) -> Vec<Gap> {
        self.gaps.lock().unwrap().clone()
    }
}

impl Journal for Seen {
    fn begin(&self, _: &Session, record: &Record) -> Result<(), Error> {
        self.approved_by
            .lock()
            .unwrap()
            .clone_from(&record.approved_by);
        Ok(())
    }

    fn end(&self, _: &Session, _: &Record) -> Result<(), Error> {
        Ok(())
    }
}
