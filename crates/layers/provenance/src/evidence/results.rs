//! Reads a tool's result as fields, whether it is JSON, a Python literal, YAML or plain lines.

use serde_json::Value;
use tollgate_text::json;

use crate::text::{Leaf, number};

/// One value of a result.
pub(super) struct Field {
    /// The nearest key above it, if there is one.
    pub(super) name: String,
    pub(super) text: String,
    /// Whether it is written as a number, and not as a string of digits.
    pub(super) is_number: bool,
}

pub(super) fn fields(result: &str) -> Vec<Field> {
    let result = result.trim();
    if !result.starts_with(['{', '[', '"']) {
        return lines(result);
    }
    if json::check(result).is_err() {
        return Vec::new();
    }
    let parse = |text: &str| -> Result<Vec<Value>, _> {
        serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect()
    };
    // What starts as JSON and is cut off gives nothing: its strings could pass for lines.
    let values = parse(result).or_else(|_| parse(&python_as_json(result)));
    let values = values.unwrap_or_default();
    if let [Value::String(text)] = values.as_slice() {
        return lines(text);
    }
    let leaves = values.iter().flat_map(|it| Leaf::all("", it)).flatten();
    leaves
        .map(|leaf| Field {
            name: leaf.name.into(),
            text: leaf.text,
            is_number: leaf.is_number,
        })
        .collect()
}

/// The values that take one line each. YAML indents the further lines of a value, so what a stranger
/// wrote into one cannot pass for a field.
fn lines(text: &str) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    // The keys whose values are lists or maps, each with its column.
    let mut parents: Vec<(usize, &str)> = Vec::new();
    // Where the last value's key or dash stood, and whether that value is the last of `fields`.
    let mut open: Option<(usize, bool)> = None;
    for line in text.split('\n').filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start_matches(' ').len();
        if let Some((_, is_kept)) = open.as_mut().filter(|(column, _)| indent > *column) {
            if std::mem::take(is_kept) {
                fields.pop();
            }
            continue;
        }
        let item = line.trim_start_matches(' ').trim_start_matches("- ");
        let column = line.len() - item.len();
        let item = item.trim_end();
        parents.retain(|(parent, _)| *parent < column);
        let pair = item
            .split_once(": ")
            .filter(|_| !item.starts_with(['"', '\'']));
        let (name, value, column) = match (pair, item.strip_suffix(':')) {
            (Some((key, value)), _) => (key, value, column),
            (None, Some(key)) if !key.starts_with(['"', '\'']) => {
                parents.push((column, key));
                open = None;
                continue;
            }
            (None, _) => (parents.last().map_or("", |(_, key)| key), item, indent),
        };
        fields.push(Field {
            name: name.into(),
            text: unquoted(value),
            is_number: number(value).is_some(),
        });
        open = Some((column, true));
    }
    fields
}

fn unquoted(value: &str) -> String {
    let single = value
        .strip_prefix('\'')
        .and_then(|it| it.strip_suffix('\''));
    match single {
        Some(text) => text.replace("''", "'"),
        None => serde_json::from_str(value).unwrap_or_else(|_| value.into()),
    }
}

/// Rewrites the quotes and constants of what Python prints for a list or a dict.
fn python_as_json(text: &str) -> String {
    let mut json = String::new();
    let mut letters = text.chars();
    let mut quote = None;
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None, '\'' | '"') => {
                quote = Some(letter);
                json.push('"');
            }
            (None, 'N') if letters.as_str().starts_with("one") => {
                letters.nth(2);
                json.push_str("null");
            }
            (None, _) => json.push(letter.to_ascii_lowercase()),
            (Some(_), '\\') => match letters.next() {
                Some('\'') => json.push('\''),
                escaped => json.extend(['\\'].into_iter().chain(escaped)),
            },
            (Some(open), _) if letter == open => {
                quote = None;
                json.push('"');
            }
            (Some(_), '"') => json.push_str("\\\""),
            (Some(_), _) => json.push(letter),
        }
    }
    json
}
