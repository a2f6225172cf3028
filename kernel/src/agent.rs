//! The agent loop.

use std::cell::RefCell;
use std::sync::Arc;

use crate::transcript::{self, text_bytes};
use crate::{
    Approver, Call, Cancel, Engine, Error, Event, Message, Prompt, Provider, Record, Reply, Report,
    Reviewer, Session, Spec, Store,
};

/// An estimate that errs towards too many tokens, so that a trimmed prompt fits.
const BYTES_PER_TOKEN: usize = 3;
/// A session forgets its oldest turns past this size.
const TRANSCRIPT_BYTES: usize = 4 << 20;
/// The model is warned when a call gives the same result this often, and stopped at the next.
const REPEATS: usize = 3;
/// Closes a turn that ended without an answer, so that the model does not take it up along with the
/// next.
const STOPPED: &str =
    "(This task was stopped before it was finished. I will go on with it only if asked.)";

/// The limits of one turn.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Limits {
    /// The most requests to the model.
    pub max_steps: u32,
    /// The most tokens, in and out, over all of those requests.
    pub max_tokens: u64,
    /// The size of prompt to trim the history to.
    pub context_tokens: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_steps: 40,
            max_tokens: 1_000_000,
            context_tokens: 100_000,
        }
    }
}

/// The side of a turn that faces a person.
pub trait Channel: Approver {
    /// Shows progress. A channel that holds the answer until it is checked shows nothing.
    fn show(&self, _event: Event<'_>) {}
}

impl Channel for crate::Nobody {}

/// A model joined to an engine. A clone is cheap, and may have other limits.
#[derive(Clone)]
#[non_exhaustive]
pub struct Agent {
    /// Judges and runs the calls.
    pub engine: Arc<Engine>,
    /// Gives the replies.
    pub provider: Arc<dyn Provider>,
    /// Checks the answer.
    pub reviewer: Option<Arc<dyn Reviewer>>,
    /// Keeps the session as it grows.
    pub store: Option<Arc<dyn Store>>,
    /// The system prompt.
    pub system: String,
    /// The limits of each turn.
    pub limits: Limits,
}

impl Agent {
    /// An agent with the default limits, no claim check and no store.
    pub fn new(
        engine: Arc<Engine>,
        provider: Arc<dyn Provider>,
        system: impl Into<String>,
    ) -> Self {
        Self {
            engine,
            provider,
            reviewer: None,
            store: None,
            system: system.into(),
            limits: Limits::default(),
        }
    }

    /// Answers one message. However it ends, the report says what ran.
    pub fn turn(
        &self,
        session: &mut Session,
        prompt: &str,
        channel: &dyn Channel,
        cancel: &Cancel,
    ) -> Report {
        let (report, tools, corrected, nudged) = Default::default();
        let context = self.limits.context_tokens.saturating_mul(BYTES_PER_TOKEN);
        let mut turn = Turn {
            agent: self,
            session,
            channel,
            cancel,
            report,
            tools,
            context,
            corrected,
            nudged,
        };
        turn.open(prompt);
        if let Err(error) = turn.run() {
            // A prompt that got no reply would otherwise be carried out along with the next.
            turn.session
                .transcript
                .pop_if(|last| matches!(last, Message::User(_)));
            let redact = |text: String| self.engine.secrets.redact(text);
            turn.report.answer = redact(format!("The turn stopped without an answer: {error}"));
            turn.report.error = Some(if let Error::Failed(text) = error {
                Error::Failed(redact(text))
            } else {
                error
            });
        }
        turn.report
    }
}

struct Turn<'a> {
    agent: &'a Agent,
    session: &'a mut Session,
    channel: &'a dyn Channel,
    cancel: &'a Cancel,
    report: Report,
    tools: Vec<Spec>,
    /// The bytes of prompt that the model is believed to take.
    context: usize,
    corrected: bool,
    nudged: bool,
}

