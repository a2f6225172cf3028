//! A call's result as text. Each part is read by itself, so that an odd one does not cost the
//! others.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tollgate_text::json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parts<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    structured_content: Option<&'a RawValue>,
    is_error: Option<&'a RawValue>,
    result_type: Option<String>,
    #[serde(rename = "_meta")]
    meta: Option<&'a RawValue>,
}

/// The same result with one block of text, or `None` if it is not the result of a call.
pub(crate) fn plain(result: &RawValue) -> Option<Value> {
    let parts: Parts<'_> = serde_json::from_str(result.get()).ok()?;
    let is_complete = parts
        .result_type
        .as_ref()
        .is_none_or(|kind| kind == "complete");
    if !is_complete || parts.content.or(parts.structured_content).is_none() {
        return None;
    }
    let failed = parts
        .is_error
        .is_some_and(|flag| !matches!(flag.get(), "false" | "\"false\"" | "0"));
    Some(json!({ "content": [{ "type": "text", "text": parts.text() }], "isError": failed }))
}

impl Parts<'_> {
    fn text(&self) -> String {
        let mut texts = self.content.map(blocks).unwrap_or_default();
        // A Tollgate node's receipt counts only on that node. Shown here, it would be taken for one
        // of ours.
        if let Some(receipt) = self
            .meta
            .and_then(tree)
            .as_ref()
            .and_then(|meta| meta["tollgate/receipt"].as_str())
        {
            texts.retain(|text| *text != format!("[receipt: {receipt}]"));
        }
        if let Some(structured) = self.structured_content {
            match tree(structured) {
                Some(value) if is_repeated(&value, &texts) => {}
                Some(value) => texts.push(value.to_string()),
                None => texts.push(structured.get().into()),
            }
        }
        texts.join("\n")
    }
}

/// `None` if the part is over the limits on JSON. It is then shown as it was written.
fn tree(part: &RawValue) -> Option<Value> {
    json::parse(part.get()).ok()
}

fn blocks(content: &RawValue) -> Vec<String> {
    let text =
        |part: &RawValue| tree(part).map_or_else(|| part.get().into(), |value| block(&value));
    let is_countable = json::check(content.get()) != Err(json::OverLimit::Values);
    let list = is_countable
        .then(|| serde_json::from_str::<Vec<&RawValue>>(content.get()).ok())
        .flatten();
    list.unwrap_or_else(|| vec![content])
        .into_iter()
        .map(text)
        .collect()
}

fn block(block: &Value) -> String {
    if let Some(text) = block.as_str().or(block["text"].as_str()) {
        return text.into();
    }
    match block["type"].as_str().unwrap_or_default() {
        "image" => "[an image was left out]".into(),
        "audio" => "[audio was left out]".into(),
        "resource_link" => format!("[link: {}]", facts(block)),
        "resource" => resource(&block["resource"]).unwrap_or_else(|| block.to_string()),
        _ => block.to_string(),
    }
}

fn resource(resource: &Value) -> Option<String> {
    let text = match resource["text"].as_str() {
        Some(text) => text.into(),
        None => decode_text(resource["blob"].as_str()?)
            .unwrap_or_else(|| "[its binary content was left out]".into()),
    };
    Some(format!("[resource: {}]\n{text}", facts(resource)))
}

fn decode_text(blob: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(blob).ok()?)
        .ok()
        .filter(|text| !text.contains('\0'))
}

fn facts(resource: &Value) -> String {
    let facts = ["uri", "name", "title", "description", "mimeType"]
        .iter()
        .filter_map(|name| resource[name].as_str());
    facts.collect::<Vec<_>>().join(", ")
}

/// Servers are told to repeat structured content as text, and many wrap a plain result as
/// `{"result":…}`.
fn is_repeated(structured: &Value, texts: &[String]) -> bool {
    let is_said = |value: &Value| {
        texts.iter().any(|text| {
            value == text || json::parse::<Value>(text).is_ok_and(|said| said == *value)
        })
    };
    let wrapped = structured.as_object().filter(|fields| fields.len() == 1);
    let wrapped = wrapped.and_then(|fields| fields.get("result").or(fields.get("content")));
    is_said(structured) || wrapped.is_some_and(is_said)
}
