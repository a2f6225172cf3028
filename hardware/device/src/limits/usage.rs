//! What a device has been doing, in bounded space.
//!
//! It holds facts and no allowance, so that any config can judge it by its own limits. Every time
//! in it is relative to the present, in microseconds.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::micros;

const MINUTE: u64 = 60_000_000;
const DAY: u64 = 24 * 60 * MINUTE;
/// The longest rest that a config can ask for.
const WEEK: u64 = 7 * DAY;
/// On-time is summed in steps of this length, so it counts for up to that much more than a day.
const DAY_STEP: u64 = 5 * MINUTE;
/// Writes beyond this many are summed in steps too.
const MAX_EXACT_WRITES: usize = 120;
const MINUTE_STEP: u64 = 500_000;
const MAX_BURSTS: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub(crate) on: bool,
    /// How long it has been off, up to a week.
    off_for: u64,
    /// A break, and the on-time between it and the next one that is listed. Each break is shorter
    /// than the one before: one that a longer break has followed can never be the last rest.
    bursts: Vec<(u64, u64)>,
    /// The on-time of the last day.
    day: Window,
    /// The writes of the last minute.
    minute: Window,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            on: false,
            off_for: WEEK,
            bursts: Vec::new(),
            day: Window::default(),
            minute: Window::default(),
        }
    }
}

impl Usage {
    /// Lets time pass, with the device as it is.
    pub(crate) fn advance(&mut self, time: Duration) {
        self.advance_with_on_time(time, time);
    }

    /// Lets time pass. If the device is on, `on_time` is counted for that.
    pub(crate) fn advance_with_on_time(&mut self, time: Duration, on_time: Duration) {
        let (time, on_time) = (micros(time), micros(on_time));
        self.day.advance(time);
        self.minute.advance(time);
        if !self.on {
            self.off_for = self.off_for.saturating_add(time).min(WEEK);
            return;
        }
        match self.bursts.last_mut() {
            Some((_, used)) => *used = used.saturating_add(on_time),
            None => self.bursts.push((WEEK, on_time)),
        }
        self.day.add(on_time.min(DAY), DAY, DAY_STEP);
    }

    pub(crate) fn switch(&mut self, on: bool) {
        if on == self.on {
            return;
        }
        self.on = on;
        if !on {
            self.off_for = 0;
            return;
        }
        let pause = self.off_for;
        while let Some((_, used)) = self.bursts.pop_if(|(earlier, _)| *earlier <= pause) {
            if let Some((_, before)) = self.bursts.last_mut() {
                *before = before.saturating_add(used);
            }
        }
        // To forget a break only ever counts more.
        if self.bursts.len() < MAX_BURSTS {
            self.bursts.push((pause, 0));
        }
    }

    pub(crate) fn count_writes(&mut self, count: u32) {
        let is_crowded = self.minute.0.len() >= MAX_EXACT_WRITES;
        let step = if is_crowded { MINUTE_STEP } else { 0 };
        self.minute.add(count.into(), MINUTE, step);
    }

    /// Its on-time since it was last off for `rest`.
    pub(crate) fn on_since_rest(&self, rest: Duration) -> Duration {
        if !self.on && self.rest_left(rest).is_zero() {
            return Duration::ZERO;
        }
        let mut total: u64 = 0;
        for &(pause, used) in self.bursts.iter().rev() {
            total = total.saturating_add(used);
            if pause >= micros(rest) {
                break;
            }
        }
        Duration::from_micros(total)
    }

    /// How much longer it must be off to have rested.
    pub(crate) fn rest_left(&self, rest: Duration) -> Duration {
        let off_for = if self.on { 0 } else { self.off_for };
        rest.saturating_sub(Duration::from_micros(off_for))
    }

    pub(crate) fn on_today(&self) -> Duration {
        Duration::from_micros(self.day.total())
    }

    pub(crate) fn writes(&self) -> u64 {
        self.minute.total()
    }

    /// When `wanted` will fit in a daily total of `max`, if it ever will.
    pub(crate) fn wait_for_on_time(&self, wanted: Duration, max: Duration) -> Option<Duration> {
        self.day.wait_until(micros(max.checked_sub(wanted)?))
    }

