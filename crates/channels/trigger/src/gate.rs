//! When samples call for a firing: once for each time that the condition comes about.

use std::time::{Duration, Instant};

/// How a trigger's condition stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sample {
    Holds,
    /// It holds, but has had a break since the last sample.
    HoldsAgain,
    /// It has come and gone since the last sample.
    Pulse,
    /// It does not hold, but the reading is still near the threshold.
    WithinHysteresis,
    Clear,
}

pub(crate) struct Gate {
    debounce: Duration,
    repeats: bool,
    /// Whether the condition has been clear since the last firing.
    is_armed: bool,
    holds_since: Option<Instant>,
}

impl Gate {
    pub(crate) fn new(debounce: Duration, repeats: bool, is_armed: bool) -> Self {
        Self {
            debounce,
            repeats,
            is_armed,
            holds_since: None,
        }
    }

    /// Whether to fire. It stays so, while the condition holds, until [`fired`](Self::fired).
    pub(crate) fn is_due(&mut self, sample: Sample, now: Instant) -> bool {
        self.is_armed |= !matches!(sample, Sample::Holds | Sample::WithinHysteresis);
        self.holds_since = match sample {
            Sample::Holds => self.holds_since.or(Some(now)),
            Sample::HoldsAgain => Some(now),
            _ => None,
        };
        let has_lasted = match self.holds_since {
            Some(since) => now.duration_since(since) >= self.debounce,
            None => sample == Sample::Pulse && self.debounce.is_zero(),
        };
        has_lasted && (self.is_armed || self.repeats)
    }

    /// After a pulse the condition is clear already, so the next is a new one.
    pub(crate) fn fired(&mut self) {
        self.is_armed = self.holds_since.is_none();
    }

    /// Nothing is known of the time in which the source could not be read.
    pub(crate) fn lose_track(&mut self) {
        self.holds_since = None;
    }

    /// How much of the debounce time is left, while that runs.
    pub(crate) fn settles_in(&self, now: Instant) -> Option<Duration> {
        (self.holds_since? + self.debounce).checked_duration_since(now)
    }
}

#[cfg(test)]
mod tests {
    use super::Sample::{Clear, Holds, HoldsAgain, Pulse, WithinHysteresis};
    use super::*;

    /// The places of the samples, one a second, at which it fires.
    fn firings(debounce_secs: u64, repeats: bool, samples: &[Sample]) -> Vec<usize> {
        let mut gate = Gate::new(Duration::from_secs(debounce_secs), repeats, true);
        let start = Instant::now();
        let fires = |place: &usize| {
            let is_due = gate.is_due(samples[*place], start + Duration::from_secs(*place as u64));
            if is_due {
                gate.fired();
            }
            is_due
        };
        (0..samples.len()).filter(fires).collect()
    }

    #[test]
    fn a_reading_that_hovers_at_the_threshold_fires_once() {
        let samples = [Holds, WithinHysteresis, Holds, Holds, Clear, Holds];
        assert_eq!(firings(0, false, &samples), [0, 5]);
        assert_eq!(firings(0, true, &samples), [0, 2, 3, 5]);
    }

    #[test]
    fn only_a_condition_that_outlasts_the_debounce_time_fires() {
        let samples = [Pulse, Holds, Holds, HoldsAgain, Holds, Holds, Holds];
        assert_eq!(firings(2, false, &samples), [5]);
        assert_eq!(firings(0, false, &samples), [0, 1, 3]);
    }

    #[test]
    fn a_firing_that_was_held_back_is_due_only_while_its_condition_lasts() {
        let mut gate = Gate::new(Duration::ZERO, false, true);
        let due = [Holds, Holds, Clear].map(|sample| gate.is_due(sample, Instant::now()));
        assert_eq!(due, [true, true, false]);
    }

    #[test]
    fn random_samples_fire_only_after_a_break_and_a_whole_debounce_time() {
        let mut random = fastrand::Rng::with_seed(18);
        let kinds = [
            Holds,
            Holds,
            Holds,
            HoldsAgain,
            Pulse,
            WithinHysteresis,
            Clear,
        ];
        let samples = Vec::from_iter((0..5000).filter_map(|_| random.choice(kinds)));
        let fired = firings(2, false, &samples);
        assert!(fired.len() > 100);
        for pair in fired.windows(2) {
            let between = &samples[pair[0] + 1..=pair[1]];
            assert!(
                between
                    .iter()
                    .any(|it| ![Holds, WithinHysteresis].contains(it))
            );
            assert!(matches!(between, [.., Holds | HoldsAgain, Holds, Holds]));
        }
    }
}
