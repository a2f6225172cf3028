//! Dates and times of day, in any spelling. Answers and results are read by the same code.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::Offset;

use super::{List, Term, terms};

const MONTHS: List = "january february march april may june july august september october \
    november december";
/// From 2001 to 2033, a count of seconds since 1970 has ten digits.
const TIMESTAMPS: Range<i64> = 1_000_000_000..2_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Moment {
    /// A year or a month that is not given is 0.
    Date { year: i16, month: i8, day: i8 },
    /// Minutes since midnight.
    Time(i16),
}

/// A moment where it stands in a line.
#[derive(Debug, Clone)]
pub(crate) struct Mention {
    /// `3/4/2024` and `7:30` can each be read in two ways.
    pub(crate) readings: Vec<Moment>,
    pub(crate) span: Range<usize>,
}

impl Moment {
    /// Whether they agree in all that both give.
    pub(crate) fn matches(self, other: Self) -> bool {
        let agree = |one: i16, other: i16| one == other || one == 0 || other == 0;
        match (self, other) {
            (
                Self::Date { year, month, day },
                Self::Date {
                    year: y,
                    month: m,
                    day: d,
                },
            ) => day == d && agree(month.into(), m.into()) && agree(year, y),
            _ => self == other,
        }
    }

    /// The seconds from `earlier` to this, if they are of one sort.
    pub(crate) fn since(self, earlier: Self) -> Option<f64> {
        match (self, earlier) {
            (Self::Time(end), Self::Time(start)) => {
                Some(f64::from((end - start).rem_euclid(24 * 60)) * 60.0)
            }
            (
                Self::Date { year, month, day },
                Self::Date {
                    year: y,
                    month: m,
                    day: d,
                },
            ) => {
                let known = year.max(y);
                let date = |year, month, day| {
                    jiff::civil::Date::new(if year == 0 { known } else { year }, month, day).ok()
                };
                Some(
                    date(year, month, day)?
                        .duration_since(date(y, m, d)?)
                        .as_secs_f64(),
                )
            }
            _ => None,
        }
    }

    /// The date and time in UTC of a number that may be a timestamp.
    pub(crate) fn of_timestamp(number: f64) -> Option<[Self; 2]> {
        let seconds = [number as i64, (number / 1e3) as i64];
        let seconds = seconds.into_iter().find(|it| TIMESTAMPS.contains(it))?;
        let at = Offset::UTC.to_datetime(Timestamp::from_second(seconds).ok()?);
        let minutes = i16::from(at.hour()) * 60 + i16::from(at.minute());
        Some([
            date(at.year(), at.month().into(), at.day().into())?,
            Self::Time(minutes),
        ])
    }
}

pub(crate) fn mentions(line: &str) -> Vec<Mention> {
    let terms: Vec<Term<'_>> = terms(line).collect();
    let mut mentions: Vec<Mention> = Vec::new();
    let mut rest = terms.as_slice();
    while let Some(first) = rest.first() {
        let previous = mentions
            .last()
            .filter(|last| last.span.end + 5 >= first.start);
        let found = numeric_date(rest)
            .or_else(|| time(rest))
            .or_else(|| worded_date(rest))
            .or_else(|| lone_day(rest, previous));
        let (readings, length) = found.unwrap_or((Vec::new(), 1));
        let last = rest
            .split_off(..length)
            .and_then(<[_]>::last)
            .unwrap_or(first);
        if !readings.is_empty() {
            let span = first.start..last.start + last.text.len();
            mentions.push(Mention { readings, span });
        }
    }
    mentions
}

/// The readings, and how many terms they take.
type Found = Option<(Vec<Moment>, usize)>;

