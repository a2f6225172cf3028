//! The limits that a device declares, and the record of what it has used.

mod clock;
mod ledger;
mod usage;

use std::time::Duration;

pub use clock::Stamp;
pub(crate) use clock::uptime;
pub use ledger::replace_file;
pub(crate) use ledger::{Ledger, Lock, Reservation};
use tollgate_kernel::Error;
pub(crate) use usage::Usage;

use crate::{Conditions, Declaration, Left, Names, Seconds, interlock, rules};

/// The keys that limit a device, as its section gives them.
#[derive(Debug, Clone, Default)]
#[expect(clippy::exhaustive_structs, reason = "each family fills it in")]
pub struct LimitKeys {
    /// Writes in any 60 seconds.
    pub max_per_minute: Option<u32>,
    /// On-time between two rests.
    pub max_on_secs: Option<Seconds>,
    /// The length of a rest.
    pub rest_secs: Option<Seconds>,
    /// On-time in any 24 hours.
    pub max_on_secs_per_day: Option<Seconds>,
    /// What must hold while it is on.
    pub requires: Conditions,
    /// The outputs that are never on together with it.
    pub excludes: Names,
}

/// The [`LimitKeys`] of an entry that has a field for each. Serde cannot flatten one struct into
/// another and still refuse unknown keys.
#[macro_export]
macro_rules! limit_keys {
    ($entry:expr) => {
        $crate::LimitKeys {
            max_per_minute: $entry.max_per_minute,
            max_on_secs: $entry.max_on_secs,
            rest_secs: $entry.rest_secs,
            max_on_secs_per_day: $entry.max_on_secs_per_day,
            requires: $entry.requires.clone(),
            excludes: $entry.excludes.clone(),
        }
    };
}

impl LimitKeys {
    /// The first key that is set, of those which can cut an output off.
    pub fn first_cut_off(&self) -> Option<&'static str> {
        let keys = [
            ("max_on_secs", self.max_on_secs.is_some()),
            ("rest_secs", self.rest_secs.is_some()),
            ("max_on_secs_per_day", self.max_on_secs_per_day.is_some()),
            ("requires", !self.requires.0.is_empty()),
            ("excludes", !self.excludes.0.is_empty()),
        ];
        keys.into_iter().find(|(_, set)| *set).map(|(key, _)| key)
    }

    /// Checks the keys. `missing` is what the section needs before the device can be cut off, such
    /// as a safe state, if it lacks anything.
    pub fn check(self, device: &Declaration, missing: Option<&str>) -> Result<Limits, Error> {
        if let Some((key, missing)) = self.first_cut_off().zip(missing) {
            return Err(device.bad_setting(key, &format!("needs {missing}")));
        }
        let has_limit = self.rest_secs.is_none() || self.max_on_secs.is_some();
        device.require(has_limit, "rest_secs", "needs max_on_secs")?;
        for (key, time) in [
            ("max_on_secs", self.max_on_secs),
            ("max_on_secs_per_day", self.max_on_secs_per_day),
        ] {
            let is_zero = time.is_some_and(|time| time.0.is_zero());
            let rule = "must be at least 0.001; leave it out for no limit";
            device.require(!is_zero, key, rule)?;
        }
        Ok(Limits {
            per_minute: self.max_per_minute,
            on_time: self.max_on_secs.map(|Seconds(max)| OnTime {
                max,
                rest: self.rest_secs.map_or(max, |Seconds(rest)| rest),
            }),
            per_day: self.max_on_secs_per_day.map(|Seconds(max)| max),
            requires: self.requires,
            excludes: self.excludes,
            can_be_cut: missing.is_none(),
        })
    }
}

/// A device's limits, checked.
#[derive(Debug, Clone)]
pub struct Limits {
    pub(crate) per_minute: Option<u32>,
    pub(crate) on_time: Option<OnTime>,
    per_day: Option<Duration>,
    pub(crate) requires: Conditions,
    pub(crate) excludes: Names,
    pub(crate) can_be_cut: bool,
}

/// On-time adds up until the output has been off for `rest` without a break. So neither writing
/// `on` again, nor switching off for a moment, keeps it on for longer than `max`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OnTime {
    pub(crate) max: Duration,
    pub(crate) rest: Duration,
}

/// What a call would use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Demand {
    pub(crate) writes: u32,
    /// Its on-time with no rest in between.
    pub(crate) burst: Duration,
    pub(crate) total: Duration,
}

impl Demand {
    /// A write that stays on for as long as it may.
    pub(crate) const WRITE: Self = Self {
        writes: 1,
        burst: Duration::from_millis(1),
        total: Duration::from_millis(1),
    };
}

impl Limits {
    /// Refuses a call that does not fit in what is left.
    pub(crate) fn admit(
        &self,
        device: &Declaration,
        usage: &Usage,
        demand: Demand,
    ) -> Result<(), Error> {
        if let Some(OnTime { max, rest }) = self.on_time {
            if demand.burst > max {
                return Err(rules::on_too_long(device, max, demand.burst).into());
            }
            let left = max.saturating_sub(usage.on_since_rest(rest));
            if demand.burst > left {
                return Err(rules::needs_rest(device, max, left, usage.rest_left(rest)).into());
            }
        }
        if let Some(max) = self.per_day {
            let left = max.saturating_sub(usage.on_today());
            if demand.total > left {
                let wait = usage.wait_for_on_time(demand.total, max);
                return Err(rules::daily_limit(device, max, left, wait).into());
            }
        }
        if let Some(max) = self.per_minute
            && usage.writes().saturating_add(demand.writes.into()) > max.into()
        {
            let wait = usage.wait_for_writes(demand.writes, max);
            return Err(rules::rate_limit(device, max, demand.writes, wait).into());
        }
        Ok(())
    }

    /// How much longer it may be on, and the key that says so.
    pub(crate) fn time_left(&self, usage: &Usage) -> Option<(Duration, &'static str)> {
        let left = self.left(usage);
        let burst = left.on.map(|time| (time, "max_on_secs"));
        let day = left.on_today.map(|time| (time, "max_on_secs_per_day"));
        burst.into_iter().chain(day).min()
    }

    pub(crate) fn left(&self, usage: &Usage) -> Left {
        let used = |limit: OnTime| usage.on_since_rest(limit.rest);
        let resting = self.on_time.filter(|limit| !used(*limit).is_zero());
        Left {
            on: self
                .on_time
                .map(|limit| limit.max.saturating_sub(used(limit))),
            rest: resting.map(|limit| usage.rest_left(limit.rest)),
            on_today: self.per_day.map(|max| max.saturating_sub(usage.on_today())),
            writes: self
                .per_minute
                .map(|max| u64::from(max).saturating_sub(usage.writes())),
        }
    }

    /// Each limit in a few words, for the model and for `doctor`.
    pub(crate) fn describe(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if let Some(OnTime { max, rest }) = self.on_time {
            let (max, rest) = (Seconds(max), Seconds(rest));
            parts.push(format!("on for at most {max} between rests of {rest}"));
        }
        parts.extend(self.per_day.map(|max| format!("{} a day", Seconds(max))));
        parts.extend(self.per_minute.map(|max| format!("{max} writes a minute")));
        for (input, wanted) in &self.requires.0 {
            parts.push(format!("only while {}", interlock::describe(input, wanted)));
        }
        for other in &self.excludes.0 {
            parts.push(format!("never together with {other}"));
        }
        parts
    }
}
