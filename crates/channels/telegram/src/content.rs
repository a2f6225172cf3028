//! A message's words as plain text, with the address behind each link written out.

use serde::Deserialize;
use serde_json::{Map, Value};

/// The fields of a rich message's nodes that hold words, in reading order.
const WORDS: [&str; 7] = [
    "summary",
    "text",
    "expression",
    "alternative_text",
    "blocks",
    "caption",
    "credit",
];

/// The formatting of a stretch of text, which is counted in UTF-16 units.
#[derive(Deserialize)]
pub(crate) struct Entity {
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    length: usize,
    /// Only a link behind other words has one.
    url: Option<String>,
}

/// `text`, with each link's address after its words.
pub(crate) fn with_links(text: &str, entities: &[Entity]) -> String {
    let link = |entity: &'_ Entity| {
        Some((
            entity.offset.saturating_add(entity.length),
            address(entity.url.as_ref()?),
        ))
    };
    let mut links = Vec::from_iter(entities.iter().filter_map(link));
    links.sort_by_key(|(end, _)| *end);
    let mut links = links.into_iter().peekable();

    let mut written = String::new();
    let mut position = 0;
    for character in text.chars() {
        written.push(character);
        position += character.len_utf16();
        while let Some((_, address)) = links.next_if(|(end, _)| *end <= position) {
            written += &address;
        }
    }
    written.extend(links.map(|(_, address)| address));
    written
}

/// The text of a `rich_message`. It goes by the names of fields, so a new type of block still gives
/// its words.
pub(crate) fn rich_text(node: &Value) -> String {
    match node {
        Value::String(text) => text.clone(),
        Value::Array(spans) => spans.iter().map(rich_text).collect(),
        Value::Object(fields) => rich_node(fields),
        _ => String::new(),
    }
}

fn rich_node(fields: &Map<String, Value>) -> String {
    let mut lines = Vec::new();
    lines.extend(elements(fields.get("items")).iter().map(list_item));
    lines.extend(elements(fields.get("cells")).iter().map(table_row));
    for name in WORDS {
        match fields.get(name) {
            Some(Value::Array(blocks)) if name == "blocks" => {
                lines.extend(blocks.iter().map(rich_text))
            }
            Some(words) => lines.push(rich_text(words)),
            None => {}
        }
    }
    lines.retain(|line| !line.is_empty());
    let text = lines.join("\n");

    let field = |name| fields.get(name).and_then(Value::as_str);
    let target = field("url")
        .or(field("email_address"))
        .or(field("phone_number"));
    match (field("type"), target) {
        (Some("pre"), _) => format!("```{}\n{text}\n```", field("language").unwrap_or_default()),
        (Some("blockquote" | "pullquote"), _) => format!("> {}", text.replace('\n', "\n> ")),
        (_, Some(target)) if target != text => text + &address(target),
        _ => text,
    }
}

fn list_item(item: &Value) -> String {
    let is_set = |name| item.get(name).and_then(Value::as_bool) == Some(true);
    let label = item.get("label").and_then(Value::as_str).unwrap_or("-");
    let checkbox = match (is_set("has_checkbox"), is_set("is_checked")) {
        (_, true) => " [x]",
        (true, false) => " [ ]",
        (false, false) => "",
    };
    format!(
        "{label}{checkbox} {}",
        rich_text(item).replace('\n', "\n  ")
    )
}

fn table_row(row: &Value) -> String {
    Vec::from_iter(elements(Some(row)).iter().map(rich_text)).join(" | ")
}

fn elements(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array)
        .map(Vec::as_slice)
        .unwrap_or_default()
}

fn address(url: &str) -> String {
    format!(" ({url})")
}
