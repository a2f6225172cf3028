//! A call's result as text and images. Each part is read by itself, so that an odd one does not
//! cost the others.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::CallToolResult;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tollgate_image::ImageFile;
use tollgate_kernel::Image;
use tollgate_text::json;

/// Each costs a model about as much as a page of text, and stays in the history.
const MAX_IMAGES: usize = 8;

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

/// The same result with one block of text and its images, or `None` if it is not the result of a call.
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
    let mut images = Images {
        kept: Vec::new(),
        failed,
    };
    let mut content = vec![json!({ "type": "text", "text": parts.text(&mut images) })];
    let block = |it: Image| json!({ "type": "image", "data": it.data, "mimeType": it.media_type });
    content.extend(images.kept.into_iter().map(block));
    Some(json!({ "content": content, "isError": failed }))
}

/// The images of a result that [`plain`] has made.
pub(crate) fn images(result: &CallToolResult) -> Vec<Image> {
    let blocks = result.content.iter().filter_map(|block| block.as_image());
    let images = blocks.map(|block| Image {
        media_type: block.mime_type.clone(),
        data: block.data.clone(),
    });
    images.collect()
}

struct Images {
    kept: Vec<Image>,
    /// Whether the call failed, in which case the model gets only text.
    failed: bool,
}

impl Images {
    /// Keeps an image that a model takes, and gives the line that stands for it. That has its
    /// digest, so the receipt covers the image too. The node's word for its type is not used.
    fn add(&mut self, bytes: &[u8]) -> String {
        let cause = match ImageFile::read(bytes) {
            Err(error) => error.to_string(),
            Ok(_) if self.failed => "the call failed".into(),
            Ok(_) if self.kept.len() >= MAX_IMAGES => format!("a result may have {MAX_IMAGES}"),
            Ok(image) => {
                self.kept.push(image.encode());
                return format!("[{}]", image.describe());
            }
        };
        format!("[an image was left out: {cause}]")
    }
}

impl Parts<'_> {
    fn text(&self, images: &mut Images) -> String {
        let texts = self.content.map(|content| blocks(content, images));
        let mut texts = texts.unwrap_or_default();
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

fn blocks(content: &RawValue, images: &mut Images) -> Vec<String> {
    let text = |part: &RawValue| {
        tree(part).map_or_else(|| part.get().into(), |value| block(&value, images))
    };
    let is_countable = json::check(content.get()) != Err(json::OverLimit::Values);
    let list = is_countable
        .then(|| serde_json::from_str::<Vec<&RawValue>>(content.get()).ok())
        .flatten();
    list.unwrap_or_else(|| vec![content])
        .into_iter()
        .map(text)
        .collect()
}

fn block(block: &Value, images: &mut Images) -> String {
    if let Some(text) = block.as_str().or(block["text"].as_str()) {
        return text.into();
    }
    match block["type"].as_str().unwrap_or_default() {
        "image" => images.add(&decode(&block["data"]).unwrap_or_default()),
        "audio" => "[audio was left out]".into(),
        "resource_link" => format!("[link: {}]", facts(block)),
        "resource" => resource(&block["resource"], images).unwrap_or_else(|| block.to_string()),
        _ => block.to_string(),
    }
}

fn resource(resource: &Value, images: &mut Images) -> Option<String> {
    let text = match (resource["text"].as_str(), decode(&resource["blob"])) {
        (Some(text), _) => text.into(),
        (None, Some(bytes)) if tollgate_image::is_image(&bytes) => images.add(&bytes),
        (None, bytes) => {
            resource["blob"].as_str()?;
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.filter(|text| !text.contains('\0'))
                .unwrap_or_else(|| "[its binary content was left out]".into())
        }
    };
    Some(format!("[resource: {}]\n{text}", facts(resource)))
}

/// Some servers break base64 into lines, or give a whole `data:` URL.
fn decode(base64: &Value) -> Option<Vec<u8>> {
    let data = base64.as_str()?.rsplit(',').next()?;
    STANDARD.decode(data.replace(['\r', '\n'], "")).ok()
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
