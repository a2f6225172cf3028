//! One `[pwm.NAME]` section, and the arithmetic that follows from it.

use std::ops::RangeInclusive;

use serde::Deserialize;
use tollgate_device::{Conditions, Declaration, Names, Seconds};
use tollgate_kernel::{Error, Risk};

const NANOS_PER_SECOND: f64 = 1e9;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    #[serde(default)]
    pub(crate) chip: u8,
    pub(crate) channel: u8,
    frequency_hz: Option<f64>,
    pub(crate) active: Option<Level>,
    // For a duty cycle.
    min_duty: Option<f64>,
    max_duty: Option<f64>,
    safe_duty: Option<f64>,
    // For a servo.
    min_angle: Option<f64>,
    max_angle: Option<f64>,
    safe_angle: Option<f64>,
    min_pulse_us: Option<f64>,
    max_pulse_us: Option<f64>,
    travel: Option<f64>,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) risk: Option<Risk>,
    pub(crate) max_per_minute: Option<u32>,
    pub(crate) max_on_secs: Option<Seconds>,
    pub(crate) rest_secs: Option<Seconds>,
    pub(crate) max_on_secs_per_day: Option<Seconds>,
    #[serde(default)]
    pub(crate) requires: Conditions,
    #[serde(default)]
    pub(crate) excludes: Names,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    High,
    Low,
}

/// How a duty cycle or an angle becomes the length of a pulse, in nanoseconds.
#[derive(Debug, Clone)]
pub(crate) struct Scale {
    pub(crate) is_servo: bool,
    pub(crate) period: u64,
    /// The values that may be asked for.
    pub(crate) range: RangeInclusive<f64>,
    /// The value of the safe state. Without one, that state has no pulses.
    pub(crate) safe: Option<f64>,
    at_zero: f64,
    per_unit: f64,
}

impl Entry {
    pub(crate) fn scale(&self, device: &Declaration) -> Result<Scale, Error> {
        let is_servo = self.max_angle.is_some();
        for (key, value) in [
            ("min_angle", self.min_angle),
            ("safe_angle", self.safe_angle),
            ("min_pulse_us", self.min_pulse_us),
            ("max_pulse_us", self.max_pulse_us),
            ("travel", self.travel),
        ] {
            let rule = "is only for a servo, which declares max_angle";
            device.require(is_servo || value.is_none(), key, rule)?;
        }
        for (key, value) in [
            ("min_duty", self.min_duty),
            ("max_duty", self.max_duty),
            ("safe_duty", self.safe_duty),
        ] {
            let rule = "is not for a servo, whose range is in angles";
            device.require(!is_servo || value.is_none(), key, rule)?;
            let is_share = value.is_none_or(|duty| (0.0..=1.0).contains(&duty));
            device.require(is_share, key, "must be from 0 to 1, so 0.5 for 50 %")?;
        }
        let usual = if is_servo { 50.0 } else { 1000.0 };
        let frequency = self.frequency_hz.unwrap_or(usual);
        let is_usable = (1.0..=1e7).contains(&frequency);
        device.require(is_usable, "frequency_hz", "must be from 1 to 10000000")?;
        let period = (NANOS_PER_SECOND / frequency + 0.5) as u64;
        match self.max_angle {
            Some(max_angle) => self.servo_scale(device, period, max_angle),
            None => self.duty_scale(device, period),
        }
    }

    fn duty_scale(&self, device: &Declaration, period: u64) -> Result<Scale, Error> {
        let range = self.min_duty.unwrap_or(0.0)..=self.max_duty.unwrap_or(1.0);
        device.require(!range.is_empty(), "min_duty", "must not be over max_duty")?;
        let safe = self.safe_duty.filter(|duty| *duty > 0.0);
        let is_allowed = safe.is_none_or(|duty| range.contains(&duty));
        let rule = "must be 0, or from min_duty to max_duty";
        device.require(is_allowed, "safe_duty", rule)?;
        Ok(Scale {
            is_servo: false,
            period,
            range,
            safe,
            at_zero: 0.0,
            per_unit: period as f64,
        })
    }

    fn servo_scale(&self, device: &Declaration, period: u64, max: f64) -> Result<Scale, Error> {
        let travel = self.travel.unwrap_or(180.0);
        let min = self.min_angle.unwrap_or(0.0);
        let shortest = self.min_pulse_us.unwrap_or(1000.0) * 1000.0;
        let longest = self.max_pulse_us.unwrap_or(2000.0) * 1000.0;
        let is_allowed = self.safe_angle.is_none_or(|it| (min..=max).contains(&it));
        for (holds, key, rule) in [
            (travel >= 1.0, "travel", "must be at least 1"),
            (max <= travel, "max_angle", "must not be over travel"),
            (
                0.0 <= min && min <= max,
                "min_angle",
                "must be from 0 to max_angle",
            ),
            (
                is_allowed,
                "safe_angle",
                "must be from min_angle to max_angle",
            ),
            (shortest >= 1000.0, "min_pulse_us", "must be at least 1"),
            (
                shortest < longest,
                "max_pulse_us",
                "must be over min_pulse_us",
            ),
            (
                longest < period as f64,
                "max_pulse_us",
                "must fit in one period of frequency_hz",
            ),
        ] {
            device.require(holds, key, rule)?;
        }
        Ok(Scale {
            is_servo: true,
            period,
            range: min..=max,
            safe: self.safe_angle,
            at_zero: shortest,
            per_unit: (longest - shortest) / travel,
        })
    }
}

impl Scale {
    /// The argument that gives a value.
    pub(crate) fn unit(&self) -> &'static str {
        if self.is_servo { "angle" } else { "duty" }
    }

    pub(crate) fn pulse(&self, value: f64) -> u64 {
        ((self.at_zero + value * self.per_unit + 0.5) as u64).min(self.period)
    }

    pub(crate) fn safe_pulse(&self) -> u64 {
        self.safe.map_or(0, |value| self.pulse(value))
    }

    /// Such as `at angle 90`, `at duty 0.5` or `off`.
    pub(crate) fn describe(&self, pulse: u64) -> String {
        if pulse == 0 {
            return "off".into();
        }
        let value = (pulse as f64 - self.at_zero) / self.per_unit;
        let steps = if self.is_servo { 100.0 } else { 10_000.0 };
        let rounded = (value * steps + 0.5) as i64 as f64 / steps;
        format!("at {} {rounded}", self.unit())
    }
}
