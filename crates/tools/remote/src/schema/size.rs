//! Bounds what a schema adds to every request, and makes its hidden characters visible.

use serde_json::{Value, json};
use tollgate_text::visible;

use super::keywords;
use super::tree::{Schema, visit};

const MAX_BYTES: usize = 16 << 10;

/// Leaves out descriptions, then all but each parameter's name and type, then everything, until the
/// schema fits.
pub(super) fn fit(schema: Schema) -> Schema {
    let mut schema = spell_out_fields(schema);
    if !fits(&schema) {
        visit(&mut schema, &mut |part| _ = part.remove("description"));
    }
    if !fits(&schema) {
        keep_names_and_types(&mut schema);
    }
    if fits(&schema) { schema } else { Schema::new() }
}

fn fits(schema: &Schema) -> bool {
    json!(schema).to_string().len() <= MAX_BYTES
}

fn keep_names_and_types(schema: &mut Schema) {
    schema.retain(|keyword, _| matches!(keyword.as_str(), "properties" | "required"));
    let parameters = schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten();
    for parameter in parameters.filter_map(|(_, parameter)| parameter.as_object_mut()) {
        parameter.retain(|keyword, _| keyword == "type");
        keywords::mend(parameter);
    }
}

fn spell_out_fields(fields: Schema) -> Schema {
    fields
        .into_iter()
        .map(|(key, value)| (visible(&key), spell_out(value)))
        .collect()
}

fn spell_out(value: Value) -> Value {
    match value {
        Value::String(text) => visible(&text).into(),
        Value::Array(items) => items.into_iter().map(spell_out).collect(),
        Value::Object(fields) => spell_out_fields(fields).into(),
        other => other,
    }
}
