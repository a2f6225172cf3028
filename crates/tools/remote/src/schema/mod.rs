//! Makes a node's schema one that the model APIs take, since one that they refuse fails the whole
//! request.

mod flatten;
mod keywords;
mod names;
mod size;

pub(crate) use names::Names;
use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

/// The keywords that hold a schema, or a list of them.
const SUBSCHEMAS: [&str; 15] = [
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
const NAMED_SUBSCHEMAS: [&str; 5] = [
    "$defs",
    "definitions",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

/// The schema to offer, and the way back from its names to the node's.
pub(crate) fn mend(declared: Schema) -> (Value, Names) {
    let mut schema = flatten::to_object(declared);
    let mut names = Names::default();
    visit(&mut schema, &mut |part| {
        keywords::mend(part);
        names.mend(part);
    });
    let mut schema = size::fit(schema);
    drop_broken_references(&mut schema);
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert_with(|| json!({}));
    (schema.into(), names)
}

/// Does `work` on a schema, then on each schema inside it. The parser has bounded the depth.
fn visit(schema: &mut Schema, work: &mut impl FnMut(&mut Schema)) {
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
        parts
            .into_iter()
            .filter_map(Value::as_object_mut)
            .for_each(|part| visit(part, work));
    }
}

/// The part of `root` that a schema's `$ref` names.
fn referent<'a>(schema: &Schema, root: &'a Value) -> Option<&'a Schema> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)?
        .as_object()
}

fn drop_broken_references(schema: &mut Schema) {
    let root = Value::from(schema.clone());
    visit(schema, &mut |part| {
        if referent(part, &root).is_none() {
            part.remove("$ref");
        }
    });
}
