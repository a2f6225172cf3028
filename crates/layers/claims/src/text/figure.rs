//! A number as an answer gives it, and the values that it may stand for.

use std::ops::Range;

use super::{List, Token, Words, listed};

const SPELLED: List = "two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const SIZES: List = "k m g t b kb mb gb tb kib mib gib tib ki mi gi kilobytes megabytes gigabytes \
    thousand million billion mhz ghz khz v mv volts ma w kw km kg mm hpa ° °c c degrees";
const TIMES: [(List, f64); 5] = [
    ("ms", 1e-3),
    ("s sec secs second seconds", 1.0),
    ("min mins minute minutes", 60.0),
    ("h hr hrs hour hours", 3600.0),
    ("d day days", 86400.0),
];
const ROUGHLY: List = "about around roughly approximately approx nearly almost some ≈ ~ circa";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Unit {
    None,
    Percent,
    Size,
    /// With its length in seconds.
    Time(f64),
    Fahrenheit,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Figure {
    pub(crate) value: f64,
    /// The value if `.` groups thousands, as it does in much of the world.
    grouped: Option<f64>,
    /// How far the true value may be below it.
    slack: f64,
    unit: Unit,
}

impl Figure {
    /// The figure at `at`, if there is one.
    pub(crate) fn read(clause: &[Token<'_>], at: usize) -> Option<Self> {
        let word = clause.get(at)?.word.as_str();
        if let Some(index) = SPELLED.split(' ').position(|spelled| spelled == word) {
            return Some(Self {
                value: index as f64 + 2.0,
                grouped: None,
                slack: 0.0,
                unit: Unit::None,
            });
        }
        let bare = word.trim_start_matches(['~', '$', '€', '£', '-']);
        let (digits, suffix) = bare.split_at(
            bare.find(|c: char| !c.is_ascii_digit() && !".,".contains(c))
                .unwrap_or(bare.len()),
        );
        let suffix = suffix.trim_start_matches('-');
        let next = clause.get(at + 1).map_or("", |next| next.word.as_str());
        let unit = if suffix.is_empty() { next } else { suffix };
        let time = TIMES.iter().find(|(names, _)| listed(names, unit));
        let unit = match unit {
            "°" if clause.at(at + 2, "f") => Unit::Fahrenheit,
            "%" | "percent" => Unit::Percent,
            "°f" | "f" => Unit::Fahrenheit,
            unit if listed(SIZES, unit) => Unit::Size,
            _ if time.is_some() => Unit::Time(time?.1),
            _ if suffix.is_empty()
                || listed("x st nd rd th", suffix)
                || bare.contains('-') && suffix.chars().all(char::is_alphabetic) =>
            {
                Unit::None
            }
            _ => return None,
        };
        let thousands = digits
            .split(',')
            .skip(1)
            .all(|group| group.split('.').next().is_some_and(|g| g.len() == 3));
        let plain = if thousands {
            digits.replace(',', "")
        } else {
            digits.replace('.', "").replace(',', ".")
        };
        let value: f64 = plain.parse().ok().filter(|value: &f64| value.is_finite())?;
        let decimals = plain
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len().min(12));
        let rough = word.starts_with('~') || clause.before(at).tail(2).has(ROUGHLY);
        let slack = (0.5 / 10_f64.powi(decimals as i32)).max(if rough { value * 0.1 } else { 0.0 });
        Some(Self {
            value,
            grouped: (decimals == 3).then_some((value * 1000.0).round()),
            slack,
            unit,
        })
    }

    pub(crate) fn plus_one(self) -> Self {
        Self {
            value: self.value + 1.0,
            ..self
        }
    }

    pub(crate) fn percent(&self) -> bool {
        self.unit == Unit::Percent
    }

    /// Whether it could be a number of things.
    pub(crate) fn whole(&self) -> bool {
        self.unit == Unit::None && self.value.fract() == 0.0
    }

    /// The values that round or truncate to it, in its own unit and in those that tools print.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<f64>> {
        const KI: f64 = 1024.0;
        let scales = match self.unit {
            Unit::None | Unit::Fahrenheit => vec![1.0],
            Unit::Percent => vec![1.0, 0.01],
            Unit::Size => vec![
                1.0,
                1e3,
                1e6,
                1e9,
                1e-3,
                KI,
                KI * KI,
                KI * KI * KI,
                1.0 / KI,
            ],
            Unit::Time(seconds) => TIMES.iter().map(|(_, other)| seconds / other).collect(),
        };
        let around = |value: f64| value - self.slack..value + (self.slack * 1.99).max(1e-9);
        let own = around(self.value);
        let celsius = (self.unit == Unit::Fahrenheit).then(|| around((self.value - 32.0) / 1.8));
        let milli = celsius
            .clone()
            .map(|range| range.start * 1e3..range.end * 1e3);
        let others = [self.grouped.map(around), celsius, milli]
            .into_iter()
            .flatten();
        scales
            .into_iter()
            .map(move |scale| own.start * scale..own.end * scale)
            .chain(others)
    }

    pub(crate) fn fits(&self, value: f64) -> bool {
        self.ranges().any(|range| range.contains(&value))
    }
}
