//! Keeps within Telegram's flood limits: a message a second in a chat, 20 a minute in a group, 30 a
//! second in all.

use std::collections::HashMap;
use std::time::{Duration, Instant};

const PRIVATE_GAP: Duration = Duration::from_secs(1);
/// With the burst, this comes to under 20 a minute.
const GROUP_GAP: Duration = Duration::from_millis(3600);
const OVERALL_GAP: Duration = Duration::from_millis(35);
/// Telegram lets a short burst pass.
const BURST: u32 = 3;

#[derive(Default)]
pub(crate) struct RateLimiter {
    /// When each chat will have made up for what it has sent.
    refilled_at: HashMap<i64, Instant>,
    /// Until when Telegram has told each chat to be silent.
    held: HashMap<i64, Instant>,
    last: Option<Instant>,
}

impl RateLimiter {
    /// Counts a message to `chat` as sent now, or else says how long to wait before asking again.
    pub(crate) fn take(&mut self, chat: i64, now: Instant) -> Result<(), Duration> {
        self.refilled_at.retain(|_, at| *at > now);
        let gap = if chat < 0 { GROUP_GAP } else { PRIVATE_GAP };
        let refilled_at = self.refilled_at.get(&chat).copied().unwrap_or(now);
        let own = (refilled_at - now).saturating_sub(gap * (BURST - 1));
        let overall = self.last.map_or(Duration::ZERO, |last| {
            (last + OVERALL_GAP).saturating_duration_since(now)
        });
        if !own.max(overall).is_zero() {
            return Err(own.max(overall));
        }
        self.refilled_at.insert(chat, refilled_at + gap);
        self.last = Some(now);
        Ok(())
    }

    pub(crate) fn hold(&mut self, chat: i64, wait: Duration, now: Instant) {
        self.held.retain(|_, until| *until > now);
        self.held.insert(chat, now + wait);
    }

    /// What is left of the silence that Telegram asked for.
    pub(crate) fn held(&self, chat: i64, now: Instant) -> Option<Duration> {
        self.held.get(&chat)?.checked_duration_since(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many messages go out in `secs` seconds, to chats that `chat` picks by the count so far.
    fn sent_within(secs: u64, chat: impl Fn(i64) -> i64) -> i64 {
        let mut limiter = RateLimiter::default();
        let start = Instant::now();
        let mut now = start;
        let mut sent = 0;
        while now < start + Duration::from_secs(secs) {
            match limiter.take(chat(sent), now) {
                Ok(()) => sent += 1,
                Err(wait) => now += wait,
            }
        }
        sent
    }

    #[test]
    fn the_three_documented_limits_hold() {
        assert_eq!(sent_within(60, |_| 7), 62);
        assert_eq!(sent_within(60, |_| -7), 19);
        assert_eq!(sent_within(1, |count| count), 29);
    }
}
