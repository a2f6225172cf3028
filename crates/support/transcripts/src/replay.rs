//! Only an engine can enter a record in a ledger, so each call goes through one whose only tool
//! gives back the recorded result.

use std::sync::Arc;

use serde_json::Value;
use tollgate_kernel::{
    Block, Call, Cancel, Effect, Engine, Error, Kind, Layer, Message, Nobody, Output, Permit, Plan,
    Request, Risk, Sender, Session, Source, Spec, Toolset, Verdict,
};
use tollgate_text::{Secrets, without_reasoning};

use crate::{Entry, Transcript, tools};

/// A transcript's ledger holds more than a live one's, since its agent may have seen it all.
const MAX_LEDGER_BYTES: usize = 64 << 20;

pub(crate) fn replay(mut entries: Vec<Entry>) -> Result<Transcript, Error> {
    while entries
        .pop_if(|last| matches!(last, Entry::Context(_)))
        .is_some()
    {}
    let is_said =
        |last: &mut Entry| matches!(last, Entry::Assistant(text) if !text.trim().is_empty());
    let Some(Entry::Assistant(answer)) = entries.pop_if(is_said) else {
        return Err(Error::new(
            "it does not end with an answer; its last message must be the assistant's text",
        ));
    };
    let mut session = Session::new("transcript", Sender::operator("transcript"));
    session.max_ledger_bytes = MAX_LEDGER_BYTES;
    let mut waiting: Vec<(String, Call)> = Vec::new();
    for entry in entries {
        match entry {
            Entry::Context(text) => session
                .transcript
                .push(Message::User(vec![Block::text(text, Source::Runtime)])),
            Entry::User(text) => {
                session.turn += 1;
                session
                    .transcript
                    .push(Message::User(vec![Block::text(text, Source::User)]));
            }
            Entry::Assistant(text) => session.transcript.push(Message::Assistant {
                text,
                exchanges: Vec::new(),
                reasoning: None,
            }),
            Entry::Call { id, tool, args } => waiting.push((id, Call::new(tool, args))),
            Entry::Result { id, text, is_error } => {
                // Some servers give their calls no ids, and then the order decides.
                let at = waiting
                    .iter()
                    .position(|(waiting, _)| *waiting == id)
                    .unwrap_or(0);
                let call = if at < waiting.len() {
                    waiting.remove(at).1
                } else {
                    Call::new("unknown", Value::Object(serde_json::Map::new()))
                };
                enter(&mut session, call, &text, is_error);
            }
        }
    }
    Ok(Transcript {
        session,
        answer: without_reasoning(&answer, false),
    })
}

fn enter(session: &mut Session, mut call: Call, text: &str, is_error: bool) {
    let effects = tools::effects(&call.tool, &mut call.args);
    let is_process = effects.iter().any(|effect| effect.kind == Kind::PROCESS);
    let recorded = Arc::new(Recorded {
        effects,
        output: tools::output(text, is_error, is_process),
    });
    let mut engine = Engine::new(|| 0, Arc::new(Secrets::default()));
    engine.layers.push(recorded.clone());
    engine.toolsets.push(recorded);
    engine.call(session, &call, &Nobody, &Cancel::default());
}

/// One call as it went, and the layer that lets it through.
struct Recorded {
    effects: Vec<Effect>,
    output: Output,
}

impl Layer for Recorded {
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

impl Toolset for Recorded {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        Vec::new()
    }

    fn owns(&self, _: &str) -> bool {
        true
    }

    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        Ok(Plan::new(Risk::Low, self.effects.clone()))
    }

    fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        Ok(self.output.clone())
    }
}
