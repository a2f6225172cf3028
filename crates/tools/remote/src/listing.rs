//! A node's tool list. Each schema stays text until its tool is offered, since most tools are not.

use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tollgate_text::json;

pub(crate) const MAX_TOOLS: usize = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    #[serde(borrow)]
    tools: Vec<&'a RawValue>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    name: String,
    #[serde(borrow)]
    description: Option<&'a RawValue>,
    input_schema: Option<&'a RawValue>,
    output_schema: Option<&'a RawValue>,
    title: Option<&'a RawValue>,
    annotations: Option<&'a RawValue>,
}

/// The same page with only what is used of each tool, or `None` if it is not a page of tools.
pub(crate) fn plain(result: &RawValue) -> Option<Value> {
    let page: Page<'_> = serde_json::from_str(result.get()).ok()?;
    // One over the limit is enough for the list to be refused.
    let tools: Vec<Value> = page
        .tools
        .into_iter()
        .filter_map(plain_tool)
        .take(MAX_TOOLS + 1)
        .collect();
    Some(Value::from_iter([
        ("tools", Value::from(tools)),
        ("nextCursor", page.next_cursor.into()),
    ]))
}

fn plain_tool(tool: &RawValue) -> Option<Value> {
    let entry: Entry<'_> = serde_json::from_str(tool.get()).ok()?;
    let description = entry
        .description
        .and_then(|text| serde_json::from_str::<String>(text.get()).ok());
    // The tool's `_meta` carries these through rmcp, as text.
    let parts = [
        ("title", entry.title),
        ("inputSchema", entry.input_schema),
        ("outputSchema", entry.output_schema),
        ("annotations", entry.annotations),
    ];
    let meta: Value = parts
        .into_iter()
        .filter_map(|(name, part)| Some((name, part?.get())))
        .collect();
    Some(
        json!({ "name": entry.name, "description": description, "inputSchema": {}, "_meta": meta }),
    )
}

/// All that a tool declared and that is pinned. A part over the limits on JSON stays text.
pub(crate) fn parts(tool: &Tool) -> Value {
    let mut parts = Map::from_iter([("name".into(), json!(tool.name))]);
    if let Some(description) = &tool.description {
        parts.insert("description".into(), json!(description));
    }
    for (name, text) in tool.meta.iter().flat_map(|meta| meta.iter()) {
        let parsed = text.as_str().and_then(|text| json::parse(text).ok());
        parts.insert(name.clone(), parsed.unwrap_or_else(|| text.clone()));
    }
    parts.into()
}

/// The tool whose [`parts`] these are.
pub(crate) fn tool(parts: &str) -> Option<Tool> {
    let plain = plain_tool(serde_json::from_str(parts).ok()?)?;
    serde_json::from_value(plain).ok()
}

/// The schema that a tool declared. It is empty if that is no object, or is over the limits on
/// JSON.
pub(crate) fn schema(tool: &Tool) -> Map<String, Value> {
    let text = tool
        .meta
        .as_ref()
        .and_then(|meta| meta.get("inputSchema")?.as_str());
    text.and_then(|text| json::parse(text).ok())
        .unwrap_or_default()
}
