//! The APIs want a plain object at the top of a schema. This one offers the parameters of every
//! alternative.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::tree::{Schema, referent};

const NOT_AT_THE_TOP: [&str; 10] = [
    "$ref", "allOf", "anyOf", "const", "else", "enum", "if", "not", "oneOf", "then",
];
/// References can form a loop, so only this many schemas are looked at.
const MAX_VISITS: usize = 256;

pub(super) fn to_object(mut schema: Schema) -> Schema {
    let root = Value::from(schema.clone());
    let mut search = Search {
        root: &root,
        forms: BTreeMap::new(),
        visits: 0,
    };
    let required = root
        .as_object()
        .map(|top| search.gather(top))
        .unwrap_or_default();
    let properties: Value = search
        .forms
        .into_iter()
        .map(|(name, forms)| (name, any_of(&forms)))
        .collect();

    schema.retain(|keyword, _| !NOT_AT_THE_TOP.contains(&keyword.as_str()));
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties);
    schema.remove("required");
    if !required.is_empty() {
        schema.insert("required".into(), required.into_iter().collect());
    }
    schema
}

struct Search<'a> {
    root: &'a Value,
    /// Each parameter's schemas, from all the alternatives that have it.
    forms: BTreeMap<&'a str, Vec<&'a Value>>,
    visits: usize,
}

impl<'a> Search<'a> {
    /// Notes the parameters of a schema, and gives those that it always requires.
    fn gather(&mut self, schema: &'a Schema) -> BTreeSet<&'a str> {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return BTreeSet::new();
        }
        for (name, form) in schema
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
        {
            let forms = self.forms.entry(name).or_default();
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
        let mut required: BTreeSet<&str> =
            list(schema, "required").filter_map(Value::as_str).collect();
        for part in list(schema, "allOf")
            .filter_map(Value::as_object)
            .chain(referent(schema, self.root))
        {
            required.extend(self.gather(part));
        }
        for keyword in ["anyOf", "oneOf"] {
            let alternatives = list(schema, keyword)
                .filter_map(Value::as_object)
                .map(|part| self.gather(part));
            required.extend(
                alternatives
                    .reduce(|common, next| &common & &next)
                    .unwrap_or_default(),
            );
        }
        for part in ["then", "else"]
            .into_iter()
            .filter_map(|keyword| schema.get(keyword)?.as_object())
        {
            self.gather(part);
        }
        required
    }
}

fn list<'a>(schema: &'a Schema, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
}

fn any_of(forms: &[&Value]) -> Value {
    match forms {
        [only] => (*only).clone(),
        several => json!({ "anyOf": several }),
    }
}
