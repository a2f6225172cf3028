//! A model that declines a request declines each later one that holds the same content.

use tollgate_kernel::{Block, Error, Event, Message, Source, Step};

use crate::message::STOPPED;
use crate::results::results;

const REMOVED: &str = "[this result was removed, since the model declined to read it]";

/// Removes what the model had not replied to yet. If that was done before and did not help, the
/// cause is older, and all tool output goes. The ledger keeps it.
pub(crate) fn remove_cause(step: &mut Step<'_>) -> Result<(), Error> {
    let transcript = &mut step.session.transcript;
    // The loop takes an unanswered message out itself, but only after the session is saved here.
    let message = transcript.pop_if(|last| matches!(last, Message::User(_)));
    let is_reply =
        |one: &Message| matches!(one, Message::Assistant { text, .. } if text != STOPPED);
    let last_reply = transcript.iter().rposition(is_reply).unwrap_or(0);
    let follows_results =
        (transcript.get(last_reply)).is_some_and(|one| !one.exchanges().is_empty());
    let mut removed = Vec::from_iter(message.as_ref().map(|_| "your last message"));
    if remove_results(transcript.iter_mut().skip(last_reply)) {
        removed.push("the last tool output");
    } else if follows_results && remove_results(transcript.iter_mut()) {
        removed.push("all tool output");
    }
    let note = if removed.is_empty() {
        "If the model declines again, start a new session.".into()
    } else {
        format!(
            "Took {} out of the history, so that the model does not decline again.",
            removed.join(" and ")
        )
    };
    step.channel.show(Event::Note(&note));
    let saved = match &step.agent.store {
        Some(store) if !step.session.transcript.is_empty() => store.save(step.session),
        _ => Ok(()),
    };
    step.session.transcript.extend(message);
    saved
}

/// Returns whether there were any left to remove.
fn remove_results<'a>(messages: impl Iterator<Item = &'a mut Message>) -> bool {
    let notice = Block::text(REMOVED, Source::Runtime);
    let mut has_removed = false;
    for result in results(messages).filter(|result| !result.contains(&notice)) {
        *result = vec![notice.clone()];
        has_removed = true;
    }
    has_removed
}
