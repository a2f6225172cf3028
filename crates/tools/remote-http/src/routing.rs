//! The headers by which, from protocol 2026-07-28 on, a proxy can route a request unread.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tollgate_text::json;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use crate::message::Sending;

/// In a parameter's schema: the name of a header that is to repeat its value.
const ANNOTATION: &str = "x-mcp-header";
/// The most text of definitions to keep.
const MAX_BYTES: usize = 1 << 20;

/// The definitions of the tools that have annotated parameters, by name.
#[derive(Default)]
pub(crate) struct Routing(BTreeMap<String, String>);

impl Routing {
    /// Takes in a page of the tool list.
    pub(crate) fn learn(&mut self, page: &str) {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            tools: Vec<&'a RawValue>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let tools = serde_json::from_str::<Page<'_>>(page).map(|page| page.tools);
        let mut bytes: usize = self.0.values().map(String::len).sum();
        for tool in tools.unwrap_or_default().into_iter().map(RawValue::get) {
            let Ok(Named { name }) = serde_json::from_str(tool) else {
                continue;
            };
            bytes -= self.0.remove(&name).map_or(0, |old| old.len());
            if tool.contains(ANNOTATION) && bytes + tool.len() <= MAX_BYTES {
                bytes += tool.len();
                self.0.insert(name, tool.into());
            }
        }
    }

    pub(crate) fn add_headers(&self, request: &Sending, headers: &mut HeaderMap) {
        set(headers, "mcp-method", request.method().unwrap_or_default());
        let Some(name) = request.param("name").and_then(Value::as_str) else {
            return;
        };
        set(headers, "mcp-name", name);
        let tool: Option<Value> = self.0.get(name).and_then(|tool| json::parse(tool).ok());
        let schema = tool.as_ref().and_then(|tool| tool.get("inputSchema"));
        if let Some((schema, arguments)) = schema.zip(request.param("arguments")) {
            repeat(schema, arguments, headers);
        }
    }
}

fn repeat(schema: &Value, value: &Value, headers: &mut HeaderMap) {
    let text = match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    };
    if let Some((name, text)) = schema[ANNOTATION].as_str().zip(text) {
        set(headers, &format!("mcp-param-{name}"), &text);
    }
    for (name, inner) in value.as_object().into_iter().flatten() {
        if let Some(schema) = schema["properties"].get(name) {
            repeat(schema, inner, headers);
        }
    }
}

/// Sets a header. Text that a header cannot carry as it is goes in base64.
fn set(headers: &mut HeaderMap, name: &str, text: &str) {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value = match is_plain {
        true => HeaderValue::from_str(text),
        false => HeaderValue::from_str(&format!("=?base64?{}?=", STANDARD.encode(text))),
    };
    if let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name.as_bytes()), value) {
        headers.insert(name, value);
    }
}
