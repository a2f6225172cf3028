//! The levels of autonomy.

use std::str::FromStr;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error;

/// How much the agent may do without asking, from least to most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// It may only read, and starts no program.
    Readonly,
    /// It asks before each change.
    #[default]
    Supervised,
    /// It asks only before a change that may not be possible to undo.
    Auto,
    /// Risk alone stops nothing.
    Full,
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::deserialize(name.into_deserializer())
    }
}