impl Turn<'_> {
    fn run(&mut self) -> Result<(), Error> {
        let Limits {
            max_steps,
            max_tokens,
            ..
        } = self.agent.limits;
        self.agent.engine.admit(&self.session.sender)?;
        self.tools = self.agent.engine.specs(self.cancel);
        for step in 1..=max_steps {
            let Reply {
                text,
                calls,
                reasoning,
                cut_off,
                ..
            } = self.ask_model()?;
            let text = self.agent.engine.secrets.redact(text);
            let exchanges = transcript::open_exchanges(&mut self.session.transcript, &calls);
            let calls: Vec<Call> = exchanges
                .iter()
                .map(|exchange| exchange.call.clone())
                .collect();
            self.session.transcript.push(Message::Assistant {
                text: text.clone(),
                exchanges,
                reasoning,
            });
            self.save()?;
            self.run_calls(&calls)?;
            let spent = self.report.tokens >= max_tokens;
            if calls.is_empty() && self.accept(text, cut_off, spent || step == max_steps)? {
                return Ok(());
            }
            if spent {
                return Err(Error::new(format!(
                    "it used its {max_tokens} tokens (agent.max_tokens)"
                )));
            }
            self.agent.engine.admit(&self.session.sender)?;
        }
        Err(Error::new(format!(
            "it used its {max_steps} steps (agent.max_steps)"
        )))
    }

    fn open(&mut self, prompt: &str) {
        self.agent.engine.secrets.update();
        let history = &mut self.session.transcript;
        if history.last_mut().is_some_and(|last| {
            matches!(last, Message::Notice(_)) || !last.exchanges_mut().is_empty()
        }) {
            history.push(Message::assistant(STOPPED, None));
        }
        history.push(Message::User(
            self.agent.engine.secrets.redact(prompt.into()),
        ));
        history.drain(..history.len() - transcript::recent_turns(history, TRANSCRIPT_BYTES).len());
        self.session.turn += 1;
    }

    /// Gets one reply. If the model finds the prompt too long, sends half as much until nothing
    /// more can go.
    fn ask_model(&mut self) -> Result<Reply, Error> {
        let (system, tools) = (self.agent.system.as_str(), self.tools.as_slice());
        let specs = tools
            .iter()
            .map(|spec| spec.description.len() + text_bytes(&spec.schema));
        let fixed = system.len() + specs.sum::<usize>();
        let fit = |context: usize| {
            transcript::fit(&self.session.transcript, context.saturating_sub(fixed))
        };
        loop {
            self.cancel.check()?;
            self.channel.show(Event::Waiting);
            let messages = &fit(self.context);
            let (prompt, size) = (
                Prompt {
                    system,
                    tools,
                    messages,
                },
                transcript::bytes(messages),
            );
            match self.complete(&prompt) {
                Err(Error::ContextFull(_)) if transcript::bytes(&fit(fixed + size / 2)) < size => {
                    self.context = fixed + size / 2;
                }
                Err(error) => return Err(error),
                Ok(reply) => {
                    let estimate = (fixed + size + reply.text.len()) / BYTES_PER_TOKEN;
                    self.report.tokens = self
                        .report
                        .tokens
                        .saturating_add(reply.tokens.unwrap_or(estimate as u64));
                    return Ok(reply);
                }
            }
        }
    }

    /// Shows the reply as it comes in, so that no secret gets through in two pieces.
    fn complete(&self, prompt: &Prompt<'_>) -> Result<Reply, Error> {
        let secrets = &self.agent.engine.secrets;
        let pending = RefCell::new(String::new());
        let show = |event: Event<'_>| {
            let mut pending = pending.borrow_mut();
            if let Event::Text(text) = event {
                pending.push_str(text);
                self.channel
                    .show(Event::Text(&secrets.release(&mut pending)));
            } else {
                pending.clear();
                self.channel.show(event);
            }
        };
        let reply = self.agent.provider.complete(prompt, &show, self.cancel)?;
        let rest = pending.into_inner();
        if !rest.is_empty() {
            self.channel.show(Event::Text(&secrets.redact(rest)));
        }
        Ok(reply)
    }

    /// Whether the call did something new even if it was made before, as appending to a file does.
    fn made_progress(&self, record: &Record) -> bool {
        let idempotent = self
            .tools
            .iter()
            .any(|spec| spec.name == record.tool && spec.idempotent);
        record.ok() && record.changes() && !idempotent
    }

    fn run_calls(&mut self, calls: &[Call]) -> Result<(), Error> {
        let mut stop = Ok(());
        for (index, call) in calls.iter().enumerate() {
            stop = stop.and_then(|()| self.cancel.check());
            let (mut result, mut ok) = (
                "Error: not run, because the turn was stopped".to_owned(),
                false,
            );
            if stop.is_ok() {
                self.channel.show(Event::Calling(call));
                let record = self
                    .agent
                    .engine
                    .call(self.session, call, self.channel, self.cancel);
                self.channel.show(Event::Called(&record));
                (result, ok) = (record.for_model(), record.ok());
                let repeats = if self.made_progress(&record) {
                    0
                } else {
                    repeats(&self.report.calls, &record)
                };
                if repeats == REPEATS {
                    result
                        .push_str("\n[You keep making this call with the same result. Do something else, or answer.]");
                } else if repeats > REPEATS {
                    stop = Err(Error::new(format!(
                        "the model kept repeating one call: {}",
                        record.title()
                    )));
                }
                self.report.calls.push(record);
            }
            let step = self
                .session
                .transcript
                .last_mut()
                .map(Message::exchanges_mut);
            if let Some(exchange) = step.and_then(|exchanges| exchanges.get_mut(index)) {
                (exchange.result, exchange.ok) = (result, ok);
            }
            self.save()?;
        }
        stop
    }

    /// Takes the answer, or sends it back: once for false claims, and once for a promise or
    /// silence.
    fn accept(&mut self, answer: String, cut_off: bool, last_step: bool) -> Result<bool, Error> {
        let review = self
            .agent
            .reviewer
            .as_ref()
            .map(|reviewer| reviewer.review(&answer, self.session));
        let (review, silent) = (review.unwrap_or_default(), answer.trim().is_empty());
        let notice = if !last_step
            && !review.unverified.is_empty()
            && !std::mem::replace(&mut self.corrected, true)
        {
            let claims = review
                .unverified
                .iter()
                .map(|one| format!("- \"{}\": {}\n", one.claim, one.reason));
            format!(
                "No tool result supports this:\n{}Make the call, or correct your answer.",
                String::from_iter(claims)
            )
        } else if !last_step
            && (review.promise || silent)
            && !std::mem::replace(&mut self.nudged, true)
        {
            "You stopped before you had finished. Make the call now, or give your answer.".into()
        } else if silent {
            return Err(Error::new("the model's reply was empty"));
        } else {
            let notes = [
                (
                    review.promise,
                    "The model announced an action and stopped. It did not run, and nothing is pending.",
                ),
                (
                    cut_off,
                    "The answer was cut off at the model's output limit.",
                ),
            ];
            self.report.notes.extend(
                notes
                    .iter()
                    .filter(|(holds, _)| *holds)
                    .map(|&(_, note)| note.to_owned()),
            );
            (self.report.answer, self.report.unverified) = (answer, review.unverified);
            return Ok(true);
        };
        self.channel.show(Event::Correcting(&review.unverified));
        self.session.transcript.push(Message::Notice(notice));
        Ok(false)
    }

    fn save(&self) -> Result<(), Error> {
        self.agent
            .store
            .as_ref()
            .map_or(Ok(()), |store| store.save(self.session))
    }
}

/// How often this call has now given this result, since another call last changed something.
fn repeats(earlier: &[Record], last: &Record) -> usize {
    let same_call = |record: &Record| record.tool == last.tool && record.args == last.args;
    let since = earlier
        .iter()
        .rev()
        .take_while(|record| same_call(record) || !(record.ok() && record.changes()));
    1 + since
        .filter(|record| {
            same_call(record) && record.digest == last.digest && record.error == last.error
        })
        .count()
}
