//! `{"messages":[…]}`, in the shape of OpenAI's Chat Completions.

use serde_json::Value;
use tollgate_kernel::Error;

use crate::{Entry, arguments, field, text_of};

pub(crate) fn entries(line: &Value) -> Result<Vec<Entry>, Error> {
    let Some(messages) = line.get("messages").and_then(Value::as_array) else {
        return Err(Error::new(
            r#"it has no list of messages; write {"messages":[…]}"#,
        ));
    };
    let mut entries = Vec::new();
    for message in messages {
        let text = text_of(message.get("content"));
        entries.push(match field(message, "role") {
            "system" | "developer" => Entry::Context(text),
            "user" => Entry::User(text),
            "assistant" => Entry::Assistant(text),
            "tool" => Entry::Result {
                id: field(message, "tool_call_id").into(),
                text,
                is_error: false,
            },
            role => {
                return Err(Error::new(format!(
                    "{role:.40?} is no role; use system, developer, user, assistant or tool"
                )));
            }
        });
        let calls = message.get("tool_calls").and_then(Value::as_array);
        entries.extend(calls.into_iter().flatten().map(call));
    }
    Ok(entries)
}

fn call(call: &Value) -> Entry {
    let function = call.get("function").unwrap_or(call);
    Entry::Call {
        id: field(call, "id").into(),
        tool: field(function, "name").into(),
        args: arguments(function.get("arguments")),
    }
}
