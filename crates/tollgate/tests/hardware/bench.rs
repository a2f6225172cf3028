//! An engine with one family in it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use tollgate::kernel::{
    Call, Cancel, Engine, Error, Layer, Nobody, Record, Sender, Session, Toolset,
};
use tollgate_device::Machine;
use tollgate_text::Secrets;

pub(crate) struct Bench(
    pub(crate) Engine,
    #[expect(dead_code, reason = "it holds the limits until it is dropped")] TempDir,
);

fn session() -> Session {
    Session::new("test", Sender::operator("terminal"))
}

impl Bench {
    pub(crate) fn new<Family: Toolset + Layer + 'static>(
        declare: impl FnOnce(&Arc<Machine>) -> Result<Family, Error>,
    ) -> Self {
        let state = tempfile::tempdir().unwrap();
        let machine = Machine::in_process(state.path());
        let family = Arc::new(declare(&machine).unwrap());
        machine.connect().unwrap();
        let mut engine = Engine::new(|| 0, Arc::new(Secrets::default()));
        engine.layers.push(family.clone());
        engine.toolsets.push(family);
        Self(engine, state)
    }

    pub(crate) fn call(&self, tool: &str, args: Value, cancel: &Cancel) -> Record {
        self.0
            .call(&mut session(), &Call::new(tool, args), &Nobody, cancel)
    }

    #[track_caller]
    pub(crate) fn ok(&self, tool: &str, args: Value) -> String {
        let record = self.call(tool, args, &Cancel::default());
        assert!(record.ok(), "{record:?}");
        record.value
    }

    /// The call must fail, with each of `words` in its error.
    #[track_caller]
    pub(crate) fn fails(&self, tool: &str, args: Value, words: &[&str]) {
        holds(
            &self
                .call(tool, args, &Cancel::default())
                .error()
                .unwrap_or_default(),
            words,
        );
    }

    /// The rule that would block the call, and its setting. Nothing runs.
    #[track_caller]
    pub(crate) fn rule(&self, tool: &str, args: Value) -> [String; 2] {
        let call = Call::new(tool, args);
        let decision = self.0.check(&session(), &call, &Cancel::default()).unwrap();
        let reason = decision.blocker().unwrap().clone();
        [reason.rule, reason.setting.unwrap()]
    }

    pub(crate) fn allows(&self, tool: &str, args: Value) -> bool {
        self.0
            .check(&session(), &Call::new(tool, args), &Cancel::default())
            .unwrap()
            .block()
            .is_none()
    }
}

#[track_caller]
pub(crate) fn holds(text: &str, words: &[&str]) {
    assert!(
        words.iter().all(|word| text.contains(word)),
        "{text:?} lacks one of {words:?}"
    );
}

/// A token that is cancelled in a moment.
pub(crate) fn soon() -> Cancel {
    let start = Instant::now();
    Cancel::default().or_when(move || start.elapsed() > Duration::from_millis(300))
}

#[track_caller]
pub(crate) fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(30),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}