/// `2024-05-15`, `15.5.2024`, `5/15/2024`, `20240515`.
fn numeric_date(terms: &[Term<'_>]) -> Found {
    if let Some(digits) = terms
        .first()?
        .text
        .strip_prefix("20")
        .filter(|it| it.len() == 6)
    {
        let part = |at: usize| digits.get(at..at + 2)?.parse::<i16>().ok();
        let date = date(2000 + part(0)?, part(2)?, part(4)?)?;
        return Some((vec![date], 1));
    }
    let [a, b, c, ..] = terms else { return None };
    if b.gap != c.gap || !["-", "/", "."].contains(&b.gap) {
        return None;
    }
    let readings = match year(a) {
        Some(year) => vec![date(year, small(b)?, small(c)?)],
        None => {
            let (year, a, b) = (year(c)?, small(a)?, small(b)?);
            vec![date(year, a, b), date(year, b, a)]
        }
    };
    Some((readings.into_iter().flatten().collect(), 3))
}

/// `May 15th, 2024`, `15 May`, `the 15th of May`.
fn worded_date(terms: &[Term<'_>]) -> Found {
    let mut rest = terms;
    let leading = rest.first().and_then(month);
    if leading.is_some() {
        rest.split_off_first();
        take(&mut rest, |term| term.is("the"));
    }
    let is_near = |term: &Term<'_>| [" ", ". ", ", ", "-", "/", "  "].contains(&term.gap);
    let day = take(&mut rest, |term| leading.is_none() || is_near(term))?;
    // In "March 18.50" it is an amount.
    if leading.is_some()
        && rest
            .first()
            .is_some_and(|next| next.gap == "." && next.numeric())
    {
        return None;
    }
    take(&mut rest, is_ordinal_ending);
    let month = leading.or_else(|| {
        take(&mut rest, |term| term.is("of"));
        take(&mut rest, is_near).and_then(month)
    })?;
    let year = take(&mut rest, |term| is_near(term) && year(term).is_some());
    let date = date(year.and_then(self::year).unwrap_or(0), month, small(day)?)?;
    Some((vec![date], terms.len() - rest.len()))
}

/// `the 15th`, or the 20 of `June 10-20`.
fn lone_day(terms: &[Term<'_>], previous: Option<&Mention>) -> Found {
    let first = terms.first()?;
    let is_ordinal = terms.get(1).is_some_and(is_ordinal_ending);
    let ends_range = ["-", "–", " - ", " – "].contains(&first.gap)
        && terms
            .get(1)
            .is_none_or(|next| next.gap != " " || next.is("at in for from and"));
    let month = match previous.and_then(|previous| previous.readings.first()) {
        Some(&Moment::Date { year: 0, month, .. }) if is_ordinal || ends_range => month,
        _ => is_ordinal.then_some(0)?,
    };
    let date = date(0, month.into(), small(first)?)?;
    Some((vec![date], 1 + usize::from(is_ordinal)))
}

/// `19:30`, `7:30 p.m.`, `8 AM`, `noon`, and the 7 of `7-9 PM`.
fn time(terms: &[Term<'_>]) -> Found {
    let (first, mut rest) = terms.split_first()?;
    if first.is("noon midnight") {
        return Some((
            vec![Moment::Time(if first.is("noon") { 720 } else { 0 })],
            1,
        ));
    }
    // It would be a part of an address, or a line and a column.
    let hour = small(first).filter(|_| ![":", "."].contains(&first.gap))?;
    let is_part = |term: &Term<'_>| term.text.len() == 2 && small(term).is_some_and(|it| it < 60);
    let dotted = rest.get(1..).and_then(half_of_day).is_some();
    let minute = take(&mut rest, |term| {
        is_part(term) && (term.gap == ":" || term.gap == "." && dotted)
    });
    let has_seconds = take(&mut rest, |term| is_part(term) && term.gap == ":").is_some();
    let minutes = |hour: i16| Moment::Time(hour * 60 + minute.and_then(small).unwrap_or(0));
    let length = terms.len() - rest.len();
    let opens_range = || {
        let mut end = rest;
        take(&mut end, |term| term.is("to and"));
        end.first().and_then(small).is_some() && end.get(1..).and_then(half_of_day).is_some()
    };
    match half_of_day(rest) {
        Some((start, words)) if hour <= 12 => {
            Some((vec![minutes(start + hour % 12)], length + words))
        }
        _ if hour > 23 || minute.is_none() && !opens_range() => None,
        _ if hour > 11 || has_seconds || first.text.starts_with('0') => {
            Some((vec![minutes(hour)], length))
        }
        _ => Some((vec![minutes(hour), minutes(hour + 12)], length)),
    }
}

/// The hour at which `AM` or `p.m.` starts, and its number of terms.
fn half_of_day(terms: &[Term<'_>]) -> Option<(i16, usize)> {
    let first = terms.first().filter(|first| first.gap.trim().is_empty())?;
    let is_dotted = first.is("a p") && terms.get(1).is_some_and(|m| m.is("m") && m.gap == ".");
    let start = if first.is("p pm") { 12 } else { 0 };
    (first.is("am pm") || is_dotted).then_some((start, 1 + usize::from(is_dotted)))
}

fn take<'a, 'b>(
    rest: &mut &'a [Term<'b>],
    wanted: impl Fn(&Term<'b>) -> bool,
) -> Option<&'a Term<'b>> {
    rest.first().filter(|term| wanted(term))?;
    rest.split_off_first()
}

fn date(year: i16, month: i16, day: i16) -> Option<Moment> {
    let (month, day) = (i8::try_from(month).ok()?, i8::try_from(day).ok()?);
    (month <= 12 && (1..=31).contains(&day)).then_some(Moment::Date { year, month, day })
}

fn month(term: &Term<'_>) -> Option<i16> {
    let word = (3..=9)
        .contains(&term.text.len())
        .then(|| term.text.to_lowercase())?;
    let is_named = |month: &str| {
        month == word || word.len() <= 4 && month.starts_with(&word) && word != "marc"
    };
    Some(MONTHS.split(' ').position(is_named)? as i16 + 1)
}

fn year(term: &Term<'_>) -> Option<i16> {
    term.text
        .parse()
        .ok()
        .filter(|year| (1900..2200).contains(year))
}

fn small(term: &Term<'_>) -> Option<i16> {
    (term.text.len() <= 2).then(|| term.text.parse().ok())?
}

fn is_ordinal_ending(term: &Term<'_>) -> bool {
    term.gap.is_empty() && term.is("st nd rd th")
}
