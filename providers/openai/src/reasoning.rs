//! Gathers the reasoning and the signatures that a server wants back.

use serde_json::{Map, Value};
use tollgate_wire::{Budget, OverLimit};

/// The fields that arrive in pieces. Any other arrives whole.
const STREAMED: [&str; 6] = [
    "reasoning_content",
    "reasoning",
    "reasoning_text",
    "text",
    "summary",
    "thinking",
];
/// The kinds of `reasoning_details` entry that arrive in pieces.
const STREAMED_DETAILS: [&str; 2] = ["reasoning.text", "reasoning.summary"];

/// Adds the fields of `delta` that hold reasoning or a signature to `kept`.
pub(crate) fn keep(
    kept: &mut Map<String, Value>,
    delta: &Value,
    budget: &mut Budget,
) -> Result<(), OverLimit> {
    let wanted = |name: &str| {
        name.starts_with("reasoning") || name.ends_with("signature") || name == "extra_content"
    };
    for (name, piece) in delta.as_object().into_iter().flatten() {
        if wanted(name) {
            merge(kept, name, piece, budget)?;
        }
    }
    Ok(())
}

fn merge(
    fields: &mut Map<String, Value>,
    name: &str,
    piece: &Value,
    budget: &mut Budget,
) -> Result<(), OverLimit> {
    match (fields.get_mut(name), piece) {
        (_, Value::Null) => {}
        (Some(Value::String(text)), Value::String(more))
            if STREAMED.contains(&name) || more.is_empty() =>
        {
            text.push_str(more);
        }
        (Some(Value::Array(details)), Value::Array(more)) => {
            for detail in more {
                add_detail(details, detail, budget)?;
            }
        }
        (None, Value::Array(_)) => {
            fields.insert(name.into(), copy(&Value::Array(Vec::new()), budget)?);
            merge(fields, name, piece, budget)?;
        }
        (Some(kept), _) if kept == piece => {}
        _ => {
            fields.insert(name.into(), copy(piece, budget)?);
        }
    }
    Ok(())
}

/// A signature covers the whole text of its entry, so the pieces must go back as one.
fn add_detail(
    details: &mut Vec<Value>,
    piece: &Value,
    budget: &mut Budget,
) -> Result<(), OverLimit> {
    let streamed = STREAMED_DETAILS.iter().any(|kind| piece["type"] == *kind);
    let continues =
        |last: &&mut Value| streamed && ["type", "index"].iter().all(|key| last[key] == piece[key]);
    let Some(last) = details
        .last_mut()
        .filter(continues)
        .and_then(Value::as_object_mut)
    else {
        details.push(copy(piece, budget)?);
        return Ok(());
    };
    for (name, value) in piece.as_object().into_iter().flatten() {
        merge(last, name, value, budget)?;
    }
    Ok(())
}

fn copy(piece: &Value, budget: &mut Budget) -> Result<Value, OverLimit> {
    budget.spend(piece.to_string())?;
    Ok(piece.clone())
}
