//! Gives parameters names that the model APIs take, and gives the node its own names back.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use tollgate_kernel::digest;

use super::tree::Schema;
use crate::identifier::{MAX_NAME_BYTES, fits_a_name};

/// The node's name for each one that was mended. The digest in a mended name makes it unique at
/// every depth.
#[derive(Default)]
pub(crate) struct Names(BTreeMap<String, String>);

impl Names {
    pub(super) fn mend(&mut self, schema: &mut Schema) {
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            *properties = std::mem::take(properties)
                .into_iter()
                .map(|(name, part)| (self.offer(name), part))
                .collect();
        }
        for entry in schema
            .get_mut("required")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if let Value::String(name) = entry {
                *name = self.offer(std::mem::take(name));
            }
        }
    }

    fn offer(&mut self, name: String) -> String {
        let fits = |character| fits_a_name(character) || character == '.';
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(fits) {
            return name;
        }
        let plain = name.replace(|character| !fits(character), "_");
        let mended = format!("{:.55}_{:.8}", plain.trim_matches('_'), digest(&name));
        self.0.insert(mended.clone(), name);
        mended
    }

    /// A call's arguments under the node's own names.
    pub(crate) fn restore(&self, args: &Map<String, Value>) -> Map<String, Value> {
        let own = |name| self.0.get(name).unwrap_or(name).clone();
        args.iter()
            .map(|(name, value)| (own(name), self.restore_inside(value)))
            .collect()
    }

    fn restore_inside(&self, value: &Value) -> Value {
        match value {
            Value::Object(fields) => self.restore(fields).into(),
            Value::Array(items) => items.iter().map(|item| self.restore_inside(item)).collect(),
            _ => value.clone(),
        }
    }
}
