//! The `[[schedule]]` sections.

use std::num::{NonZeroU32, NonZeroU64};

use serde::Deserialize;
use tollgate_inbox::{Destination, Event, FixedCall, Key, Route};
use tollgate_kernel::Sender;

use crate::timetable::Expression;

const CHANNEL: &str = "schedule";

/// The `[[schedule]]` sections.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<Schedule>")]
pub struct Settings(pub(crate) Vec<Schedule>);

impl Settings {
    /// Whether there is no schedule.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any is a fixed call, which needs no model.
    pub fn has_fixed_call(&self) -> bool {
        self.0.iter().any(Schedule::is_fixed_call)
    }

    /// Whether there is one of this name.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|schedule| schedule.name == name)
    }

    /// The names of those that act under their own name, and not as a `sender`.
    pub fn own_names(&self) -> impl Iterator<Item = &str> {
        let own = self.0.iter().filter(|schedule| schedule.sender.is_none());
        own.map(|schedule| schedule.name.as_str())
    }
}

impl TryFrom<Vec<Schedule>> for Settings {
    type Error = String;

    fn try_from(schedules: Vec<Schedule>) -> Result<Self, String> {
        for Schedule {
            name, prompt, call, ..
        } in &schedules
        {
            let is_plain = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
            let problem = if name.is_empty() || name.len() > 64 || !name.chars().all(is_plain) {
                "needs a name of up to 64 letters, digits, - and _ (schedule.name)"
            } else if schedules.iter().filter(|other| other.name == *name).count() > 1 {
                "shares its name with another (schedule.name)"
            } else if prompt.is_some() == call.is_some() {
                "needs either a prompt or a call (schedule.prompt)"
            } else if prompt.as_ref().is_some_and(|it| it.trim().is_empty()) {
                "has an empty prompt (schedule.prompt)"
            } else {
                continue;
            };
            return Err(format!("the schedule {name:?} {problem}"));
        }
        Ok(Self(schedules))
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Schedule {
    pub(crate) name: String,
    pub(crate) cron: Expression,
    pub(crate) timezone: Option<String>,
    prompt: Option<String>,
    call: Option<FixedCall>,
    sender: Option<Id>,
    chat: Option<Destination>,
    #[serde(default)]
    quiet: bool,
    max_steps: Option<NonZeroU32>,
    max_tokens: Option<NonZeroU64>,
}

/// A user: `4242`, `"4242"` or `"telegram:4242"`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Id(String);

impl TryFrom<serde_json::Value> for Id {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        let text = value
            .as_str()
            .map(String::from)
            .or_else(|| Some(value.as_i64()?.to_string()));
        text.map(Self)
            .ok_or("an id must be a string or a whole number")
    }
}

impl Id {
    /// The channel and the id there. A bare number is a Telegram user wherever the report goes,
    /// and so has that user's role. Any other bare id is on `channel`.
    fn on<'a>(&'a self, channel: &'a str) -> (&'a str, &'a str) {
        if self.0.parse::<u64>().is_ok() {
            return ("telegram", &self.0);
        }
        self.0.split_once(':').unwrap_or((channel, &self.0))
    }
}

impl Schedule {
    pub(crate) fn conversation(&self) -> String {
        format!("{CHANNEL}:{}", self.name)
    }

    pub(crate) fn is_fixed_call(&self) -> bool {
        self.call.is_some()
    }

    /// Where it reports, if anywhere.
    pub(crate) fn chat(&self) -> Option<Route> {
        self.chat.as_ref().map(Destination::route)
    }

    fn sender(&self, route: &Route) -> Sender {
        let sender = match &self.sender {
            None => return Sender::remote(CHANNEL, &self.name, None),
            Some(id) if id.0 == "operator" => return Sender::operator(CHANNEL),
            Some(id) => id,
        };
        let (channel, user) = sender.on(route.channel());
        // Layer 1 judges the chat as if the sender had written there. It knows nothing of a chat's
        // topics.
        let chat = route
            .chat()
            .split('/')
            .next()
            .filter(|_| self.chat.is_some() && channel == route.channel());
        // With no chat at all, layer 1 could take the sender for a schedule, which needs no listing.
        let chat = chat.or(matches!(channel, CHANNEL | "trigger").then_some(user));
        Sender::remote(channel, user, chat.map(String::from))
    }

    /// The run that is due at `time`. Its key is made of that time, so to submit it again is
    /// harmless.
    pub(crate) fn event(&self, time: i64) -> Event {
        let route = self
            .chat()
            .unwrap_or_else(|| Route::new(CHANNEL, &self.name));
        let sender = self.sender(&route);
        let conversation = self.conversation();
        let key = Key::new(route, format!("{conversation}@{time}"));
        let mut event = match &self.call {
            Some(call) => Event::of_call(key, sender, call.clone()),
            None => Event::new(key, sender, self.prompt.clone().unwrap_or_default()),
        };
        event.conversation = conversation;
        event.fresh = true;
        event.exclusive = true;
        event.never_stale = true;
        event.max_steps = Some(self.max_steps.map_or(10, NonZeroU32::get));
        event.max_tokens = Some(self.max_tokens.map_or(100_000, NonZeroU64::get));
        event.heading = Some(format!("Scheduled: {}", self.name));
        if self.quiet {
            event.allow_silence();
        }
        event
    }
}
