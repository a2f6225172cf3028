//! Calls that a model writes as text. Only a reply that is nothing else counts, so an example never
//! runs.

use serde_json::{Deserializer, Value, json};
use tollgate_kernel::{Call, Spec};
use tollgate_text::json::{self, Budget};

use crate::parse::{self, MAX_PARTS};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
pub(crate) const FORM: &str = r#"<tool_call>{"name":"TOOL","arguments":{...}}</tool_call>"#;
const ARGUMENTS: [&str; 2] = ["arguments", "parameters"];

/// What to add to the system prompt when the server takes no tools.
pub(crate) fn instructions(tools: &[Spec]) -> String {
    let mut list = String::new();
    for tool in tools {
        let entry = json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
        });
        list += &format!("{entry}\n");
    }
    format!("\n\nYour tools:\n{list}To call one, reply with only:\n{FORM}")
}

/// Whether a reply that starts like this may turn out to be a call.
pub(crate) fn may_start(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with('{') || text.starts_with(OPEN) || OPEN.starts_with(text)
}

/// The calls that `text` consists of, none if it is ordinary text, or else what is wrong with them.
pub(crate) fn parse(text: &str, tools: &[Spec]) -> Result<Vec<Call>, String> {
    let text = text.trim();
    if let Err(limit) = json::check(text) {
        // An answer may be JSON of any size, since it stays text.
        return if text.starts_with(OPEN) || looks_like_call(text) {
            Err(limit.to_string())
        } else {
            Ok(Vec::new())
        };
    }
    let values = if text.starts_with(OPEN) {
        tagged(text)?
    } else {
        bare(text)?
    };
    if values.len() > MAX_PARTS {
        return Err(format!("there are over {MAX_PARTS} calls in one reply"));
    }
    // Arguments that are written as a string are parsed again.
    let mut budget = Budget::default();
    values
        .iter()
        .map(|value| call(value, tools, &mut budget))
        .collect()
}

fn looks_like_call(text: &str) -> bool {
    let names_arguments = ARGUMENTS
        .iter()
        .any(|key| text.contains(&format!("\"{key}\"")));
    text.starts_with('{') && text.contains("\"name\"") && names_arguments
}

fn tagged(mut text: &str) -> Result<Vec<Value>, String> {
    let mut values = Vec::new();
    while !text.is_empty() {
        let inside = text
            .strip_prefix(OPEN)
            .ok_or("there is other text after it")?;
        // The JSON says where it ends, since an argument may hold the closing tag.
        let mut stream = Deserializer::from_str(inside).into_iter();
        values.push(
            stream
                .next()
                .and_then(Result::ok)
                .ok_or("it is not valid JSON")?,
        );
        let rest = inside
            .get(stream.byte_offset()..)
            .unwrap_or_default()
            .trim_start();
        text = rest
            .strip_prefix(CLOSE)
            .ok_or("its tag is not closed")?
            .trim_start();
    }
    Ok(values)
}

/// An answer may well be JSON, so this must have the fields of a call and no others.
fn bare(text: &str) -> Result<Vec<Value>, String> {
    let known = |key: &String| {
        ["name", "id", "type"]
            .iter()
            .chain(&ARGUMENTS)
            .any(|known| known == key)
    };
    let is_call = |value: &Value| {
        let only_known = value
            .as_object()
            .is_some_and(|fields| fields.keys().all(known));
        only_known && value["name"].is_string() && arguments(value).is_some()
    };
    let values: Vec<_> = Deserializer::from_str(text).into_iter::<Value>().collect();
    if matches!(values.first(), Some(Err(_))) && looks_like_call(text) {
        return Err("it is not valid JSON".into());
    }
    Ok(values
        .into_iter()
        .map(|value| value.ok().filter(is_call))
        .collect::<Option<_>>()
        .unwrap_or_default())
}

fn arguments(value: &Value) -> Option<&Value> {
    ARGUMENTS.iter().find_map(|key| value.get(key))
}

fn call(value: &Value, tools: &[Spec], budget: &mut Budget) -> Result<Call, String> {
    let name = value["name"].as_str().ok_or("it names no tool")?;
    if !tools.iter().any(|tool| tool.name == name) {
        return Err(format!("there is no tool named {name}"));
    }
    let written =
        arguments(value).map(|args| args.as_str().map_or_else(|| args.to_string(), String::from));
    let call = parse::call("", name, &written.unwrap_or_default(), false, budget)
        .map_err(|limit| limit.to_string())?;
    if call.args.is_object() {
        Ok(call)
    } else {
        Err("its arguments are not a JSON object".into())
    }
}
