//! The derived schemas. Every request carries them, so they must stay this small.

use serde_json::{Value, json};
use tollgate::Config;
use tollgate::kernel::Cancel;

use crate::common::World;

/// Each tool, with its required and its optional arguments.
const TOOLS: [(&str, &[&str], &[&str]); 13] = [
    ("file_read", &["path"], &["offset", "limit", "line_numbers"]),
    ("file_list", &[], &["path", "glob"]),
    ("file_search", &["pattern"], &["path", "glob", "context"]),
    ("file_write", &["path", "content"], &[]),
    (
        "file_edit",
        &["path"],
        &["old", "new", "replace_all", "edits"],
    ),
    ("file_delete", &["path"], &[]),
    (
        "shell_exec",
        &["command"],
        &["cwd", "timeout_secs", "background"],
    ),
    ("job_read", &["job"], &["wait_secs"]),
    ("job_stop", &["job"], &[]),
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
                "offset" | "limit" | "context" | "timeout_secs" | "job" | "wait_secs" => "integer",
                "line_numbers" | "replace_all" | "background" => "boolean",
                "edits" => "array",
                _ => "string",
            };
            properties[name] = json!({ "type": kind });
        }
        if let Some(edits) = properties.get_mut("edits") {
            let text = json!({ "type": "string" });
            let fields = json!({ "old": text, "new": text, "replace_all": { "type": "boolean" } });
            edits["items"] =
                json!({ "type": "object", "properties": fields, "required": ["old", "new"] });
        }
        let expected = json!({ "type": "object", "properties": properties, "required": required });
        let owner = engine.toolsets.iter().find(|toolset| toolset.owns(tool));
        let schema: Value = owner.unwrap().schema(tool, &Cancel::default()).unwrap();
        // As text, since another order of keys would empty a provider's prompt cache.
        assert_eq!(schema.to_string(), expected.to_string());
    }
}
