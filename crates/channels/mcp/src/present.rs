//! Tools and results, in MCP's shapes.

use rmcp::model::{CallToolResult, ContentBlock, MetaObject, Tool, ToolAnnotations};
use serde_json::json;
use tollgate_kernel::{Record, Spec};

pub(crate) const VERIFY_CLAIM: &str = "verify_claim";

pub(crate) fn verify_claim() -> Spec {
    let schema = json!({
        "type": "object",
        "properties": {
            "tool": { "type": "string" },
            "args": { "type": "object" },
            "value": { "type": "string" },
        },
        "required": ["tool", "args", "value"],
    });
    let description = "Check that a call of `tool` with `args` succeeded in this session and gave \
        exactly `value`, the first text block of its result.";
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

pub(crate) fn result(record: &Record, note: Option<String>) -> CallToolResult {
    let texts = texts(record, note);
    let images = record
        .images
        .iter()
        .map(|image| ContentBlock::image(&image.data, &image.media_type));
    let content = texts
        .into_iter()
        .map(ContentBlock::text)
        .chain(images)
        .collect();
    let result = if record.ok() {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    };
    result.with_meta(Some(meta(record)))
}

pub(crate) fn failure(error: impl ToString) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}

/// On success the first block is the value and nothing else, so that it can be checked as it
/// stands.
fn texts(record: &Record, note: Option<String>) -> Vec<String> {
    let mut texts = Vec::new();
    if record.ok() {
        texts.push(record.value.clone());
    }
    texts.extend(record.error());
    if !record.ok() && !record.value.is_empty() {
        texts.push(record.value.clone());
    }
    if let Some(exit) = &record.exit
        && !exit.stderr.is_empty()
    {
        texts.push(format!("[stderr]\n{}", exit.stderr));
    }
    texts.extend(note);
    if let Some(receipt) = &record.receipt {
        texts.push(format!("[receipt: {receipt}]"));
    }
    texts
}

fn meta(record: &Record) -> MetaObject {
    let reply = record.reply();
    let mut meta = MetaObject::new();
    for name in ["receipt", "layer", "exit_code", "changed", "job", "running"] {
        if let Some(value) = reply.get(name) {
            meta.0.insert(format!("tollgate/{name}"), value.clone());
        }
    }
    meta
}
