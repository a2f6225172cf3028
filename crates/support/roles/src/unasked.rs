//! The calls that a role may make with no question.

use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value};
use tollgate_kernel::Call;

/// One entry of `unasked`: `"water"`, or `{ tool = "gpio_write", args = { pin = "pump" } }`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
#[non_exhaustive]
pub struct Unasked {
    /// The tool's name.
    pub tool: String,
    /// The values that the call must have. Any other argument is free.
    pub args: Map<String, Value>,
}

impl Unasked {
    pub(crate) fn covers(&self, call: &Call) -> bool {
        let is_given = |(name, wanted): (&String, &Value)| {
            let given = call.args.get(name);
            given.is_some_and(|given| is_equal(given, wanted))
        };
        call.tool == self.tool && self.args.iter().all(is_given)
    }

    pub(crate) fn settles(&self, call: &Call, is_bounded: impl Fn(&str) -> bool) -> bool {
        let mut names = call.args.as_object().into_iter().flat_map(Map::keys);
        self.covers(call) && names.all(|name| self.args.contains_key(name) || is_bounded(name))
    }
}

/// A model may write `30.0` for `30`.
fn is_equal(given: &Value, wanted: &Value) -> bool {
    let has_fraction = given.is_f64() || wanted.is_f64();
    given == wanted || (has_fraction && given.as_f64() == wanted.as_f64())
}

impl TryFrom<Value> for Unasked {
    type Error = &'static str;

    fn try_from(entry: Value) -> Result<Self, Self::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            tool: String,
            #[serde(default)]
            args: Map<String, Value>,
        }

        if let Value::String(tool) = entry {
            let args = Map::new();
            return Ok(Self { tool, args });
        }
        let Table { tool, args } = Table::deserialize(entry).map_err(|_| {
            "an entry of unasked is a tool's name, \
            or a table such as { tool = \"gpio_write\", args = { pin = \"pump\" } }"
        })?;
        Ok(Self { tool, args })
    }
}

impl fmt::Display for Unasked {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.tool)?;
        if !self.args.is_empty() {
            write!(out, " {}", Value::Object(self.args.clone()))?;
        }
        Ok(())
    }
}
