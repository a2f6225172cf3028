//! What every declaration holds: a name, a description, a risk and a rate limit.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_kernel::{Error, Risk};
use tollgate_sync::lock;

use crate::rules;

const MINUTE: Duration = Duration::from_secs(60);

/// What the config declares about a device of any family.
pub struct Declaration {
    section: &'static str,
    name: String,
    pub(crate) description: String,
    risk: Risk,
    max_per_minute: Option<u32>,
    /// When the writes of the last minute happened, oldest first.
    writes: Mutex<VecDeque<Instant>>,
}

impl Declaration {
    /// The declaration of `[section.name]`. The risk and the rate limit are those of its writes.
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
    pub fn error(&self, text: &dyn Display) -> Error {
        Error::new(format!("{}: {text}", self.name))
    }

    /// The cost of a call that writes, and counts `count` times against the rate limit.
    pub fn write(&self, count: u32) -> Cost {
        Cost {
            risk: self.risk,
            writes: Some(count),
        }
    }

    /// Counts a write that is about to happen. It may still be refused: others may have come since
    /// it was judged.
    pub fn count_write(&self) -> Result<(), Error> {
        let mut writes = lock(&self.writes);
        self.check_rate(&mut writes, 1, Instant::now())?;
        writes.extend(self.max_per_minute.map(|_| Instant::now()));
        Ok(())
    }

    /// Whether `count` more writes would be within the rate limit. It uses none up.
    pub(crate) fn allows(&self, count: u32) -> Result<(), Error> {
        self.check_rate(&mut lock(&self.writes), count, Instant::now())
    }

    pub(crate) fn rate(&self) -> Option<String> {
        self.max_per_minute
            .map(|max| format!("{max} writes a minute"))
    }

    fn check_rate(
        &self,
        writes: &mut VecDeque<Instant>,
        count: u32,
        now: Instant,
    ) -> Result<(), Error> {
        let Some(limit) = self.max_per_minute else {
            return Ok(());
        };
        writes.retain(|write| now.duration_since(*write) < MINUTE);
        let excess = (writes.len() + count as usize).saturating_sub(limit as usize);
        if excess == 0 {
            return Ok(());
        }
        // The call fits once this write is a minute old.
        let last_to_expire = writes.get(excess - 1);
        let wait = last_to_expire.map(|write| MINUTE.saturating_sub(now.duration_since(*write)));
        let setting = self.setting("max_per_minute");
        Err(rules::rate_limit(&self.name, setting, limit, count, wait).into())
    }
}

/// Its place in the config, such as `gpio.pump`.
impl Display for Declaration {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.section, self.name)
    }
}

/// How much an operation does.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    pub(crate) risk: Risk,
    /// What counts against the rate limit; `None` for a read.
    pub(crate) writes: Option<u32>,
}

impl Cost {
    /// A read of low risk. [`Declaration::write`] gives the cost of a write.
    pub const READ: Self = Self::read(Risk::Low);

    /// A read of this risk.
    pub const fn read(risk: Risk) -> Self {
        Self { risk, writes: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_counts_for_one_minute() {
        let declaration = Declaration::new("gpio", "pump", "", Risk::Medium, Some(2));
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut writes = VecDeque::from([at(0), at(20)]);
        let mut refusal = |count, seconds| {
            declaration
                .check_rate(&mut writes, count, at(seconds))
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
