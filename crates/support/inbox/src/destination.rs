//! Where a schedule or a trigger reports.

use serde::Deserialize;
use serde_json::Value;

use crate::{CONSOLE, Failure, Key, Outlet, Reply, Route, Sent};

/// The channel of the webhooks that the operator has declared. A chat on it is a hook's name.
pub const HOOK: &str = "hook";
/// The chat on the console that holds the reports. No sender has this identity.
pub(crate) const REPORTS: &str = "reports";
/// The channel of a chat that is given as a bare id.
const DEFAULT_CHANNEL: &str = "telegram";

/// The value of a `chat` key: `"console"`, `"hook:phone"`, `"telegram:4242"` or `4242`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Destination(Route);

impl Destination {
    /// Where the replies go.
    pub fn route(&self) -> Route {
        self.0.clone()
    }
}

impl TryFrom<Value> for Destination {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = value.as_str().map_or(value.to_string(), String::from);
        if text == CONSOLE {
            return Ok(Self(Route::new(CONSOLE, REPORTS)));
        }
        let (channel, chat) = text.split_once(':').unwrap_or((DEFAULT_CHANNEL, &text));
        let is_numeric = chat.split('/').all(|number| number.parse::<i64>().is_ok());
        if channel == CONSOLE || chat.is_empty() || (channel == DEFAULT_CHANNEL && !is_numeric) {
            return Err(format!(
                "the chat {value} must be \"console\", \"hook:NAME\", \
                or a numeric id such as \"telegram:4242\" (schedule.chat)"
            ));
        }
        Ok(Self(Route::new(channel, chat)))
    }
}

/// The console reads its reports from the queue, so a report that is stored has arrived.
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct ConsoleReports;

impl Outlet for ConsoleReports {
    fn deliver(&self, _: &Key, _: &Reply, _: usize) -> Result<Sent, Failure> {
        Ok(Sent::All)
    }

    fn reaches(&self, key: &Key) -> bool {
        key.route().chat() == REPORTS
    }
}
