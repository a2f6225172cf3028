//! What `tollgate devices` shows of one device.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{Seconds, state_name};

/// A declared device, its state, and what is left of its limits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Status {
    /// The name that it is declared with.
    pub name: String,
    /// Its config section, such as `gpio`.
    pub family: &'static str,
    /// What it is, and its limits.
    pub summary: String,
    /// Whether it is on the simulated board.
    pub is_simulated: bool,
    /// What it is doing.
    pub state: State,
    /// What is left of its limits.
    pub left: Left,
    /// Why it was last cut off, unless it has been switched on since.
    pub last_cut: Option<String>,
    /// What keeps it from being used, with the fix.
    pub errors: Vec<String>,
}

/// What a device is doing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct State {
    /// Whether it is on, if that can be known.
    pub is_on: Option<bool>,
    /// More about that, such as a duty cycle or the last bytes sent.
    pub value: Option<String>,
}

impl State {
    /// On or off.
    pub fn of(is_on: bool) -> Self {
        Self {
            is_on: Some(is_on),
            value: None,
        }
    }

    /// Neither is known.
    pub fn unknown() -> Self {
        Self {
            is_on: None,
            value: None,
        }
    }

    /// Says more.
    pub fn with_value(self, value: impl Into<String>) -> Self {
        Self {
            value: Some(value.into()),
            ..self
        }
    }

    /// `on`, `off` or `unknown`.
    pub fn name(&self) -> &'static str {
        self.is_on.map_or("unknown", state_name)
    }
}

/// What is left of each limit that a device has.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Left {
    /// On-time until it must rest.
    pub on: Option<Duration>,
    /// How much longer it must be off to get all of that back, if it has used any.
    pub rest: Option<Duration>,
    /// On-time of its daily total.
    pub on_today: Option<Duration>,
    /// Writes of its minute.
    pub writes: Option<u64>,
}

impl Status {
    /// A line of `devices --json`. What does not apply is left out.
    pub fn to_json(&self) -> Value {
        let seconds = |time: Option<Duration>| time.map(|it| it.as_millis() as f64 / 1000.0);
        let mut object = json!({
            "name": self.name,
            "family": self.family,
            "summary": self.summary,
            "simulated": self.is_simulated,
            "state": self.state.name(),
            "value": self.state.value,
            "on_secs_left": seconds(self.left.on),
            "rest_secs_left": seconds(self.left.rest),
            "day_secs_left": seconds(self.left.on_today),
            "writes_left": self.left.writes,
            "last_cut": self.last_cut,
            "error": Some(self.errors.join("; ")).filter(|text| !text.is_empty()),
        });
        if let Value::Object(fields) = &mut object {
            fields.retain(|_, value| !value.is_null());
        }
        object
    }
}

impl Left {
    /// In words, such as `12 s on, 58 writes this minute`. Empty for a device with no limit.
    pub fn describe(&self) -> String {
        let rest = self.rest.map(Seconds::up);
        let rest = rest.map(|rest| format!(" (all of it after {rest} off)"));
        let rest = rest.unwrap_or_default();
        let parts = [
            self.on.map(|time| format!("{} on{rest}", Seconds(time))),
            self.on_today
                .map(|time| format!("{} in 24 hours", Seconds(time))),
            self.writes.map(|it| format!("{it} writes this minute")),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        parts.join(", ")
    }
}
