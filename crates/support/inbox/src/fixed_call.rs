//! A call that the config spells out, which runs with no model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tollgate_kernel::{
    Answer, Approver, Call, Cancel, Channel, Engine, Error, Event as Progress, Question, Record,
    Report, Sender, Session,
};

use crate::{Event, Inbox, Key};

/// Who the audit log says has approved a fixed call.
const APPROVER: &str = "config";
const MAX_REPORTED_CHARS: usize = 2000;

/// The key `call` of a schedule or a trigger. No message and no model can make one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FixedCall {
    /// The tool's name.
    pub tool: String,
    /// All of its arguments.
    #[serde(default)]
    pub args: Map<String, Value>,
}

/// Says yes for the operator, who wrote the call. What a layer blocks is never put to it.
struct Config;

impl Approver for Config {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Once(APPROVER.into())
    }
}

impl FixedCall {
    /// Takes it through the cascade. `session` must be new, so that it holds no outside text.
    ///
    /// A question that comes up while it runs, such as one about a host that a command wants to
    /// reach, is not in the config. It goes to `channel`.
    pub fn run(
        &self,
        engine: &Engine,
        session: &mut Session,
        channel: &dyn Channel,
        cancel: &Cancel,
    ) -> Report {
        let finished = match engine.authorize(session, &self.call(), &Config, cancel) {
            Ok(authorized) => engine.execute(authorized, channel, channel, cancel),
            Err(refused) => refused,
        };
        let record = engine.commit(session, finished);
        channel.show(Progress::Called(&record));
        let report = report(record, cancel);
        if report.error.is_none() {
            channel.show(Progress::Text(&report.answer));
        }
        report
    }

    /// Fails if it would be refused now. Nothing runs.
    pub fn check(&self, engine: &Engine, sender: &Sender, cancel: &Cancel) -> Result<(), Error> {
        let session = Session::new(crate::random_id()?, sender.clone());
        let decision = engine.check(&session, &self.call(), cancel)?;
        match decision.blocker() {
            Some(reason) => Err(Error::new(&reason.message)),
            None => Ok(()),
        }
    }

    fn call(&self) -> Call {
        Call::new(&self.tool, Value::Object(self.args.clone()))
    }
}

impl Event {
    /// An event that makes `call`, in a session of its own. A restart drops it, since the config
    /// that approved it may have changed.
    pub fn of_call(key: Key, sender: Sender, call: FixedCall) -> Self {
        let mut event = Self::new(key, sender, format!("Fixed call of {}", call.tool));
        event.call = Some(call);
        event.fresh = true;
        event.attended = true;
        event
    }
}

/// Tells the operator of a misspelt pin at the start, and not first on the night of the frost.
pub(crate) fn warn_if_refused(inbox: &Inbox, sender: &Sender, call: &FixedCall, cancel: &Cancel) {
    if inbox.switch.is_on() {
        return;
    }
    if let Err(error) = call.check(&inbox.agent.engine, sender, cancel) {
        let sender = sender.identity();
        inbox.warn(&format!("{sender}: its call would be refused now: {error}"));
    }
}

fn report(record: Record, cancel: &Cancel) -> Report {
    let mut report = Report::default();
    match record.error() {
        None => {
            let mut characters = record.value.chars();
            report.answer = characters.by_ref().take(MAX_REPORTED_CHARS).collect();
            report.answer.extend(characters.next().map(|_| '…'));
        }
        Some(_) if cancel.check() == Err(Error::Cancelled) => report.error = Some(Error::Cancelled),
        Some(error) => {
            report.answer = format!("The call failed: {error:.MAX_REPORTED_CHARS$}");
            report.error = Some(Error::new(error));
        }
    }
    report.calls.push(record);
    report
}
