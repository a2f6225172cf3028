//! Reads a call's arguments as a model meant them.
//!
//! Small models often send `"2"` for `2`. Where a schema leaves one meaning, that one is taken.

use serde_json::{Value, json};
use tollgate_kernel::{Call, Cancel, Spec, Toolset};

/// Parsed JSON takes many times its size in memory, so longer text stays text.
const MAX_QUOTED_BYTES: usize = 16 << 10;

/// Lets a tool that changes something take `cites`, the receipts that its call relies on.
pub fn offer_cites(mut spec: Spec) -> Spec {
    if !spec.read_only
        && let Some(Value::Object(properties)) = spec.schema.get_mut("properties")
        // A harmless tool with no arguments has nothing to cite, and each request carries it.
        && (spec.destructive || !properties.is_empty())
    {
        let cites = json!({ "type": "array", "items": { "type": "string" } });
        properties.insert("cites".into(), cites);
    }
    spec
}

/// Moves the argument `cites` to its field, and gives the rest the types that the schema asks for.
pub fn read_arguments(call: &mut Call, toolset: Option<&dyn Toolset>, cancel: &Cancel) {
    let Value::Object(args) = &mut call.args else {
        return;
    };
    call.cites
        .extend(args.remove("cites").into_iter().flat_map(receipts));
    if has_quoted(&call.args)
        && let Some(schema) = toolset.and_then(|toolset| toolset.schema(&call.tool, cancel))
    {
        coerce(&mut call.args, &schema);
    }
}

/// A model may give one receipt without a list.
fn receipts(cites: Value) -> Vec<String> {
    let text = |receipt: Value| match receipt {
        Value::String(text) => text,
        other => other.to_string(),
    };
    match cites {
        Value::Null => Vec::new(),
        Value::Array(list) => list.into_iter().map(text).collect(),
        one => vec![text(one)],
    }
}

/// Whether some string in `value` could stand for something else. Most calls have none, and need no
/// schema.
fn has_quoted(value: &Value) -> bool {
    match value {
        Value::String(text) => unquote(text).is_some(),
        Value::Array(items) => items.iter().any(has_quoted),
        Value::Object(fields) => fields.values().any(has_quoted),
        _ => false,
    }
}

/// Replaces each string that `schema` does not allow by the value that it spells, if that is
/// allowed.
fn coerce(value: &mut Value, schema: &Value) {
    if !allows(schema, value)
        && let Some(meant) = value.as_str().and_then(unquote)
        && allows(schema, &meant)
    {
        *value = meant;
    }
    // What lies inside has one meaning only if one of the schema's forms fits.
    let mut fitting = forms(schema).into_iter().filter(|form| allows(form, value));
    let (Some(form), None) = (fitting.next(), fitting.next()) else {
        return;
    };
    if let (Value::Array(items), Some(schema)) = (&mut *value, form.get("items")) {
        for item in items.iter_mut() {
            coerce(item, schema);
        }
    }
    for (name, field) in value.as_object_mut().into_iter().flatten() {
        if let Some(schema) = form
            .get("properties")
            .and_then(|properties| properties.get(name))
        {
            coerce(field, schema);
        }
    }
}

fn unquote(text: &str) -> Option<Value> {
    match text.trim() {
        "True" | "TRUE" => Some(true.into()),
        "False" | "FALSE" => Some(false.into()),
        json if json.len() <= MAX_QUOTED_BYTES => serde_json::from_str(json).ok(),
        _ => None,
    }
}

fn forms(schema: &Value) -> Vec<&Value> {
    let choices = schema
        .get("anyOf")
        .or(schema.get("oneOf"))
        .and_then(Value::as_array);
    match choices {
        Some(choices) if schema.get("type").is_none() => choices.iter().collect(),
        _ => vec![schema],
    }
}

fn allows(schema: &Value, value: &Value) -> bool {
    let is_type = |name: &Value| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && !number.is_f64(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    forms(schema)
        .into_iter()
        .any(|form| match form.get("type") {
            Some(Value::Array(names)) => names.iter().any(is_type),
            Some(name) => is_type(name),
            None => form
                .get("enum")
                .and_then(Value::as_array)
                .is_none_or(|values| values.contains(value)),
        })
}
