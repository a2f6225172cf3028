//! How long an output may still be on.

use std::time::{Duration, Instant};

/// On-time adds up until the pin has been off for `rest` without a break. So neither writing `on`
/// again, nor switching off for a moment, keeps it on for longer than `max`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OnTime {
    pub(crate) max: Duration,
    pub(crate) rest: Duration,
}

/// What a pin has been doing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) on: bool,
    since: Instant,
    /// The on-time that counted at `since`.
    used: Duration,
}

impl Usage {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            on: false,
            since: now,
            used: Duration::ZERO,
        }
    }
}

impl OnTime {
    /// The usage after the pin is switched, or is written again.
    pub(crate) fn switch(self, usage: Usage, on: bool, now: Instant) -> Usage {
        if on == usage.on {
            usage
        } else {
            Usage {
                on,
                since: now,
                used: self.max - self.left(usage, now),
            }
        }
    }

    /// How much longer it may be on.
    pub(crate) fn left(self, usage: Usage, now: Instant) -> Duration {
        match usage.on {
            true => self
                .max
                .saturating_sub(usage.used + now.duration_since(usage.since)),
            false if self.rest_left(usage, now).is_zero() => self.max,
            false => self.max.saturating_sub(usage.used),
        }
    }

    /// How much longer it must be off to get all of its time back.
    pub(crate) fn rest_left(self, usage: Usage, now: Instant) -> Duration {
        if usage.on {
            self.rest
        } else {
            self.rest.saturating_sub(now.duration_since(usage.since))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds left at `end`, with 10 allowed and a rest of 30, after switching at these times.
    fn left(switches: &[(u64, bool)], end: u64) -> u64 {
        let limit = OnTime {
            max: Duration::from_secs(10),
            rest: Duration::from_secs(30),
        };
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let usage = switches
            .iter()
            .fold(Usage::new(start), |usage, &(time, on)| {
                limit.switch(usage, on, at(time))
            });
        limit.left(usage, at(end)).as_secs()
    }

    #[test]
    fn only_a_whole_rest_gives_time_back() {
        assert_eq!(left(&[], 0), 10);
        assert_eq!(left(&[(0, true), (4, true), (8, true)], 9), 1);
        assert_eq!(left(&[(0, true), (6, false), (7, true)], 10), 1);
        assert_eq!(left(&[(0, true), (10, false)], 39), 0);
        assert_eq!(left(&[(0, true), (10, false), (39, false)], 40), 10);
        assert_eq!(
            left(&[(0, true), (4, false), (33, true), (34, false)], 63),
            5
        );
        assert_eq!(left(&[(0, true), (10, false), (40, true)], 42), 8);
    }
}
