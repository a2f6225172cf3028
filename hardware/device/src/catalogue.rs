//! A family's tools, as one table from which both the schemas and the check of argument names come.

use serde_json::{Map, Value, json};
use tollgate_kernel::{Error, Kind, Spec};

use crate::Args;

/// What a family offers.
#[expect(
    clippy::exhaustive_structs,
    reason = "each family writes one out as a constant"
)]
pub struct Catalogue {
    /// Its config section, which also starts the name of each tool.
    pub section: &'static str,
    /// The kind of its effects.
    pub kind: Kind,
    /// The argument that names a device.
    pub key: &'static str,
    /// Its tools. The first one's description tells the model about the devices.
    pub tools: &'static [Tool],
    /// Whether results hold only the tools' own words, and nothing that a device sent.
    pub own_words: bool,
}

/// A tool that works on one named device.
#[expect(
    clippy::exhaustive_structs,
    reason = "each family writes these out as constants"
)]
pub struct Tool {
    /// The name to call it by.
    pub name: &'static str,
    /// What the model is told.
    pub about: &'static str,
    /// Whether some call to it can change something.
    pub changes: bool,
    /// The arguments that it needs, beside the device's name.
    pub required: &'static [Param],
    /// The arguments that may be left out.
    pub optional: &'static [Param],
}

/// An argument's type and name.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Param {
    /// A whole number.
    Number(&'static str),
    /// A number that may have a fraction.
    Decimal(&'static str),
    /// A string.
    Text(&'static str),
    /// Bytes in hex.
    Hex(&'static str),
    /// True or false.
    Flag(&'static str),
    /// `on` or `off`.
    State(&'static str),
}

impl Param {
    fn name(self) -> &'static str {
        let (Self::Number(name)
        | Self::Decimal(name)
        | Self::Text(name)
        | Self::Hex(name)
        | Self::Flag(name)
        | Self::State(name)) = self;
        name
    }

    fn schema(self) -> Value {
        match self {
            Self::Number(_) => json!({ "type": "integer" }),
            Self::Decimal(_) => json!({ "type": "number" }),
            Self::Text(_) => json!({ "type": "string" }),
            Self::Hex(_) => json!({ "type": "string", "description": "hex: 01 ff" }),
            Self::Flag(_) => json!({ "type": "boolean" }),
            Self::State(_) => choice(&["on", "off"]),
        }
    }
}

fn choice(words: &[&str]) -> Value {
    json!({ "type": "string", "enum": words })
}

impl Tool {
    fn params(&self) -> impl Iterator<Item = Param> {
        self.required.iter().chain(self.optional).copied()
    }

    /// `key` is the argument that takes one of `names`.
    pub(crate) fn schema(&self, key: &str, names: &[&str]) -> Value {
        let mut properties = Map::new();
        properties.insert(key.into(), choice(names));
        for param in self.params() {
            properties.insert(param.name().into(), param.schema());
        }
        let required: Vec<&str> = std::iter::once(key)
            .chain(self.required.iter().map(|param| param.name()))
            .collect();
        json!({ "type": "object", "properties": properties, "required": required })
    }

    /// A misspelt argument must not leave a device running on a default.
    pub(crate) fn refuse_unknown(&self, key: &str, args: &Args<'_>) -> Result<(), Error> {
        let known: Vec<&str> = std::iter::once(key)
            .chain(self.params().map(|param| param.name()))
            .collect();
        let mut given = args.0.args.as_object().into_iter().flat_map(Map::keys);
        match given.find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(args.error(&format!(
                "unknown argument `{name:.60}`; it takes {}",
                known.join(", ")
            ))),
            None => Ok(()),
        }
    }
}

/// The spec of a tool that takes no arguments.
pub(crate) fn spec_without_args(name: &str, about: String) -> Spec {
    let mut spec = Spec::new(name, about, json!({ "type": "object", "properties": {} }));
    // It only lists, or says which setting is missing.
    spec.destructive = false;
    spec
}
