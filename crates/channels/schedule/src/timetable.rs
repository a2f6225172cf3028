//! When a cron expression comes due.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;

/// A cron expression, as the operator wrote it and parsed.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Expression {
    pub(crate) written: String,
    cron: Cron,
}

impl TryFrom<String> for Expression {
    type Error = String;

    /// What runs in every hour follows real time. What names its hours follows the wall clock: a
    /// time that summer time skips comes at the end of the gap, and a time that comes twice counts
    /// once.
    fn try_from(written: String) -> Result<Self, String> {
        let hours = written.split_whitespace().rev().nth(3);
        let hourly = matches!(hours, Some("*" | "*/1" | "0-23"))
            || written.trim().eq_ignore_ascii_case("@hourly");
        let rule = if hourly {
            FixedTimeRule::SingleValue
        } else {
            FixedTimeRule::All
        };
        match CronParser::builder()
            .year(Year::Disallowed)
            .fixed_time_rule(rule)
            .build()
            .parse(&written)
        {
            Ok(cron) => Ok(Self { written, cron }),
            Err(error) => Err(format!(
                "{written:?} is not a cron expression such as \"30 7 * * MON-FRI\": {error}"
            )),
        }
    }
}

/// An expression in a time zone. Times are whole seconds since 1970.
pub(crate) struct Timetable {
    pub(crate) expression: Expression,
    pub(crate) zone: TimeZone,
}

impl Timetable {
    /// The first time after `time`.
    pub(crate) fn after(&self, time: i64) -> Option<i64> {
        let next = self
            .expression
            .cron
            .find_next_occurrence(&self.local(time)?, false)
            .ok()?;
        Some(next.timestamp().as_second())
    }

    /// The last time after `since` and up to `now`. It stands for all that were missed before it.
    pub(crate) fn due(&self, since: i64, now: i64) -> Option<i64> {
        let first = self.after(since).filter(|first| *first <= now)?;
        let last = self
            .expression
            .cron
            .find_previous_occurrence(&self.local(now)?, true)
            .ok();
        Some(last.map_or(first, |last| last.timestamp().as_second().clamp(first, now)))
    }

    pub(crate) fn local(&self, time: i64) -> Option<jiff::ZonedDateTime> {
        Some(
            Timestamp::from_second(time)
                .ok()?
                .to_zoned_datetime(self.zone.clone()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The local times at which `cron` comes due in Berlin in the six hours from `start`, looked at
    /// once a minute.
    fn runs(cron: &str, start: &str) -> String {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let table = Timetable {
            expression: cron.to_owned().try_into().unwrap(),
            zone,
        };
        let start = start.parse::<Timestamp>().unwrap().as_second();
        let mut since = start;
        let mut times = Vec::new();
        for now in (start + 7..start + 6 * 3600).step_by(60) {
            if let Some(due) = table.due(since, now) {
                assert_eq!(
                    table.due(start - 7 * 86_400, now),
                    Some(due),
                    "after downtime it is the same run"
                );
                times.push(table.local(due).unwrap().strftime("%H:%M").to_string());
                since = now;
            }
        }
        times.join(" ")
    }

    #[test]
    fn a_time_that_summer_time_skips_comes_at_the_end_of_the_gap() {
        let spring = |cron| runs(cron, "2027-03-28T00:10+01:00");
        assert_eq!(spring("30 2 * * *"), "03:00");
        assert_eq!(spring("30 1,2,3 * * *"), "01:30 03:00 03:30");
        assert_eq!(spring("*/20 2 * * *"), "03:00");
        assert_eq!(spring("0 */2 * * *"), "03:00 04:00 06:00");
        assert_eq!(spring("30 * * * *"), "00:30 01:30 03:30 04:30 05:30 06:30");
    }

    #[test]
    fn a_time_that_comes_twice_counts_once() {
        let autumn = |cron| runs(cron, "2027-10-31T00:10+02:00");
        assert_eq!(autumn("30 2 * * *"), "02:30");
        assert_eq!(autumn("0,30 2-3 * * *"), "02:00 02:30 03:00 03:30");
        assert_eq!(autumn("0 */2 * * *"), "02:00 04:00");
        assert_eq!(
            autumn("@hourly"),
            "01:00 02:00 02:00 03:00 04:00 05:00",
            "an hourly check leaves no hour out"
        );
    }
}
