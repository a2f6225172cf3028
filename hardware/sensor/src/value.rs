//! One named value of a sensor, and how a measurement becomes it.

use serde::Deserialize;
use serde_json::Value as Json;

/// An item of the key `values`: a channel's name, or a table.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Json")]
pub(crate) struct Item(pub(crate) Keys);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {
    pub(crate) name: String,
    channel: Option<Json>,
    unit: Option<String>,
    scale: Option<f64>,
    offset: Option<f64>,
    calibration: Option<[[f64; 2]; 2]>,
    min: Option<f64>,
    max: Option<f64>,
}

impl TryFrom<Json> for Item {
    type Error = String;

    fn try_from(item: Json) -> Result<Self, String> {
        match &item {
            Json::String(name) => Ok(Self::named(name)),
            // TOML's `nan` and `inf` arrive as null, which would pass for a key that was left out.
            Json::Object(keys) if keys.values().any(Json::is_null) => {
                Err("a number must be finite".into())
            }
            _ => Keys::deserialize(&item)
                .map(Self)
                .map_err(|error| error.to_string()),
        }
    }
}

impl Item {
    pub(crate) fn named(name: &str) -> Self {
        Self(Keys {
            name: name.into(),
            ..Keys::default()
        })
    }
}

pub(crate) struct Value {
    pub(crate) name: String,
    /// What the source calls it.
    pub(crate) channel: String,
    pub(crate) unit: String,
    scale: f64,
    offset: f64,
    min: f64,
    max: f64,
}

impl Value {
    /// `unit_of` gives the unit of a channel, or says why the source has none such.
    pub(crate) fn new(
        keys: &Keys,
        unit_of: &dyn Fn(&str) -> Result<&'static str, String>,
    ) -> Result<Self, String> {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
        if !(1..=64).contains(&keys.name.len()) || !keys.name.chars().all(is_plain) {
            return Err("a name is 1 to 64 bytes of letters, digits, _ and -".into());
        }
        let channel = match &keys.channel {
            None => keys.name.clone(),
            Some(Json::String(channel)) => channel.clone(),
            Some(Json::Number(place)) if place.as_u64() > Some(0) => place.to_string(),
            Some(_) => return Err("a channel is a word, or a field's place from 1".into()),
        };
        let own_unit = unit_of(&channel)?;
        let (scale, offset) = keys.line()?;
        let unit = match &keys.unit {
            Some(unit) if unit.len() > 32 => return Err("a unit has at most 32 bytes".into()),
            Some(unit) if unit != own_unit && !own_unit.is_empty() && !keys.is_converted() => {
                return Err(format!(
                    "it is measured in {own_unit}; another unit needs `scale` or `calibration`"
                ));
            }
            Some(unit) => unit,
            None if keys.calibration.is_some() => return Err("calibration needs a unit".into()),
            None => own_unit,
        };
        let (min, max) = (keys.min.unwrap_or(f64::MIN), keys.max.unwrap_or(f64::MAX));
        if min >= max {
            return Err("min must be below max".into());
        }
        Ok(Self {
            name: keys.name.clone(),
            channel,
            unit: unit.into(),
            scale,
            offset,
            min,
            max,
        })
    }

    pub(crate) fn convert(&self, measured: f64) -> f64 {
        measured * self.scale + self.offset
    }

    pub(crate) fn unconvert(&self, number: f64) -> f64 {
        (number - self.offset) / self.scale
    }

    /// The number as it is reported, unless it cannot be true.
    pub(crate) fn accept(&self, number: f64) -> Result<f64, String> {
        let number = round(number);
        if (self.min..=self.max).contains(&number) {
            return Ok(number);
        }
        let (side, key) = match number < self.min {
            true => ("below", "min"),
            false => ("above", "max"),
        };
        let number = with_unit(number, &self.unit);
        Err(format!(
            "{number} is {side} its {key}, so the sensor may be faulty or loose"
        ))
    }

    /// Such as `temperature °C`. A log knows it by this, so a new unit starts a new series.
    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.name, self.unit).trim_end().into()
    }
}

impl Keys {
    fn is_converted(&self) -> bool {
        self.scale.or(self.offset).is_some() || self.calibration.is_some()
    }

    /// The scale and the offset.
    fn line(&self) -> Result<(f64, f64), &'static str> {
        let (scale, offset) = match self.calibration {
            None => (self.scale.unwrap_or(1.0), self.offset.unwrap_or(0.0)),
            Some(_) if self.scale.or(self.offset).is_some() => {
                return Err("calibration takes the place of scale and offset");
            }
            Some([[first, first_value], [second, second_value]]) => {
                let scale = (second_value - first_value) / (second - first);
                (scale, first_value - first * scale)
            }
        };
        match scale.is_normal() {
            true => Ok((scale, offset)),
            false => Err("scale must not be 0, and the two points of a calibration must differ"),
        }
    }
}

pub(crate) fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// To three decimals, or to four digits if that is more. So 0.1 + 0.2 shows as 0.3.
pub(crate) fn round(number: f64) -> f64 {
    let mut factor = 1e3;
    while (number * factor).abs() < 1e3 && factor < 1e9 {
        factor *= 10.0;
    }
    // To add zero makes 0 of -0.
    (number * factor).round() / factor + 0.0
}

/// Such as `21.5 °C`.
pub(crate) fn with_unit(number: f64, unit: &str) -> String {
    format!("{number} {unit}").trim_end().into()
}
