//! Mends the keywords of one schema: those of older drafts, those of the wrong type, and those that
//! are missing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::tree::{NAMED_SUBSCHEMAS, SUBSCHEMAS, Schema};

const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

pub(super) fn mend(schema: &mut Schema) {
    if let Some(Value::Array(tuple)) = schema.get("items") {
        schema.insert("items".into(), json!({ "anyOf": tuple }));
    }
    schema.retain(|keyword, value| is_valid(keyword, value));
    for keyword in NAMED_SUBSCHEMAS {
        let parts = schema
            .get_mut(keyword)
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        for (_, part) in parts.filter(|(_, part)| !part.is_object()) {
            *part = json!({});
        }
    }
    if has_type(schema, "array") && !schema.get("items").is_some_and(Value::is_object) {
        schema.insert("items".into(), json!({}));
    }
    require_only_what_is_offered(schema);
}

fn is_valid(keyword: &str, value: &Value) -> bool {
    let is_list_of = |fits: fn(&Value) -> bool| {
        value
            .as_array()
            .is_some_and(|list| !list.is_empty() && list.iter().all(fits))
    };
    match keyword {
        "$schema" | "$id" | "id" => false,
        "const" | "default" => true,
        "type" => is_type(value) || is_list_of(is_type),
        "description" | "format" | "pattern" | "title" => value.is_string(),
        "enum" | "examples" => is_list_of(|_| true),
        "required" => is_list_of(Value::is_string),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => is_list_of(is_schema),
        "exclusiveMaximum" | "exclusiveMinimum" | "maximum" | "minimum" | "multipleOf" => {
            value.is_number()
        }
        "maxItems" | "maxLength" | "maxProperties" | "minItems" | "minLength" | "minProperties" => {
            value.is_u64()
        }
        _ if NAMED_SUBSCHEMAS.contains(&keyword) => value.is_object(),
        _ if SUBSCHEMAS.contains(&keyword) => is_schema(value),
        _ => !value.is_null(),
    }
}

fn is_type(value: &Value) -> bool {
    value.as_str().is_some_and(|name| TYPES.contains(&name))
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

fn has_type(schema: &Schema, wanted: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == wanted),
        only => only.is_some_and(|name| name == wanted),
    }
}

fn require_only_what_is_offered(schema: &mut Schema) {
    let Some(Value::Array(required)) = schema.get("required") else {
        return;
    };
    let Some(Value::Object(properties)) = schema.get("properties") else {
        return;
    };
    let mut seen = BTreeSet::new();
    let names = required.iter().filter_map(Value::as_str);
    let required: Value = names
        .filter(|name| properties.contains_key(*name) && seen.insert(*name))
        .collect();
    schema.insert("required".into(), required);
}
