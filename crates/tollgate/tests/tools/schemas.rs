//! The derived schemas. Every request carries them, so they must stay this small.

use serde_json::{Value, json};
use tollgate::Config;
use tollgate::kernel::Cancel;

use crate::common::World;

/// Each tool, with its required and its optional arguments.
const TOOLS: [(&str, &[&str], &[&str]); 11] = [
    ("file_read", &["path"], &["offset", "limit"]),
    ("file_list", &[], &["path"]),
    ("file_search", &["pattern"], &["path"]),
    ("file_write", &["path", "content"], &[]),
    ("file_edit", &["path", "old", "new"], &[]),
    ("file_delete", &["path"], &[]),
    ("shell_exec", &["command"], &[]),
    ("memory_store", &["key", "value"], &[]),
    ("memory_recall", &["query"], &[]),
    ("memory_forget", &["key"], &[]),
    ("http_get", &["url"], &["offset"]),
];

#[test]
fn a_schema_holds_only_names_types_and_what_is_required() {
    let world = World::new("");
    let config = Config::parse("").unwrap().in_workspace(world.path("ws"));
    let engine = config.engine().unwrap();
    for (tool, required, optional) in TOOLS {
        let mut properties = json!({});
        for &name in required.iter().chain(optional) {
            let kind = match name {
                "offset" | "limit" => "integer",
                _ => "string",
            };
            properties[name] = json!({ "type": kind });
        }
        let expected = json!({ "type": "object", "properties": properties, "required": required });
        let owner = engine.toolsets.iter().find(|toolset| toolset.owns(tool));
        let schema: Value = owner.unwrap().schema(tool, &Cancel::default()).unwrap();
        // As text, since another order of keys would empty a provider's prompt cache.
        assert_eq!(schema.to_string(), expected.to_string());
    }
}
