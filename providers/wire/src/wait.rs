//! How long a server asks to be left alone.

use std::time::{Duration, SystemTime};

use ureq::http::HeaderMap;

/// Gemini's `RetryInfo` and its sentence, and the sentence of OpenAI and Groq, in lower case.
const BEFORE_A_WAIT: [&str; 3] = ["retrydelay", "retry in ", "try again in "];
const UNITS: [(&str, f64); 6] = [
    ("ms", 0.001),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
    (" second", 1.0),
    (" minute", 60.0),
];

pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| {
        text(name)?
            .parse()
            .ok()
            .filter(|number: &f64| *number >= 0.0)
    };
    let date = |name| httpdate::parse_http_date(text(name)?).ok();

    let seconds = number("retry-after").or_else(|| Some(number("retry-after-ms")? / 1000.0));
    if let Some(seconds) = seconds {
        return Some(duration(seconds));
    }
    // By the server's own clock where it gives one: a Pi has no battery for its own.
    let now = date("date").unwrap_or_else(SystemTime::now);
    date("retry-after")?.duration_since(now).ok()
}

/// The longest wait that a body in lower case states. It is searched as text, since a gateway may
/// pass on the service's JSON inside a string.
pub(crate) fn in_body(body: &str) -> Option<Duration> {
    let waits = BEFORE_A_WAIT.iter().filter_map(|words| {
        let (_, rest) = body.split_once(words)?;
        seconds(rest.trim_start_matches(['"', '\\', ':', ' ']))
    });
    waits.map(duration).max()
}

/// Reads a time such as `37s`, `250ms` or `1m2.5s` from the start of `text`.
fn seconds(mut text: &str) -> Option<f64> {
    let mut total = None;
    while let Some((seconds, rest)) = number_with_unit(text) {
        *total.get_or_insert(0.0) += seconds;
        text = rest;
    }
    total
}

fn number_with_unit(text: &str) -> Option<(f64, &str)> {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && letter != '.')?;
    let (number, rest) = text.split_at_checked(end)?;
    let number: f64 = number.parse().ok()?;
    UNITS
        .iter()
        .find_map(|(unit, seconds)| Some((number * seconds, rest.strip_prefix(unit)?)))
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}
