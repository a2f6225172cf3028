//! What every declaration holds: a name, a description, a risk and a rate limit.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Deserialize;
use tollgate_kernel::{Error, Risk};

use crate::{Weight, lock};

const MINUTE: Duration = Duration::from_secs(60);

/// The terms on which one device may be used.
pub struct Terms {
    section: &'static str,
    name: String,
    pub(crate) description: String,
    risk: Risk,
    max_per_minute: Option<u32>,
    /// When the writes of the last minute happened, oldest first.
    writes: Mutex<VecDeque<Instant>>,
}

impl Terms {
    /// The terms of `[section.name]`. The risk and the rate limit are those of its writes.
    pub fn new(
        section: &'static str,
        name: &str,
        description: &str,
        risk: Risk,
        max_per_minute: Option<u32>,
    ) -> Self {
        Self {
            section,
            name: name.into(),
            description: description.into(),
            risk,
            max_per_minute,
            writes: Mutex::default(),
        }
    }

    /// The name that the model uses.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The full name of one of its settings, such as `gpio.pump.pin`.
    pub fn setting(&self, key: &str) -> String {
        format!("{self}.{key}")
    }

    /// Refuses a config in which `key` breaks `rule`.
    pub fn require(&self, holds: bool, key: &str, rule: &str) -> Result<(), Error> {
        if holds {
            Ok(())
        } else {
            Err(Error::new(format!("{} {rule}", self.setting(key))))
        }
    }

    /// An error that names the device.
    pub fn fault(&self, text: &dyn Display) -> Error {
        Error::new(format!("{}: {text}", self.name))
    }

    /// The weight of a call that writes, and counts `count` times against the rate limit.
    pub fn write(&self, count: u32) -> Weight {
        Weight {
            risk: self.risk,
            writes: Some(count),
        }
    }

    /// Counts a write that is about to happen. It may still be refused: others may have come since
    /// it was judged.
    pub fn spend(&self) -> Result<(), Error> {
        let mut writes = lock(&self.writes);
        self.room(&mut writes, 1, Instant::now())?;
        writes.extend(self.max_per_minute.map(|_| Instant::now()));
        Ok(())
    }

    /// Whether `count` more writes would be within the rate limit. It uses none up.
    pub(crate) fn allows(&self, count: u32) -> Result<(), Error> {
        self.room(&mut lock(&self.writes), count, Instant::now())
    }

    pub(crate) fn rate(&self) -> Option<String> {
        self.max_per_minute
            .map(|most| format!("{most} writes a minute"))
    }

    fn room(&self, writes: &mut VecDeque<Instant>, count: u32, now: Instant) -> Result<(), Error> {
        let Some(most) = self.max_per_minute else {
            return Ok(());
        };
        while writes
            .pop_front_if(|write| now.duration_since(*write) >= MINUTE)
            .is_some()
        {}
        let Some(over) =
            (writes.len() + count as usize).checked_sub((most as usize).saturating_add(1))
        else {
            return Ok(());
        };
        let advice = match writes.get(over) {
            Some(write) => format!(
                "try again in {}",
                Seconds::up(MINUTE.saturating_sub(now.duration_since(*write)))
            ),
            None => format!("this call makes {count}"),
        };
        let setting = self.setting("max_per_minute");
        Err(Error::new(format!(
            "{} takes at most {most} writes a minute ({setting}); {advice}",
            self.name
        )))
    }
}

/// Its place in the config, such as `gpio.pump`.
impl Display for Terms {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.section, self.name)
    }
}

/// A time in a config or a message: seconds, with a fraction if need be.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(try_from = "f64")]
#[expect(
    clippy::exhaustive_structs,
    reason = "it only says how a duration is spelt"
)]
pub struct Seconds(pub Duration);

impl Seconds {
    /// A wait, rounded up to whole seconds.
    pub fn up(wait: Duration) -> Self {
        Self(Duration::from_secs(
            wait.as_secs() + u64::from(wait.subsec_nanos() > 0),
        ))
    }
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        if !(0.0..=604_800.0).contains(&seconds) {
            return Err("a time must be from 0 to 604800 seconds, which is a week");
        }
        Ok(Self(Duration::from_millis((seconds * 1000.0 + 0.5) as u64)))
    }
}

impl Display for Seconds {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} s", self.0.as_millis() as f64 / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_counts_for_one_minute() {
        let terms = Terms::new("gpio", "pump", "", Risk::Medium, Some(2));
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut writes = VecDeque::from([at(0), at(20)]);
        let mut refusal = |count, seconds| {
            terms
                .room(&mut writes, count, at(seconds))
                .err()
                .map(|e| e.to_string())
        };
        assert!(refusal(1, 45).unwrap().ends_with("try again in 15 s"));
        assert!(refusal(2, 45).unwrap().ends_with("try again in 35 s"));
        assert!(refusal(3, 45).unwrap().ends_with("this call makes 3"));
        assert_eq!(
            [refusal(0, 45), refusal(1, 60), refusal(2, 80)],
            [None, None, None]
        );
    }
}
