//! The schemas inside a schema.

use serde_json::{Map, Value};

pub(super) type Schema = Map<String, Value>;

/// The keywords that hold a schema, or a list of them.
pub(super) const SUBSCHEMAS: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// The keywords that hold schemas by name.
pub(super) const NAMED_SUBSCHEMAS: [&str; 5] = [
    "$defs",
    "definitions",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

/// Does `work` on a schema, then on each schema inside it. The parser has bounded the depth.
pub(super) fn visit(schema: &mut Schema, work: &mut impl FnMut(&mut Schema)) {
    work(schema);
    for (keyword, value) in schema {
        let parts: Vec<&mut Value> = match value {
            Value::Object(named) if NAMED_SUBSCHEMAS.contains(&keyword.as_str()) => {
                named.values_mut().collect()
            }
            _ if !SUBSCHEMAS.contains(&keyword.as_str()) => continue,
            Value::Array(list) => list.iter_mut().collect(),
            single => vec![single],
        };
        for part in parts.into_iter().filter_map(Value::as_object_mut) {
            visit(part, work);
        }
    }
}

/// The part of `root` that a schema's `$ref` names.
pub(super) fn referent<'a>(schema: &Schema, root: &'a Value) -> Option<&'a Schema> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)?
        .as_object()
}
