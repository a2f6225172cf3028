//! The local date and time, for a live model.
#![cfg(any(feature = "openai", feature = "anthropic"))]

use jiff::ZonedDateTime;
use tollgate_context::LocalTime;

pub(super) fn local_time() -> LocalTime {
    let now = ZonedDateTime::now();
    let offset = now.strftime("UTC%:z");
    LocalTime {
        seconds: now.timestamp().as_second(),
        date: now.strftime("%A %Y-%m-%d").to_string(),
        time: now.strftime("%H:%M").to_string(),
        zone: match now.time_zone().iana_name() {
            Some(name) => format!("{name}, {offset}"),
            None => offset.to_string(),
        },
    }
}
