//! Keeps the model's idea of the time right, without changing what a server has cached.
//!
//! The system prompt states a date, and never changes during a turn. Later times are notes at the
//! end of the history.

use tollgate_kernel::{Block, Content, Message, Source};

use crate::results::results;
use crate::user_words;

const BEFORE_DATE: &str = "Unless a later note gives the time, today is ";
const AFTER_DATE: &str = " (time zone ";
const NOTE: &str = "[The time is now ";
/// Once an agent has run this long, each message says when it came.
const FRESH_SECONDS: i64 = 10 * 60;

/// A reading of the wall clock.
#[derive(Debug, Clone)]
#[expect(clippy::exhaustive_structs, reason = "a clock's source builds it")]
pub struct LocalTime {
    /// Seconds since 1970.
    pub seconds: i64,
    /// Such as `Tuesday 2026-12-29`.
    pub date: String,
    /// Such as `16:30`.
    pub time: String,
    /// Such as `Europe/Berlin, UTC+01:00`.
    pub zone: String,
}

/// The wall clock, and what it said at the start.
pub struct Clock {
    start: LocalTime,
    now: Box<dyn Fn() -> LocalTime + Send + Sync>,
}

impl Clock {
    /// A clock that starts now.
    pub fn new(now: impl Fn() -> LocalTime + Send + Sync + 'static) -> Self {
        Self {
            start: now(),
            now: Box::new(now),
        }
    }

    /// The sentence for the system prompt.
    pub fn statement(&self) -> String {
        let LocalTime { date, zone, .. } = &self.start;
        format!("{BEFORE_DATE}{date}{AFTER_DATE}{zone}).")
    }

    /// A session that has a note gets one with each message, or its last would count as current.
    pub(crate) fn note_for_message(&self, transcript: &[Message]) -> Option<String> {
        let now = (self.now)();
        let is_fresh = (now.seconds - self.start.seconds).abs() < FRESH_SECONDS;
        (!is_fresh || last_note(transcript).is_some()).then(|| note(&now))
    }

    /// Adds a note to the last message, which has not been sent yet, if the date has changed.
    pub(crate) fn note_new_day(&self, transcript: &mut [Message]) {
        let now = (self.now)();
        let stated = last_note(transcript).unwrap_or(&self.start.date);
        if stated.contains(&now.date) {
            return;
        }
        let blocks = match transcript.last_mut() {
            Some(Message::User(blocks)) => Some(blocks),
            last => results(last.into_iter()).last(),
        };
        if let Some(blocks) = blocks {
            blocks.push(Block::text(note(&now), Source::Runtime));
        }
    }
}

/// Puts `date` in a system prompt that has a [`Clock::statement`], for an agent that runs for days.
/// Call it between turns: a new date costs each conversation its cache, once.
pub fn restate_date(system: &mut String, date: &str) {
    if let Some((before, rest)) = system.split_once(BEFORE_DATE)
        && let Some((_, after)) = rest.split_once(AFTER_DATE)
    {
        *system = format!("{before}{BEFORE_DATE}{date}{AFTER_DATE}{after}");
    }
}

fn note(now: &LocalTime) -> String {
    format!("{NOTE}{} on {} ({}).]", now.time, now.date, now.zone)
}

fn last_note(transcript: &[Message]) -> Option<&str> {
    let blocks = transcript.iter().flat_map(|message| {
        let results = message.exchanges().iter().flat_map(|one| &one.result);
        user_words::blocks(message).iter().chain(results)
    });
    blocks.rev().find_map(|block| match &block.content {
        Content::Text(text) if block.source == Source::Runtime && text.starts_with(NOTE) => {
            Some(text.as_str())
        }
        _ => None,
    })
}
