//! Tools and results, in MCP's shapes.

use rmcp::model::{CallToolResult, ContentBlock, MetaObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use tollgate_kernel::{Record, Spec};

pub(crate) const VERIFY_CLAIM: &str = "verify_claim";

pub(crate) fn verify_claim() -> Spec {
    let properties = json!({ "tool": { "type": "string" }, "args": { "type": "object" }, "value": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["tool", "args", "value"] });
    let description = "Check that a call of `tool` with `args` succeeded in this session and gave exactly `value`, \
        the first text block of its result.";
    Spec::new(VERIFY_CLAIM, description, schema).read_only()
}

pub(crate) fn tool(spec: Spec) -> Tool {
    let hints = ToolAnnotations::new()
        .read_only(spec.read_only)
        .destructive(spec.destructive);
    Tool::new(
        spec.name,
        spec.description,
        spec.schema.as_object().cloned().unwrap_or_default(),
    )
    .annotate(hints)
}

/// On success the first block is the value and nothing else, so that it can be checked as it
/// stands.
pub(crate) fn result(record: &Record, note: Option<String>) -> CallToolResult {
    let stderr = record.exit.as_ref().filter(|exit| !exit.stderr.is_empty());
    let (value, error) = (Some(record.value.clone()), record.error.clone());
    let (first, second) = if record.ok() {
        (value, error)
    } else {
        (error, value.filter(|value| !value.is_empty()))
    };
    let stderr = stderr.map(|exit| format!("[stderr]\n{}", exit.stderr));
    let receipt = record
        .receipt
        .as_ref()
        .map(|receipt| format!("[receipt: {receipt}]"));
    let content = [first, second, stderr, note, receipt]
        .into_iter()
        .flatten()
        .map(ContentBlock::text)
        .collect();
    let result = if record.ok() {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    };

    let (reply, mut meta) = (record.reply(), MetaObject::new());
    for name in ["receipt", "layer", "exit_code"] {
        meta.0.extend(
            reply
                .get(name)
                .map(|value: &Value| (format!("tollgate/{name}"), value.clone())),
        );
    }
    result.with_meta(Some(meta))
}

pub(crate) fn failure(error: impl ToString) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}
