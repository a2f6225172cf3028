//! Reads the parts of a reply that are alike in every API.

use serde_json::{Value, json};
use tollgate_kernel::Call;
use tollgate_text::json::{Budget, OverLimit};

/// The most calls and other parts in one reply.
pub(crate) const MAX_PARTS: usize = 256;

/// A call from its arguments as text. What is not a whole JSON object stays text, which the engine
/// refuses.
pub fn call(
    id: &str,
    tool: &str,
    arguments: &str,
    cut_off: bool,
    budget: &mut Budget,
) -> Result<Call, OverLimit> {
    budget.spend(arguments)?;
    let args = match serde_json::from_str(arguments) {
        Ok(object @ Value::Object(_)) => object,
        _ if !cut_off && matches!(arguments.trim(), "" | "null") => json!({}),
        _ => arguments.into(),
    };
    let mut call = Call::new(tool, args);
    call.id = id.into();
    Ok(call)
}

/// Takes the first `length` bytes off `text`, or all of it if they no longer end at a character, as
/// can happen once the text has been redacted.
pub fn take_text<'a>(text: &mut &'a str, length: &Value) -> &'a str {
    let length = length.as_u64().and_then(|length| length.try_into().ok());
    let split = length.and_then(|length| text.split_at_checked(length));
    let (head, rest) = split.unwrap_or((text, ""));
    *text = rest;
    head
}

/// The string at a JSON pointer. Servers mean the same by an empty string, a null and a missing
/// field.
pub fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}
