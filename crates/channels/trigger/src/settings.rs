//! The `[[trigger]]` sections.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use serde::Deserialize;
use tollgate_device::{Seconds, Threshold};
use tollgate_inbox::{Destination, Event, FixedCall, Key, Route, random_id};
use tollgate_kernel::{Error, Sender};

const CHANNEL: &str = "trigger";
const MIN_POLL: Duration = Duration::from_millis(10);

/// The `[[trigger]]` sections.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<Trigger>")]
pub struct Settings(pub(crate) Vec<Trigger>);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Trigger {
    pub(crate) name: String,
    // What it watches.
    input: Option<String>,
    becomes: Option<String>,
    sensor: Option<String>,
    value: Option<String>,
    above: Option<f64>,
    below: Option<f64>,
    hysteresis: Option<f64>,
    poll_secs: Option<Seconds>,
    // When it fires.
    #[serde(default)]
    pub(crate) debounce_secs: Seconds,
    min_interval_secs: Option<Seconds>,
    #[serde(default)]
    pub(crate) repeat: bool,
    // What it does.
    prompt: Option<String>,
    pub(crate) call: Option<FixedCall>,
    chat: Option<Destination>,
    #[serde(default)]
    quiet: bool,
    max_steps: Option<NonZeroU32>,
    max_tokens: Option<NonZeroU64>,
}

/// What a trigger waits for, by the names in the config.
pub(crate) enum Condition<'a> {
    Edge {
        input: &'a str,
        state: &'a str,
    },
    Reading {
        sensor: &'a str,
        value: Option<&'a str>,
        threshold: Threshold,
        hysteresis: f64,
    },
}

impl Settings {
    /// Whether any has no prompt.
    pub fn has_work_without_model(&self) -> bool {
        self.0.iter().any(|trigger| trigger.prompt.is_none())
    }

    /// The name of each trigger.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|trigger| trigger.name.as_str())
    }
}

impl TryFrom<Vec<Trigger>> for Settings {
    type Error = Error;

    fn try_from(triggers: Vec<Trigger>) -> Result<Self, Error> {
        for trigger in &triggers {
            if triggers.iter().filter(|it| it.name == trigger.name).count() > 1 {
                return Err(trigger.problem("shares its name with another", "name"));
            }
            trigger.condition()?;
            trigger.check()?;
        }
        Ok(Self(triggers))
    }
}

impl Trigger {
    pub(crate) fn problem(&self, problem: &str, key: &str) -> Error {
        let name = &self.name;
        Error::new(format!("the trigger {name:?} {problem} (trigger.{key})"))
    }

    pub(crate) fn condition(&self) -> Result<Condition<'_>, Error> {
        let has_reading_key =
            self.value.is_some() || self.above.or(self.below).or(self.hysteresis).is_some();
        let (problem, key) = match (&self.input, &self.sensor) {
            (Some(_), None) if has_reading_key => (
                "watches an input, so it takes no value, above, below or hysteresis",
                "input",
            ),
            (Some(input), None) => {
                let state = self.becomes.as_deref().unwrap_or("on");
                return Ok(Condition::Edge { input, state });
            }
            (None, Some(_)) if self.becomes.is_some() => {
                ("watches a sensor, so it takes above or below", "becomes")
            }
            (None, Some(sensor)) => return self.reading(sensor),
            _ => ("needs either an input or a sensor", "input"),
        };
        Err(self.problem(problem, key))
    }

    /// The time between two samples.
    pub(crate) fn poll(&self) -> Duration {
        let usual = if self.input.is_some() { 1 } else { 10 };
        self.poll_secs.map_or(Duration::from_secs(usual), |it| it.0)
    }

    pub(crate) fn min_interval(&self) -> Duration {
        self.min_interval_secs
            .map_or(Duration::from_secs(60), |it| it.0)
    }

    pub(crate) fn sender(&self) -> Sender {
        Sender::remote(CHANNEL, &self.name, None)
    }

    /// Where it reports, if anywhere.
    pub(crate) fn chat(&self) -> Option<Route> {
        self.chat.as_ref().map(Destination::route)
    }

    /// Such as `calls gpio_pulse`.
    pub(crate) fn describe_action(&self) -> String {
        match (&self.call, &self.prompt) {
            (Some(call), _) => format!("calls {}", call.tool),
            (None, Some(_)) => "asks the model".into(),
            (None, None) => "tells its chat".into(),
        }
    }

    /// A key that no earlier message of its has had.
    pub(crate) fn new_key(&self) -> Result<Key, Error> {
        let route = self.chat();
        let route = route.unwrap_or_else(|| Route::new(CHANNEL, &self.name));
        let id = format!("{CHANNEL}:{}@{}", self.name, random_id()?);
        Ok(Key::new(route, id))
    }

    /// The run that `heading` gives the cause of. None if it only tells its chat.
    pub(crate) fn event(&self, key: Key, heading: &str) -> Option<Event> {
        let mut event = match (&self.call, &self.prompt) {
            (Some(call), _) => Event::of_call(key, self.sender(), call.clone()),
            (None, Some(prompt)) => {
                Event::new(key, self.sender(), format!("{prompt}\n\n{heading}"))
            }
            (None, None) => return None,
        };
        event.conversation = self.sender().identity();
        event.fresh = true;
        event.exclusive = true;
        // After a restart its cause may be long past. If not, it fires anew.
        event.attended = true;
        event.max_steps = Some(self.max_steps.map_or(10, NonZeroU32::get));
        event.max_tokens = Some(self.max_tokens.map_or(100_000, NonZeroU64::get));
        event.heading = Some(heading.into());
        if self.quiet {
            event.allow_silence();
        }
        Some(event)
    }

    fn reading<'a>(&'a self, sensor: &'a str) -> Result<Condition<'a>, Error> {
        let threshold = match (self.above, self.below) {
            (Some(limit), None) if limit.is_finite() => Threshold::Above(limit),
            (None, Some(limit)) if limit.is_finite() => Threshold::Below(limit),
            _ => return Err(self.problem("needs a number as either above or below", "above")),
        };
        let hysteresis = self.hysteresis.unwrap_or(0.0);
        if !(hysteresis.is_finite() && hysteresis >= 0.0) {
            return Err(self.problem("needs a hysteresis of 0 or more", "hysteresis"));
        }
        Ok(Condition::Reading {
            sensor,
            value: self.value.as_deref(),
            threshold,
            hysteresis,
        })
    }

    fn check(&self) -> Result<(), Error> {
        let is_plain = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        let only_tells = self.prompt.is_none() && self.call.is_none();
        let (problem, key) =
            if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
                ("needs a name of up to 64 letters, digits, - and _", "name")
            } else if self.prompt.is_some() && self.call.is_some() {
                ("has both a prompt and a call; keep one", "call")
            } else if self.prompt.as_ref().is_some_and(|it| it.trim().is_empty()) {
                ("has an empty prompt", "prompt")
            } else if only_tells && (self.chat.is_none() || self.quiet) {
                ("needs a prompt, a call, or a chat to tell", "call")
            } else if self.poll() < MIN_POLL {
                ("needs at least 0.01 s between samples", "poll_secs")
            } else if self.min_interval().is_zero() {
                ("needs a rate limit above 0", "min_interval_secs")
            } else {
                return Ok(());
            };
        Err(self.problem(problem, key))
    }
}
