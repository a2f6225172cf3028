//! The lines of `run --json --stream`.

use serde_json::{Value, json};
use tollgate_kernel::Event;

/// The line for an event, if it has one.
pub(super) fn to_json(event: Event<'_>) -> Option<Value> {
    let text = |text: &str| vec![("text", json!(text))];
    let (kind, fields) = match event {
        Event::Waiting => ("waiting", Vec::new()),
        Event::Text(piece) if !piece.is_empty() => ("text", text(piece)),
        Event::Retrying(reason) => ("retrying", text(reason)),
        Event::Note(note) => ("note", text(note)),
        Event::Replied(reply) => (
            "replied",
            vec![
                ("input_tokens", reply.input_tokens.into()),
                ("cached_tokens", reply.cached_tokens.into()),
            ],
        ),
        Event::Calling(call) => (
            "calling",
            vec![
                ("id", json!(call.id)),
                ("tool", json!(call.tool)),
                ("args", call.args.clone()),
            ],
        ),
        Event::Printed(call, lines) => (
            "printed",
            vec![("id", json!(call.id)), ("text", json!(lines))],
        ),
        Event::Called(call) => {
            let fields = vec![("type", json!("called")), ("id", json!(call.id))];
            return Some(with(tollgate_report::reply(call), fields));
        }
        Event::Correcting(claims) => ("correcting", vec![("unverified", json!(claims))]),
        _ => return None,
    };
    Some(with(json!({ "type": kind }), fields))
}

/// `object` with these fields too.
pub(super) fn with(mut object: Value, fields: Vec<(&str, Value)>) -> Value {
    if let Value::Object(all) = &mut object {
        for (name, value) in fields {
            all.insert(name.into(), value);
        }
    }
    object
}
