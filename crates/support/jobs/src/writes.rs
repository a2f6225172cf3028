//! When a job was writing. A person goes on editing while a server runs, and the system does not say
//! who changed a file. But a file that was written while the job wrote nothing is not its work.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

/// Files are stamped by a clock that may be this far behind.
pub const CLOCK_LAG: Duration = Duration::from_millis(12);
const MAX_SPANS: usize = 1024;

#[derive(Clone)]
pub(crate) struct Writes {
    spans: VecDeque<RangeInclusive<SystemTime>>,
    noted: SystemTime,
    counts: (u64, u64),
    is_closed: bool,
}

impl Writes {
    pub(crate) fn new(now: SystemTime) -> Self {
        Self {
            spans: VecDeque::new(),
            noted: now,
            counts: (0, 0),
            is_closed: false,
        }
    }

    /// Counts that have changed, or are not known, mean that it may have written.
    pub(crate) fn note(&mut self, now: SystemTime, counts: Option<(u64, u64)>) {
        if self.is_closed {
            return;
        }
        if counts != Some(self.counts) {
            // The counts were read a moment after `now`.
            self.add(self.noted - CLOCK_LAG..=now + CLOCK_LAG / 4);
        }
        self.noted = now;
        self.counts = counts.unwrap_or(self.counts);
    }

    /// What it did last cannot be counted any more.
    pub(crate) fn close(&mut self, now: SystemTime) {
        self.note(now, None);
        self.is_closed = true;
    }

    pub(crate) fn may_include(&self, time: SystemTime) -> bool {
        let is_unknown = !self.is_closed && time > self.noted;
        is_unknown || self.spans.iter().any(|span| span.contains(&time))
    }

    pub(crate) fn any_since(&self, time: SystemTime) -> bool {
        self.spans.back().is_some_and(|span| *span.end() > time)
    }

    fn add(&mut self, span: RangeInclusive<SystemTime>) {
        let touches = |last: &mut RangeInclusive<SystemTime>| last.end() >= span.start();
        let start = *self
            .spans
            .pop_back_if(touches)
            .as_ref()
            .unwrap_or(&span)
            .start();
        self.spans.push_back(start..=*span.end());
        if self.spans.len() > MAX_SPANS
            && let (Some(first), Some(second)) = (self.spans.pop_front(), self.spans.front_mut())
        {
            *second = *first.start()..=*second.end();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_times_between_two_different_counts_are_the_jobs() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let mut writes = Writes::new(at(10));
        for (time, counts) in [(20, Some((0, 0))), (30, Some((5, 0))), (40, Some((5, 0)))] {
            writes.note(at(time), counts);
        }
        writes.note(at(50), None);
        writes.note(at(60), Some((5, 0)));
        writes.close(at(70));
        let found = [15, 25, 35, 45, 55, 65, 75].map(|time| writes.may_include(at(time)));
        assert_eq!(found, [false, true, false, true, false, true, false]);
    }
}
