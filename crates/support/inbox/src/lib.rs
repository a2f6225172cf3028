//! What the channels of `tollgate serve` share: durable events, their deliveries, and routed
//! approvals.
//!
//! A channel gives the [`Service`] a task that calls [`Inbox::submit`], and an [`Outlet`] for the
//! replies.

mod approvals;
mod attachment;
mod budget;
mod call_list;
mod changes;
mod command;
mod destination;
mod direct;
mod event;
mod fixed_call;
mod inbox;
mod local_sessions;
mod lock_file;
mod log;
mod open_sessions;
mod outbox;
mod outlet;
mod queue;
mod reply;
mod rights;
mod rules;
mod service;
mod settings;
mod stale;
mod stops;
mod turn_channel;
mod wakeup;
mod worker;

use std::time::Duration;

pub use approvals::{CONSOLE, Choice, Declined, Leased, Pending, Routed, questions_database};
pub use attachment::Attachment;
pub use changes::{Checkpoints, Diff, Undone};
pub use command::Command;
pub use destination::{ConsoleReports, Destination, HOOK};
pub use event::{Event, HistoryMessage, Key, Route};
pub use fixed_call::FixedCall;
pub use inbox::Inbox;
pub use lock_file::is_serving;
pub use log::install_log;
pub use outbox::send_now;
pub use outlet::{Failure, Outlet, Sent};
pub use queue::{
    Accepted, Conversation, Entry, Queue, Refusal, Scope, Search, State, Totals, Turn,
};
pub use reply::Reply;
pub use service::Service;
pub use settings::Settings;
pub use stale::StaleGuard;
use tollgate_system::now_signed as now;
pub use tollgate_system::random_id;

/// A time in milliseconds since 1970, as a person here would read it.
fn local_time(millis: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(millis).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%a %Y-%m-%d at %H:%M:%S %Z")
        .to_string()
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// A value that is kept in a column as JSON.
struct Json<T>(T);

impl<T: serde::Serialize> rusqlite::ToSql for Json<T> {
    fn to_sql(&self, column: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0)
            .map_err(|e| rusqlite::Error::ToSqlConversionFailure(e.into()))?;
        text.to_sql(column)
    }
}

impl<T: serde::de::DeserializeOwned> rusqlite::types::FromSql for Json<T> {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        let text = value.as_str_or_null()?.unwrap_or("null");
        serde_json::from_str(text)
            .map(Self)
            .map_err(rusqlite::types::FromSqlError::other)
    }
}
