//! What measures numbers, as a trigger sees it.

use std::fmt::{self, Display};

use tollgate_kernel::{Cancel, Error};

/// A device that gives one or more named values.
pub trait Gauge: Send + Sync {
    /// The name that it is declared with.
    fn name(&self) -> &str;

    /// Refuses a name that is none of its values. With no name, it must have only one.
    fn check_value(&self, name: Option<&str>) -> Result<(), Error>;

    /// Reads the value of that name, or its only one.
    fn read(&self, name: Option<&str>, cancel: &Cancel) -> Result<Reading, Error>;
}

/// One value, as it was read.
#[derive(Debug, Clone)]
#[expect(clippy::exhaustive_structs, reason = "a gauge builds it")]
pub struct Reading {
    /// Such as `temperature`.
    pub name: String,
    /// In its unit.
    pub number: f64,
    /// Such as `°C`. It may be empty.
    pub unit: String,
}

/// Such as `temperature 21.5 °C`.
impl Display for Reading {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, number, unit } = self;
        out.write_str(format!("{name} {number} {unit}").trim_end())
    }
}

/// One side of a number. The number itself is on neither.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "there are two sides")]
pub enum Threshold {
    /// More than this.
    Above(f64),
    /// Less than this.
    Below(f64),
}

impl Threshold {
    /// Whether `number` is on this side.
    pub fn is_passed_by(self, number: f64) -> bool {
        match self {
            Self::Above(limit) => number > limit,
            Self::Below(limit) => number < limit,
        }
    }

    /// The threshold that takes in `margin` more.
    pub fn widened(self, margin: f64) -> Self {
        match self {
            Self::Above(limit) => Self::Above(limit - margin),
            Self::Below(limit) => Self::Below(limit + margin),
        }
    }
}

/// Such as `above 30`.
impl Display for Threshold {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Above(limit) => write!(out, "above {limit}"),
            Self::Below(limit) => write!(out, "below {limit}"),
        }
    }
}
