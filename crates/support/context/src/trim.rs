//! Fits the history to the model's window by leaving out its oldest parts.

use tollgate_kernel::{
    Block, Content, ContextPolicy, Error, Event, Message, Prompt, Reply, Session, Source, Step,
};
use tollgate_text::Secrets;

use crate::call_ids::with_unique_ids;
use crate::size::{self, BYTES_PER_TOKEN};
use crate::stream::RedactedStream;

/// A session forgets its oldest turns past this size.
const MAX_TRANSCRIPT_BYTES: usize = 4 << 20;
/// A result is never cut to less than this.
const MIN_RESULT_BYTES: usize = 256;
const CUT_NOTICE: &str = "[the rest was left out to fit the context; ask for less at a time]";

/// Sends the most useful part that fits: old turns go first, then old steps, then the ends of
/// results.
pub struct Trimming {
    secrets: Secrets,
}

impl Trimming {
    /// A policy that also keeps `secrets` out of the reply as it is streamed.
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets }
    }

    fn complete(&self, step: &Step<'_>, messages: &[Message]) -> Result<Reply, Error> {
        step.cancel.check()?;
        step.channel.show(Event::Waiting);
        let prompt = Prompt {
            system: &step.agent.system,
            tools: step.tools,
            messages,
        };
        let stream = RedactedStream::new(step.channel, &self.secrets);
        let reply =
            step.agent
                .provider
                .complete(&prompt, &|event| stream.show(event), step.cancel)?;
        stream.finish();
        Ok(reply)
    }
}

impl ContextPolicy for Trimming {
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        crate::message::open_turn(session, message, &self.secrets);
    }

    /// If the model finds the prompt too long, sends half as much, until nothing more can go.
    fn ask(&self, step: Step<'_>) -> Result<Reply, Error> {
        forget_old_turns(&mut step.session.transcript, MAX_TRANSCRIPT_BYTES);
        let history = &step.session.transcript;
        let fixed = step.agent.system.len() + size::of_tools(step.tools);
        let mut window = step.agent.limits.context_tokens;
        loop {
            let room = window.saturating_mul(BYTES_PER_TOKEN).saturating_sub(fixed);
            let messages = fit(history, room);
            let sent = size::of_messages(&messages);
            match self.complete(&step, &messages) {
                Ok(mut reply) => {
                    let estimate = (fixed + sent + reply.text.len()) / BYTES_PER_TOKEN;
                    reply.tokens.get_or_insert(estimate as u64);
                    reply.calls = with_unique_ids(&reply.calls, history);
                    return Ok(reply);
                }
                Err(Error::ContextFull(_)) if size::of_messages(&fit(history, sent / 2)) < sent => {
                    window = (fixed + sent / 2) / BYTES_PER_TOKEN;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn fit(history: &[Message], room: usize) -> Vec<Message> {
    let mut kept = history.to_vec();
    forget_old_turns(&mut kept, room);
    forget_old_steps(&mut kept, room);
    shorten_results(&mut kept, room);
    kept
}

/// The last turn always stays.
fn forget_old_turns(messages: &mut Vec<Message>, room: usize) {
    let mut size = size::of_messages(messages);
    let mut start = 0;
    for (index, message) in messages.iter().enumerate() {
        if size > room && matches!(message, Message::User(_)) {
            size -= size::of_messages(messages.get(start..index).unwrap_or_default());
            start = index;
        }
    }
    messages.drain(..start);
}

/// The user's message and the last step always stay.
fn forget_old_steps(messages: &mut Vec<Message>, room: usize) {
    let last_step = messages
        .iter()
        .rposition(|message| matches!(message, Message::Assistant { .. }));
    for _ in 1..last_step.unwrap_or(0) {
        if size::of_messages(messages) > room {
            messages.remove(1);
        }
    }
}

/// Each result gets an equal share of the room that is left for them.
fn shorten_results(messages: &mut [Message], room: usize) {
    let excess = size::of_messages(messages).saturating_sub(room);
    if excess == 0 {
        return;
    }
    let mut results: Vec<&mut Vec<Block>> = Vec::new();
    for message in messages {
        if let Message::Assistant { exchanges, .. } = message {
            results.extend(exchanges.iter_mut().map(|exchange| &mut exchange.result));
        }
    }
    let total: usize = results.iter().map(|result| size::of_blocks(result)).sum();
    let share = (total.saturating_sub(excess) / results.len().max(1)).max(MIN_RESULT_BYTES);
    for result in results
        .into_iter()
        .filter(|result| size::of_blocks(result) > share)
    {
        truncate(result, share - CUT_NOTICE.len());
        result.push(Block::text(CUT_NOTICE, Source::Runtime));
    }
}

fn truncate(blocks: &mut Vec<Block>, mut room: usize) {
    blocks.retain_mut(|block| {
        let Content::Text(text) = &mut block.content else {
            return false;
        };
        text.truncate(text.floor_char_boundary(room));
        room -= text.len();
        !text.is_empty()
    });
}
