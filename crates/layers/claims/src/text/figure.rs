//! A number as an answer gives it, and the values that it may stand for.

use std::ops::Range;

use super::{List, Shape, Token, Words, listed};

const SPELLED: List = "two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const SIZES: List = "k m g t b kb mb gb tb kib mib gib tib ki mi gi kilobytes megabytes gigabytes \
    thousand million billion mhz ghz khz v mv volts ma w kw km kg mm hpa ° °c c degrees";
const TIMES: [(List, f64); 5] = [
    ("ms", 1e-3),
    ("s sec secs second seconds", 1.0),
    ("min mins minute minutes", 60.0),
    ("h hr hrs hour hours", 3600.0),
    ("d day days night nights", 86400.0),
];
const MONEY: List = "€ $ £ usd eur gbp chf dollars euros pounds";
const ROUGHLY: List = "about around roughly approximately approx nearly almost some ≈ ~ circa";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Unit {
    None,
    Percent,
    Money,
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
        let token = clause
            .get(at)
            .filter(|token| token.shape != Shape::Moment)?;
        let word = token.word.as_str();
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
        let next = clause.after(at).iter().find(|next| !next.is("-"));
        let next = next.map_or("", |next| next.word.as_str());
        let unit = if suffix.is_empty() { next } else { suffix };
        let time = TIMES.iter().find(|(names, _)| listed(names, unit));
        let unit = match unit {
            _ if word.contains(['$', '€', '£']) && suffix.is_empty() || listed(MONEY, unit) => {
                Unit::Money
            }
            "°" if clause.at(at + 2, "f") => Unit::Fahrenheit,
            "%" | "percent" => Unit::Percent,
            "°f" | "f" => Unit::Fahrenheit,
            unit if listed(SIZES, unit) => Unit::Size,
            _ if time.is_some() => Unit::Time(time?.1),
            _ if suffix.is_empty() || listed("x st nd rd th", suffix) => Unit::None,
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

    /// Its length in seconds, if it is a length of time.
    pub(crate) fn seconds(&self) -> Option<f64> {
        match self.unit {
            Unit::Time(seconds) => Some(self.value * seconds),
            _ => None,
        }
    }

    /// Whether it is a price or a measurement, which a model does not come up with as advice.
    pub(crate) fn is_amount(&self) -> bool {
        self.unit == Unit::Money || self.value.fract() != 0.0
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
            // Payment services count in cents.
            Unit::Money => vec![1.0, 100.0],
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

    /// Whether it is the rounded outcome of a calculation, in its own unit.
    pub(crate) fn is_outcome(&self, value: f64) -> bool {
        (self.value - value).abs() <= self.slack.max(1e-9)
    }
}
