//! A config section of named entries.
//!
//! Deriving straight from TOML costs some 25 KB of code for each kind of entry. So one reader turns
//! them all into JSON values, and checks each key as it passes, while the TOML parser can still say
//! which line an error is on.

use std::fmt;

use serde::de::value::MapDeserializer;
use serde::de::{
    Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, Error, MapAccess, Visitor,
};
use serde_json::Value;

/// The entries of a section, with their names.
#[derive(Debug, Clone)]
pub struct Section<T>(Vec<(String, T)>);

impl<T> Section<T> {
    /// Each name, with its entry.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, entry)| (name.as_str(), entry))
    }
}

impl<T> Default for Section<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Section<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let entries = source.deserialize_map(Entries(|fields| parse::<T>(fields).map(drop)))?;
        let mut section = Vec::new();
        for (name, fields) in entries {
            section.push((name, parse(&fields).map_err(D::Error::custom)?));
        }
        Ok(Self(section))
    }
}

type Field = (String, Value);
type Check = fn(&[Field]) -> serde_json::Result<()>;

#[inline(never)]
fn parse<T: DeserializeOwned>(fields: &[Field]) -> serde_json::Result<T> {
    T::deserialize(MapDeserializer::new(fields.iter().map(borrow)))
}

fn borrow((key, value): &Field) -> (&str, &Value) {
    (key, value)
}

struct Entries(Check);

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Vec<Field>)>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("named devices, each a section such as [gpio.led]")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(name) = map.next_key()? {
            entries.push((name, map.next_value_seed(Entry(self.0))?));
        }
        Ok(entries)
    }
}

struct Entry(Check);

impl<'de> DeserializeSeed<'de> for Entry {
    type Value = Vec<Field>;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Self::Value, D::Error> {
        source.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Entry {
    type Value = Vec<Field>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a named device, in a section such as [gpio.led]")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(key) = map.next_key()? {
            fields.push(map.next_value_seed(Setting(self.0, key))?);
        }
        self.0(&fields).map_err(A::Error::custom)?;
        Ok(fields)
    }
}

struct Setting(Check, String);

impl<'de> DeserializeSeed<'de> for Setting {
    type Value = Field;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Field, D::Error> {
        let field = (self.1, Value::deserialize(source)?);
        match self.0(std::slice::from_ref(&field)).map_err(|error| error.to_string()) {
            Err(error) if !error.starts_with("missing field") => Err(D::Error::custom(error)),
            // JSON has no `nan` or `inf`, and null would pass for a limit that was left out.
            _ if field.1.is_null() => Err(D::Error::custom("a number must be finite")),
            _ => Ok(field),
        }
    }
}
