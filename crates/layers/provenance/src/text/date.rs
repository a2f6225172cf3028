//! Dates and times, so that the 13 of "June 13" is not taken for a number.

use super::token::{Kind, Token, is_digits};

const MONTHS: &str =
    "january february march april may june july august september october november december";

/// A day, of one year or of any.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Date {
    year: Option<u16>,
    month: u16,
    day: u16,
}

impl Date {
    pub(crate) fn matches(self, other: Self) -> bool {
        let years = self.year.zip(other.year);
        (self.month, self.day) == (other.month, other.day) && years.is_none_or(|(a, b)| a == b)
    }

    /// From `2024-05-19`.
    pub(super) fn from_iso(text: &str) -> Option<Self> {
        let mut fields = text.split('-');
        let mut next = |width| fields.next().filter(|it| it.len() == width).and_then(small);
        let (year, month, day) = (next(4)?, next(2)?, next(2)?);
        let is_whole = fields.next().is_none();
        Self::new(Some(year), month, day).filter(|_| is_whole)
    }

    fn new(year: Option<u16>, month: u16, day: u16) -> Option<Self> {
        let is_valid = year.is_none_or(|year| (1900..2100).contains(&year))
            && (1..=12).contains(&month)
            && (1..=31).contains(&day);
        is_valid.then_some(Self { year, month, day })
    }
}

/// The minutes since midnight, from `18:30`, `18:30:00` or `6pm`.
pub(super) fn time(text: &str) -> Option<u16> {
    let text = text.to_ascii_lowercase();
    let halves = [("am", 0), ("pm", 12)].into_iter();
    let half = halves
        .filter_map(|(name, start)| Some((text.strip_suffix(name)?, start)))
        .next();
    let clock = half.map_or(text.as_str(), |(clock, _)| clock);
    let (hour, minute) = match Vec::from_iter(clock.split(':')).as_slice() {
        [hour] if half.is_some() => (small(hour)?, 0),
        [hour, minute] | [hour, minute, "00"] if minute.len() == 2 => {
            (small(hour)?, small(minute)?)
        }
        _ => return None,
    };
    let hour = match half {
        Some((_, start)) if hour <= 12 => hour % 12 + start,
        Some(_) => return None,
        None => hour,
    };
    (hour < 24 && minute < 60).then(|| hour * 60 + minute)
}

/// The date and the time of `2024-05-19T12:00:00Z`, without the zone.
pub(super) fn split_timestamp(text: &str) -> Option<(&str, &str)> {
    let (day, rest) = text.split_once('T')?;
    let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let is_offset = || zone.get(1..).and_then(time).is_some_and(|it| it % 15 == 0);
    let is_zone = matches!(zone, "" | "Z") || is_offset();
    (is_zone && Date::from_iso(day).is_some() && time(clock).is_some()).then_some((day, clock))
}

/// Makes one token of each date or time that is written in several, such as "19th of May".
pub(super) fn join(tokens: Vec<Token>) -> Vec<Token> {
    let mut joined = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.first() {
        let (kind, length) = at_start(rest).unwrap_or((first.kind.clone(), 1));
        let (taken, after) = rest.split_at(length.min(rest.len()));
        let text = Vec::from_iter(taken.iter().map(|token| token.text.as_str())).join(" ");
        joined.push(Token { text, kind });
        rest = after;
    }
    joined
}

fn at_start(tokens: &[Token]) -> Option<(Kind, usize)> {
    let [first, second, rest @ ..] = tokens else {
        return None;
    };
    if matches!(second.key().as_str(), "am" | "pm") {
        let minutes = time(&format!("{}{}", first.text, second.text))?;
        return Some((Kind::Time(minutes), 2));
    }
    let (month, day, length) = match value(first) {
        Some(day) if second.key() == "of" => (month(rest.first()?)?, day, 3),
        Some(day) => (month(second)?, day, 2),
        None => {
            let day = value(second)?;
            (month(first)?, day, 2)
        }
    };
    let year = tokens.get(length).and_then(value);
    match year.and_then(|year| Date::new(Some(year), month, day)) {
        Some(date) => Some((Kind::Date(date), length + 1)),
        None => Some((Kind::Date(Date::new(None, month, day)?), length)),
    }
}

fn month(token: &Token) -> Option<u16> {
    let word = token.key();
    let is_named = |name: &str| name == word || (word.len() == 3 && name.starts_with(&word));
    let found = MONTHS.split(' ').zip(1..).find(|(name, _)| is_named(name));
    found.map(|(_, number)| number)
}

fn value(token: &Token) -> Option<u16> {
    match &token.kind {
        Kind::Number(number) => small(number),
        _ => None,
    }
}

fn small(digits: &str) -> Option<u16> {
    digits.parse().ok().filter(|_| is_digits(digits))
}