    /// When `wanted` more writes will fit in `max` a minute, if they ever will.
    pub(crate) fn wait_for_writes(&self, wanted: u32, max: u32) -> Option<Duration> {
        self.minute.wait_until(max.checked_sub(wanted)?.into())
    }
}

/// Amounts that count for a while: how much longer each does, and the amount. The oldest is first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Window(Vec<(u64, u64)>);

impl Window {
    /// Counts `amount` for at least `length`, and for at most `step` more.
    fn add(&mut self, amount: u64, length: u64, step: u64) {
        match self.0.last_mut() {
            _ if amount == 0 => {}
            Some((lasts, sum)) if *lasts >= length => *sum = sum.saturating_add(amount),
            _ => self.0.push((length + step, amount)),
        }
    }

    fn advance(&mut self, time: u64) {
        self.0.retain_mut(|(lasts, _)| {
            *lasts = lasts.saturating_sub(time);
            *lasts > 0
        });
    }

    fn total(&self) -> u64 {
        let amounts = self.0.iter().map(|(_, amount)| *amount);
        amounts.fold(0, u64::saturating_add)
    }

    /// How long it takes until the total is down to `target`.
    fn wait_until(&self, target: u64) -> Option<Duration> {
        let mut total = self.total();
        let (lasts, _) = self.0.iter().find(|(_, amount)| {
            total = total.saturating_sub(*amount);
            total <= target
        })?;
        Some(Duration::from_micros(*lasts))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn secs(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    /// After being on and off in turn for these times.
    fn after(times: &[u64]) -> Usage {
        let mut usage = Usage::default();
        for (index, time) in times.iter().enumerate() {
            usage.switch(index % 2 == 0);
            usage.advance(secs(*time));
        }
        usage
    }

    #[test]
    fn only_a_whole_rest_gives_time_back() {
        let used = |times: &[u64]| after(times).on_since_rest(secs(30)).as_secs();
        assert_eq!(used(&[]), 0);
        assert_eq!(used(&[6, 1, 3]), 9);
        assert_eq!(used(&[10, 29]), 10);
        assert_eq!(used(&[10, 30]), 0);
        assert_eq!(used(&[4, 29, 1, 29]), 5);
        assert_eq!(used(&[10, 30, 2]), 2);
    }

    #[test]
    fn any_rest_and_the_daily_total_agree_with_the_whole_history() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..200 {
            let count = random.usize(0..300) * 2 + 1;
            let times: Vec<u64> = (0..count).map(|_| random.u64(1..1000)).collect();
            let usage = after(&times);
            // From the newest: each on-time, and the break before it.
            let newest_first: Vec<u64> = times.iter().rev().copied().collect();
            let rest = random.u64(0..1100);
            let (mut since_rest, mut rested) = (0, false);
            let (mut age, mut today, mut at_most) = (0, 0, 0);
            for pair in newest_first.chunks(2) {
                let (on, pause) = (pair[0], pair.get(1).copied().unwrap_or(0));
                since_rest += if rested { 0 } else { on };
                rested |= pause >= rest;
                today += on.min(86_400_u64.saturating_sub(age));
                at_most += if age < 86_700 { on } else { 0 };
                age += on + pause;
            }
            assert_eq!(usage.on_since_rest(secs(rest)), secs(since_rest));
            assert!((secs(today)..=secs(at_most)).contains(&usage.on_today()));
            assert!(usage.day.0.len() <= 290 && usage.bursts.len() <= MAX_BURSTS);
        }
    }

    #[test]
    fn a_write_counts_for_one_minute() {
        let mut usage = Usage::default();
        for pause in [20, 25] {
            usage.count_writes(1);
            usage.advance(secs(pause));
        }
        let waits = [1, 2, 3].map(|wanted| usage.wait_for_writes(wanted, 2));
        assert_eq!(waits, [Some(secs(15)), Some(secs(35)), None]);
        usage.advance(secs(15));
        assert_eq!(usage.writes(), 1);
    }

    #[test]
    fn a_flood_of_writes_takes_bounded_space() {
        let mut usage = Usage::default();
        for _ in 0..20_000 {
            usage.count_writes(1);
            usage.advance(Duration::from_millis(10));
        }
        assert!((5999..=6050).contains(&usage.writes()) && usage.minute.0.len() <= 250);
    }
}
