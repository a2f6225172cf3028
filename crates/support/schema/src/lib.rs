//! Derives a tool's schema from the type of its arguments.
//!
//! Every request to a model carries every schema, so these hold only what a model needs to write a
//! call. Ranges and unknown fields are checked when the arguments are parsed.
//!
//! ```
//! #[derive(schemars::JsonSchema)]
//! struct Args {
//!     path: String,
//!     limit: Option<u32>,
//! }
//!
//! let expected = serde_json::json!({
//!     "type": "object",
//!     "properties": { "path": { "type": "string" }, "limit": { "type": "integer" } },
//!     "required": ["path"],
//! });
//! assert_eq!(tollgate_schema::schema_of::<Args>(), expected);
//! ```
#![forbid(unsafe_code)]

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// Keywords that cost tokens, and that some servers reject.
const OMITTED: [&str; 5] = ["title", "format", "minimum", "maximum", "default"];

/// The schema of a struct that does not contain itself. A field's doc comment becomes its
/// description, and an `Option` is a field that may be left out.
pub fn schema_of<Args: JsonSchema>() -> Value {
    derive(Args::json_schema)
}

/// Apart from [`schema_of`], so that it is compiled once and not for each type.
fn derive(generate: fn(&mut schemars::SchemaGenerator) -> schemars::Schema) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let mut schema = generate(&mut settings.into_generator()).to_value();
    compact(&mut schema);
    if let Value::Object(keywords) = &mut schema {
        // The tool has a description of its own.
        keywords.retain(|keyword, _| keyword != "description");
        keywords.entry("properties").or_insert(json!({}));
        keywords.entry("required").or_insert(json!([]));
    }
    schema
}

fn compact(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    remove_null(keywords);
    keywords.retain(|keyword, value| {
        let denies_unknown_fields = keyword == "additionalProperties" && *value == false;
        !denies_unknown_fields && !OMITTED.contains(&keyword.as_str())
    });
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                for field in fields.values_mut() {
                    compact(field);
                }
            }
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(schemas)) => {
                for schema in schemas {
                    compact(schema);
                }
            }
            ("items" | "additionalProperties", schema) => compact(schema),
            _ => {}
        }
    }
}

/// Undoes each of the ways in which schemars allows null for an `Option`.
fn remove_null(keywords: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = keywords.get("anyOf")
        && let [Value::Object(inner), null] = choices.as_slice()
        && null["type"] == "null"
    {
        for (keyword, value) in inner.clone() {
            keywords.entry(keyword).or_insert(value);
        }
        keywords.retain(|keyword, _| keyword != "anyOf");
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            let only = only.clone();
            keywords.insert("type".into(), only);
        }
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "only the types' schemas are used")]
mod tests {
    use super::*;

    /// Not sent.
    #[derive(JsonSchema)]
    #[schemars(deny_unknown_fields)]
    struct Args {
        /// Sent.
        format: Option<Format>,
        title: Vec<u8>,
        order: Option<Order>,
    }

    #[derive(JsonSchema)]
    enum Format {
        Text,
        Json,
    }

    #[derive(JsonSchema)]
    enum Order {
        /// Oldest first.
        Time,
    }

    #[test]
    fn keywords_and_nulls_go_but_fields_with_the_same_names_stay() {
        let time = json!({ "description": "Oldest first.", "type": "string", "const": "Time" });
        let properties = json!({
            "format": { "description": "Sent.", "type": "string", "enum": ["Text", "Json"] },
            "title": { "type": "array", "items": { "type": "integer" } },
            "order": { "oneOf": [time] },
        });
        let expected = json!({ "type": "object", "properties": properties, "required": ["title"] });
        assert_eq!(schema_of::<Args>(), expected);
    }
}
