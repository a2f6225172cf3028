//! `--since` and `--until`, for the commands that show what happened.
#![cfg(any(feature = "schedule", feature = "audit"))]

use std::ops::Range;

use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::failure::Failure;

#[derive(clap::Args)]
#[group(id = "span")]
pub(super) struct Args {
    /// Only from this time on: 22:00, yesterday, "yesterday 22:00", 2026-03-01, or 8h for that long ago
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only before this time. A time of day is the first such after --since
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl Args {
    /// The times that are asked for, in milliseconds since 1970.
    pub(super) fn resolve(&self) -> Result<Range<i64>, Failure> {
        self.resolve_at(&ZonedDateTime::now())
            .map_err(Failure::usage)
    }

    fn resolve_at(&self, now: &ZonedDateTime) -> Result<Range<i64>, String> {
        let read = |option: &str, text: &Option<String>, after: Option<&ZonedDateTime>| {
            let time = text.as_deref().map(|text| {
                parse(text.trim(), now, after).ok_or(format!(
                    "{option} {text:?} is not a time; write 22:00, today, \"yesterday 22:00\", \
                    2026-03-01, \"2026-03-01 22:00\", or 8h or 3d for that long ago"
                ))
            });
            time.transpose()
        };
        let since = read("--since", &self.since, None)?;
        let until = read("--until", &self.until, since.as_ref())?;
        let millis = |time: ZonedDateTime| time.timestamp().as_millisecond();
        let span = since.map_or(i64::MIN, millis)..until.map_or(i64::MAX, millis);
        if span.is_empty() {
            return Err(
                "--until must be later than --since; a date means the start of that day".into(),
            );
        }
        Ok(span)
    }
}

/// A bare time of day is the first such `after` a time, or else the last that has passed.
fn parse(text: &str, now: &ZonedDateTime, after: Option<&ZonedDateTime>) -> Option<ZonedDateTime> {
    let zone = now.time_zone();
    let local = |time: DateTime| time.to_zoned_datetime(zone.clone()).ok();
    let (word, rest) = text.split_once(' ').unwrap_or((text, "0:00"));
    let day = match word {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => None,
    };
    if let Some(day) = day {
        return local(day.to_datetime(time_of_day(rest.trim())?));
    }
    if let Some(time) = time_of_day(text) {
        let date = after.unwrap_or(now).date();
        let same_day = local(date.to_datetime(time))?;
        return match after {
            Some(after) if same_day <= *after => local(date.tomorrow().ok()?.to_datetime(time)),
            None if same_day > *now => local(date.yesterday().ok()?.to_datetime(time)),
            _ => Some(same_day),
        };
    }
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(instant.to_zoned_datetime(zone.clone()));
    }
    if let Ok(time) = text.parse() {
        return local(time);
    }
    now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()
}

fn time_of_day(text: &str) -> Option<Time> {
    let formats = ["%H:%M", "%H:%M:%S"];
    formats
        .iter()
        .find_map(|format| Time::strptime(format, text).ok())
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    /// The span in UTC, as seen at 08:00 on 2 March in a zone one hour ahead.
    fn span(since: &str, until: &str) -> Result<[String; 2], String> {
        let now: Timestamp = "2026-03-02T07:00:00Z".parse().unwrap();
        let args = Args {
            since: Some(since.into()),
            until: Some(until.into()),
        };
        let span = args.resolve_at(&now.to_zoned_datetime(TimeZone::fixed(offset(1))))?;
        let shown = |millis| {
            Timestamp::from_millisecond(millis)
                .unwrap()
                .strftime("%d %H:%M")
                .to_string()
        };
        Ok([span.start, span.end].map(shown))
    }

    #[test]
    fn a_night_can_be_named_in_each_way() {
        for (since, until) in [
            ("22:00", "6:00"),
            ("yesterday 22:00", "today 06:00"),
            ("2026-03-01 22:00", "06:00"),
            ("2026-03-01T21:00:00Z", "2026-03-02T06:00"),
            ("10h", "2h ago"),
        ] {
            assert_eq!(
                span(since, until).unwrap(),
                ["01 21:00", "02 05:00"],
                "{since}"
            );
        }
        assert_eq!(
            span("2026-03-01", "today").unwrap(),
            ["28 23:00", "01 23:00"]
        );
    }

    #[test]
    fn what_is_no_time_or_runs_backwards_is_refused() {
        for since in [
            "",
            "soon",
            "25:00",
            "2026-02-30",
            "today noon",
            "99999999999999d",
        ] {
            assert!(
                span(since, "today").unwrap_err().contains("is not a time"),
                "{since}"
            );
        }
        assert!(
            span("today", "yesterday")
                .unwrap_err()
                .contains("later than")
        );
    }
}
