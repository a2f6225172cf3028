//! Makes a node's schema one that the model APIs take, since one that they refuse fails the whole
//! request.

mod flatten;
mod keywords;
mod names;
mod size;
mod tree;

pub(crate) use names::Names;
use serde_json::{Value, json};

use self::tree::{Schema, referent, visit};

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

fn drop_broken_references(schema: &mut Schema) {
    let root = Value::from(schema.clone());
    visit(schema, &mut |part| {
        if referent(part, &root).is_none() {
            part.remove("$ref");
        }
    });
}
