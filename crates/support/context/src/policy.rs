//! Sends a history that only grows at its end, so that a server can cache all that came before.

use tollgate_kernel::{Block, ContextPolicy, Error, Event, Reply, Sender, Session, Source, Step};
use tollgate_text::Secrets;

use crate::clock::Clock;
use crate::window::Window;
use crate::{compaction, declined, message, request, size};

/// With less room than this, there is nothing left to take out of a history.
const MIN_ROOM: usize = 256;
const RESTORED: &str = "Compacting did not make the request fit, so the history is as it was.";

/// Sends the whole history until the window is full, and then compacts it in one step.
pub struct Compacting {
    secrets: Secrets,
    window: Window,
    clock: Option<Clock>,
    has_outside_text: Box<dyn Fn(&Sender) -> bool + Send + Sync>,
}

impl Compacting {
    /// A policy that also keeps `secrets` out of messages, and out of the reply as it is streamed.
    pub fn new(secrets: Secrets) -> Self {
        Self {
            secrets,
            window: Window::default(),
            clock: None,
            has_outside_text: Box::new(|_| false),
        }
    }

    /// Tells the model the time, once the date in the system prompt no longer says enough.
    pub fn with_clock(self, clock: Clock) -> Self {
        let clock = Some(clock);
        Self { clock, ..self }
    }

    /// For a system prompt that holds outside text, in the turns of each sender who `gets_it`.
    pub fn with_outside_text(
        self,
        gets_it: impl Fn(&Sender) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            has_outside_text: Box::new(gets_it),
            ..self
        }
    }

    /// Compacts if the window is full, and again for as long as the server finds the prompt too
    /// long. If nothing helps, the history is put back as it was.
    fn fit_and_send(&self, step: &mut Step<'_>) -> Result<Reply, Error> {
        let mut room = self.window.room(step);
        let mut original = None;
        let mut summary_tokens = 0;
        if compaction::is_due(&step.session.transcript, room) {
            original = Some(step.session.transcript.clone());
            summary_tokens += compaction::make_room(step, room)?;
        }
        let mut was_refused = false;
        loop {
            let refusal = match self.send(step) {
                Err(refusal @ Error::ContextFull(_)) => refusal,
                Err(error) => return Err(error),
                Ok(mut reply) => {
                    if was_refused {
                        self.window.learn(step, room);
                    }
                    reply.tokens = Some(size::cost(&reply).saturating_add(summary_tokens));
                    return Ok(reply);
                }
            };
            let refused = size::of_messages(&step.session.transcript);
            let original = original.get_or_insert_with(|| step.session.transcript.clone());
            room = room.min(refused);
            while size::of_messages(&step.session.transcript) >= refused {
                // The first guess is close, since a history mostly outgrows a window by one step.
                room = if was_refused { room / 2 } else { room / 4 * 3 };
                was_refused = true;
                if room < MIN_ROOM {
                    if step.session.transcript != *original {
                        step.session.transcript = std::mem::take(original);
                        step.channel.show(Event::Note(RESTORED));
                    }
                    return Err(refusal);
                }
                summary_tokens += compaction::make_room(step, room)?;
            }
        }
    }

    fn send(&self, step: &mut Step<'_>) -> Result<Reply, Error> {
        step.cancel.check()?;
        if let Some(clock) = &self.clock {
            clock.note_new_day(&mut step.session.transcript);
        }
        let reply = request::send(step, &self.secrets)?;
        self.window.measure(step, reply.input_tokens);
        Ok(request::accept(step, reply))
    }
}

impl ContextPolicy for Compacting {
    fn add_message(&self, session: &mut Session, mut message: Vec<Block>) {
        if let Some(clock) = &self.clock
            && let Some(note) = clock.note_for_message(&session.transcript)
        {
            message.push(Block::text(note, Source::Runtime));
        }
        message::open_turn(session, message, &self.secrets);
    }

    fn ask(&self, mut step: Step<'_>) -> Result<Reply, Error> {
        step.cancel.check()?;
        step.session.outside_text |= (self.has_outside_text)(&step.session.sender);
        request::prepare(&mut step, &self.secrets)?;
        let result = self.fit_and_send(&mut step);
        if let Err(Error::Declined(_)) = &result {
            declined::remove_cause(&mut step)?;
        }
        result
    }
}
