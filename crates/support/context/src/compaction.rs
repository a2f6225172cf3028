//! Makes a history much smaller at once, so that it is long before the cache is lost again.

use tollgate_kernel::{Agent, Cancel, Channel, Error, Event, Message, Session, Step};

use crate::window::Window;
use crate::{results, size, summary, user_words};

/// A summary would save little on less than this.
const MIN_SUMMARISED_BYTES: usize = 1536;

/// Compacts a session by hand, saves it, and returns a sentence that says what was done.
///
/// All but the last reply is summarised. If the model gives no summary, only tool output goes.
pub fn compact(
    agent: &Agent,
    session: &mut Session,
    channel: &dyn Channel,
    cancel: &Cancel,
) -> Result<String, Error> {
    agent.engine.admit(&session.sender)?;
    let tools = agent.engine.specs(cancel);
    compact_step(Step {
        agent,
        session,
        tools: &tools,
        channel,
        cancel,
    })
}

/// The same with the tools and the system prompt of `step`, for a sender who is admitted.
pub fn compact_step(step: Step<'_>) -> Result<String, Error> {
    let Step { agent, cancel, .. } = step;
    let old = recent_start(&step.session.transcript, 0);
    let mut older = step.session.transcript.iter().take(old);
    if !older.any(|message| matches!(message, Message::Assistant { .. })) {
        return Ok("There is nothing to compact yet.".into());
    }
    let before = size::of_messages(&step.session.transcript);
    let room = Window::default().room(&step);
    let how = match summary::request(&step, old, room).text {
        Ok(text) => {
            summary::replace(&mut step.session.transcript, old, text, room);
            "earlier steps were summarised".into()
        }
        Err(error) => {
            cancel.check()?;
            results::clear(step.session.transcript.iter_mut().take(old));
            format!("old tool output was cleared, since there was no summary ({error})")
        }
    };
    if let Some(store) = &agent.store {
        store.save(step.session)?;
    }
    Ok(note(&step, before, &how))
}

pub(crate) fn is_due(transcript: &[Message], room: usize) -> bool {
    size::of_messages(transcript) > stretched(transcript, room)
}

/// Clears old tool output, summarises if that is not enough, and last of all cuts what is new.
/// Returns what the summary cost, in tokens.
pub(crate) fn make_room(step: &mut Step<'_>, room: usize) -> Result<u64, Error> {
    let transcript = &step.session.transcript;
    let before = size::of_messages(transcript);
    let old = recent_start(transcript, room / 10);
    let recent = transcript.len() - old;
    let mut cost = 0;
    let mut how = String::new();
    if needs_summary(transcript, old, room) {
        let summary = summary::request(step, old, room);
        step.cancel.check()?;
        cost = summary.cost;
        how = "earlier steps were summarised".into();
        let text = summary.text.unwrap_or_else(|error| {
            how = format!("earlier steps are only listed, since there was no summary ({error})");
            summary::list_steps(transcript.get(..old).unwrap_or_default(), room)
        });
        summary::replace(&mut step.session.transcript, old, text, room);
    } else if results::clear(step.session.transcript.iter_mut().take(old)) {
        how = "old tool output was cleared".into();
    }

    let transcript = &mut step.session.transcript;
    let excess = size::of_messages(transcript).saturating_sub(stretched(transcript, room));
    let first_recent = transcript.len() - recent;
    if results::shorten(transcript.split_at_mut(first_recent).1, excess) {
        how += if how.is_empty() { "" } else { ", and " };
        how += "the last step was cut to fit";
    }
    if !how.is_empty() {
        step.channel.show(Event::Note(&note(step, before, &how)));
    }
    Ok(cost)
}

/// The open task cannot be made smaller. Where it fills the room, the steps still get some, or
/// each of them would compact.
fn stretched(transcript: &[Message], room: usize) -> usize {
    room.max(user_words::open_task_bytes(transcript) + room / 4)
}

/// Where the part begins that stays as it is: the last reply, and as much before it as fits.
fn recent_start(transcript: &[Message], room: usize) -> usize {
    let is_reply = |message: &Message| matches!(message, Message::Assistant { .. });
    let mut start = transcript.iter().rposition(is_reply).unwrap_or(0);
    let mut bytes = 0;
    for (index, message) in transcript.iter().enumerate().rev() {
        bytes += size::of_message(message);
        if bytes > room {
            break;
        }
        // A notice makes no sense without the reply that it is about.
        if !matches!(message, Message::Notice(_)) {
            start = start.min(index);
        }
    }
    start
}

/// Whether the first `old` messages would still take much of the room without their tool output.
fn needs_summary(transcript: &[Message], old: usize, room: usize) -> bool {
    let mut cleared: Vec<Message> = transcript.iter().take(old).cloned().collect();
    results::clear(cleared.iter_mut());
    let task = user_words::open_task(transcript).filter(|&task| task < old);
    let kept_anyway = task.map_or(0, |_| user_words::open_task_bytes(transcript));
    size::of_messages(&cleared).saturating_sub(kept_anyway) > MIN_SUMMARISED_BYTES.max(room / 5)
}

fn note(step: &Step<'_>, before: usize, how: &str) -> String {
    let after = size::of_messages(&step.session.transcript);
    let [before, after] = [before, after].map(|bytes| bytes / size::BYTES_PER_TOKEN);
    let note = format!("Compacted the history from about {before} tokens to {after}: {how}.");
    step.agent.engine.redactor.redact(&note)
}
