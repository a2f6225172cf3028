//! Durations as the config and the messages spell them.

use std::fmt::Display;
use std::time::Duration;

use serde::Deserialize;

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
