//! Reads a call's arguments. A number out of range is refused, never wrapped.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tollgate_kernel::{Call, Error};

/// The most bytes that one call sends or receives.
pub const MAX_BYTES: u32 = 64 << 10;
/// The longest that one call waits.
pub const MAX_WAIT: Duration = Duration::from_secs(600);
const MAX_QUOTED_BYTES: usize = 60;

/// The arguments of one call. A `null` counts as left out.
pub struct Args<'a>(pub(crate) &'a Call);

impl Args<'_> {
    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.0.tool
    }

    /// An error about these arguments.
    pub fn error(&self, text: &str) -> Error {
        Error::new(format!("bad arguments for {}: {text}", self.tool()))
    }

    /// An argument that must be there, read by `read`.
    pub fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        read(self, name)?.ok_or_else(|| self.error(&format!("`{name}` is missing")))
    }

    /// A whole number in `range`, which may be spelt `"0x1f"`.
    pub fn number(&self, name: &str, range: RangeInclusive<u32>) -> Result<Option<u32>, Error> {
        let wanted = format!("a whole number from {} to {}", range.start(), range.end());
        self.read(name, &wanted, |value| {
            whole(value).filter(|number| range.contains(number))
        })
    }

    /// Any finite number, which may be spelt `"0.5"`.
    pub fn decimal(&self, name: &str) -> Result<Option<f64>, Error> {
        self.read(name, "a number", |value| match value.as_str() {
            Some(text) => serde_json::from_str::<Value>(text).ok()?.as_f64(),
            None => value.as_f64(),
        })
    }

    /// A number from 0 to 255.
    pub fn byte(&self, name: &str) -> Result<Option<u8>, Error> {
        self.read(name, "a whole number from 0 to 255", |value| {
            whole(value)?.try_into().ok()
        })
    }

    /// A number from 0 to 65535.
    pub fn word(&self, name: &str) -> Result<Option<u16>, Error> {
        self.read(name, "a whole number from 0 to 65535", |value| {
            whole(value)?.try_into().ok()
        })
    }

    /// A number of bytes, from 1 to `max`.
    pub fn length(&self, name: &str, max: u32) -> Result<Option<usize>, Error> {
        Ok(self.number(name, 1..=max)?.map(|length| length as usize))
    }

    /// A time in milliseconds, up to [`MAX_WAIT`].
    pub fn millis(&self, name: &str) -> Result<Option<Duration>, Error> {
        let max = MAX_WAIT.as_millis().try_into().unwrap_or(u32::MAX);
        Ok(self
            .number(name, 1..=max)?
            .map(|millis| Duration::from_millis(millis.into())))
    }

    /// True or false; false if it is left out.
    pub fn flag(&self, name: &str) -> Result<bool, Error> {
        Ok(self
            .read(name, "true or false", Value::as_bool)?
            .unwrap_or(false))
    }

    /// Whether it is `"on"` rather than `"off"`.
    pub fn state(&self, name: &str) -> Result<Option<bool>, Error> {
        self.read(name, r#""on" or "off""#, |value| {
            (value == "on" || value == "off").then_some(value == "on")
        })
    }

    /// Text, as its bytes.
    pub fn text(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.bounded(
            name,
            self.read(name, "text", |value| Some(value.as_str()?.into()))?,
        )
    }

    /// Bytes, as hex text or as a list of numbers.
    pub fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let wanted = r#"pairs of hex digits such as "01 ff", or a list of numbers from 0 to 255"#;
        self.bounded(name, self.read(name, wanted, bytes)?)
    }

    fn bounded(&self, name: &str, bytes: Option<Vec<u8>>) -> Result<Option<Vec<u8>>, Error> {
        match bytes.as_ref().map(Vec::len) {
            Some(length) if length == 0 || length > MAX_BYTES as usize => Err(self.error(
                &format!("`{name}` must hold 1 to {MAX_BYTES} bytes, not {length}"),
            )),
            _ => Ok(bytes),
        }
    }

    fn read<T>(
        &self,
        name: &str,
        wanted: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(value) = self.0.args.get(name).filter(|value| !value.is_null()) else {
            return Ok(None);
        };
        read(value)
            .map(Some)
            .ok_or_else(|| self.wrong(name, wanted, value))
    }

    fn wrong(&self, name: &str, wanted: &str, value: &Value) -> Error {
        // A long value is not quoted, since a cut could split a secret.
        let given = value.to_string();
        let given = if given.len() > MAX_QUOTED_BYTES {
            format!("this value of {} bytes", given.len())
        } else {
            given
        };
        self.error(&format!("`{name}` must be {wanted}, not {given}"))
    }
}

/// A few bytes in the config, spelt as in a call.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Bytes(Vec<u8>);

impl TryFrom<Value> for Bytes {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let bytes = bytes(&value).filter(|bytes| (1..=256).contains(&bytes.len()));
        bytes
            .map(Self)
            .ok_or(r#"expected 1 to 256 bytes, as pairs of hex digits such as "01 ff""#)
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

fn bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Array(list) => list
            .iter()
            .map(|item| whole(item)?.try_into().ok())
            .collect(),
        _ => from_hex(value.as_str()?),
    }
}

fn whole(value: &Value) -> Option<u32> {
    let Some(text) = value.as_str() else {
        return value.as_u64()?.try_into().ok();
    };
    after_0x(text).map_or_else(
        || text.parse().ok(),
        |digits| u32::from_str_radix(digits, 16).ok(),
    )
}

fn after_0x(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// `01ff`, `01 ff` and `0x1, 0xff` are the same. `0x100` is not two bytes, but one that is too
/// large.
fn from_hex(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in text.split([' ', ',', ':', '\t', '\r', '\n']) {
        match after_0x(word) {
            Some(digits) => bytes.push(u8::from_str_radix(digits, 16).ok()?),
            None => bytes.extend(hex::decode(word).ok()?),
        }
    }
    Some(bytes)
}

/// `bytes` as `01 ff`.
pub fn hex(bytes: &[u8]) -> String {
    let pairs: Vec<String> = bytes.chunks(1).map(hex::encode).collect();
    pairs.join(" ")
}
