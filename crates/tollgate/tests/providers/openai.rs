//! Chat Completions, and the ways in which servers bend it.

use serde_json::{Value, json};

use super::mock::*;

/// One piece of a call. A negative index and an empty id are left out.
fn piece(index: i64, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    let index = (index >= 0).then_some(index);
    let id = (!id.is_empty()).then_some(id);
    json!({
        "tool_calls": [{
            "index": index,
            "id": id,
            "function": { "name": name, "arguments": arguments.into() },
        }],
    })
}

const A: &str = r#"{"path":"a"}"#;
const B: &str = r#"{"path":"b"}"#;
const HEAD: &str = r#"{"pa"#;
const TAIL: &str = r#"th":"a"}"#;

#[test]
fn calls_are_put_together_however_they_are_split() {
    let a = json!(["read", {"path": "a"}]);
    let b = json!(["read", {"path": "b"}]);
    let list = json!(["list", {}]);
    let spread = |index, id| {
        vec![
            piece(index, id, "", ""),
            piece(index, "", "read", HEAD),
            piece(index, "", "", TAIL),
        ]
    };
    let cases = [
        ("spread", spread(0, "k"), json!([a])),
        ("no index", spread(-1, "k"), json!([a])),
        ("no id", spread(0, ""), json!([a])),
        ("neither", spread(-1, ""), json!([a])),
        (
            "two spread at one index",
            [spread(0, "k"), spread(0, "l")].concat(),
            json!([a, a]),
        ),
        (
            "two ids at one index",
            vec![piece(0, "k", "read", A), piece(0, "l", "read", B)],
            json!([a, b]),
        ),
        (
            "two with nothing to tell them apart",
            vec![piece(-1, "", "read", A), piece(-1, "", "read", B)],
            json!([a, b]),
        ),
        (
            "interleaved",
            vec![
                piece(0, "k", "read", HEAD),
                piece(1, "l", "read", B),
                piece(0, "", "", TAIL),
            ],
            json!([a, b]),
        ),
        (
            "by id",
            vec![
                piece(0, "k", "read", HEAD),
                piece(0, "l", "read", B),
                piece(0, "k", "", TAIL),
            ],
            json!([a, b]),
        ),
        (
            "name repeated",
            vec![
                piece(0, "k", "read", HEAD),
                piece(0, "k", "read", TAIL),
                piece(0, "k", "read", ""),
            ],
            json!([a]),
        ),
        (
            "name split",
            vec![piece(0, "k", "re", ""), piece(0, "", "ad", A)],
            json!([a]),
        ),
        (
            "fresh indexes",
            vec![piece(0, "k", "read", HEAD), piece(1, "k", "", TAIL)],
            json!([a]),
        ),
        (
            "fresh ids",
            vec![piece(0, "k", "read", HEAD), piece(0, "l", "", TAIL)],
            json!([a]),
        ),
        (
            "placeholders",
            vec![
                piece(0, "k", "read", "{}"),
                piece(0, "", "", A),
                piece(0, "", "", "{}"),
            ],
            json!([a]),
        ),
        (
            "an object",
            vec![piece(0, "k", "read", json!({"path": "a"}))],
            json!([a]),
        ),
        (
            "empty",
            vec![
                piece(0, "k", "list", ""),
                piece(1, "l", "list", Value::Null),
            ],
            json!([list, list]),
        ),
        (
            "one id",
            vec![
                piece(0, "t", "read", A),
                piece(1, "t", "read", A),
                piece(2, "t", "read", B),
            ],
            json!([a, b]),
        ),
        (
            "a huge index",
            vec![piece(i64::MAX, "k", "read", A)],
            json!([a]),
        ),
    ];
    for (name, pieces, expected) in cases {
        let mut chat = Chat::openai(&[deltas(&pieces, "stop"), says("Done.")]);
        let report = chat.turn();
        assert_eq!(
            (ran(&report), report.calls.len()),
            (expected, ran(&report).as_array().unwrap().len()),
            "{name}"
        );
        let messages = chat.server.messages(1);
        let calls = messages[2]["tool_calls"].as_array().unwrap();
        for (position, call) in calls.iter().enumerate() {
            assert_eq!(
                call["function"]["arguments"],
                report.calls[position].args.to_string(),
                "{name}"
            );
            assert_eq!(call["id"], messages[3 + position]["tool_call_id"], "{name}");
            assert!(
                call["id"] != ""
                    && calls
                        .iter()
                        .filter(|other| other["id"] == call["id"])
                        .count()
                        == 1,
                "{name}"
            );
        }
    }
}

#[test]
fn broken_arguments_never_run_and_go_back_as_an_empty_object() {
    for (arguments, finish) in [
        (HEAD, "length"),
        ("", "length"),
        (HEAD, "stop"),
        ("[1]", "stop"),
    ] {
        let mut chat = Chat::openai(&[
            deltas(&[piece(0, "k", "read", arguments)], finish),
            says("Sorry."),
        ]);
        let report = chat.turn();
        assert_eq!(
            (ran(&report), report.answer.as_str()),
            (json!([]), "Sorry.")
        );
        let messages = chat.server.messages(1);
        assert_eq!(messages[2]["tool_calls"][0]["function"]["arguments"], "{}");
        assert!(
            messages[3]["content"]
                .as_str()
                .unwrap()
                .contains("not a whole JSON object")
        );
    }
}

#[test]
fn reasoning_goes_back_whole_and_only_to_its_origin() {
    let detail = |field: &str, text| {
        json!({
            "reasoning_details": [{ "type": "reasoning.text", "index": 0, field: text }],
        })
    };
    let mut signed = piece(1, "k", "read", B);
    signed["tool_calls"][0]["extra_content"] = json!({ "google": { "thought_signature": "hush" } });
    let thoughts = [
        json!({"reasoning_content": "hu", "reasoning": "hush"}),
        json!({"reasoning_content": "sh", "reasoning": null}),
    ];
    let details = [
        detail("text", "hu"),
        detail("text", "sh"),
        detail("signature", "sig"),
    ];
    let calls = [piece(0, "k", "read", A), piece(2, "k", "read", A), signed];
    let mut chat = Chat::openai(&[
        deltas(&[&thoughts[..], &details, &calls].concat(), "tool_calls"),
        says("Done."),
    ]);
    chat.turn();
    assert_eq!(chat.shown, "Done.");
    chat.session = serde_json::from_value(json!(chat.session)).unwrap();
    chat.turn();
    let sent = &chat.server.messages(2)[2];
    assert_eq!(
        (&sent["reasoning_content"], &sent["reasoning"]),
        (&json!("hush"), &json!("hush"))
    );
    assert_eq!(
        sent["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "hush", "signature": "sig"}])
    );
    assert_eq!(sent["tool_calls"][0].get("extra_content"), None);
    assert_eq!(
        sent["tool_calls"][1]["extra_content"]["google"]["thought_signature"],
        "hush"
    );

    chat.endpoint.model = "another".into();
    chat.turn();
    let elsewhere = Server::new(&[says("Done.")]);
    chat.endpoint.base_url = elsewhere.url.clone();
    chat.endpoint.model = "m".into();
    chat.turn();
    assert!(!format!("{}{}", chat.server.messages(3), elsewhere.messages(0)).contains("hush"));
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let whole = |message| {
        http(
            200,
            "",
            format!(
                "{:#}",
                json!({"choices": [{"message": message}], "usage": {"total_tokens": 7}})
            ),
        )
    };
    let mut chat = Chat::openai(&[
        whole(piece(-1, "", "read", A)),
        whole(json!({"content": [{"text": "Done."}]})),
    ]);
    let report = chat.turn();
    assert_eq!(
        (ran(&report), report.tokens, &*chat.shown),
        (json!([["read", {"path": "a"}]]), 14, "Done.")
    );
}

#[test]
fn the_request_adapts_to_the_server_and_stays_so() {
    let mut chat = Chat::openai(&[
        refusal(
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        ),
        refusal(422, "stream_options: extra inputs are not permitted"),
        refusal(
            400,
            "To use function tools, set reasoning_effort to 'none'.",
        ),
        deltas(&[piece(0, "k", "list", "")], "tool_calls"),
        says("Done."),
    ]);
    chat.endpoint.max_output_tokens = Some(9);
    assert_eq!(chat.turn().answer, "Done.");
    let fields = |seen: &Seen| {
        [
            "max_tokens",
            "max_completion_tokens",
            "stream_options",
            "reasoning_effort",
        ]
        .map(|name| seen.body[name].clone())
    };
    let seen = chat.server.seen();
    assert_eq!(
        json!(fields(&seen[0])),
        json!([9, null, {"include_usage": true}, null])
    );
    assert_eq!(json!(fields(&seen[4])), json!([null, 9, null, "none"]));
    assert!(
        seen[0].head.starts_with("POST /v1/chat/completions ")
            && seen[0].head.contains(&format!("Bearer {KEY}"))
    );
}

#[test]
fn roles_alternate_after_empty_and_failed_turns() {
    let call = deltas(&[piece(0, "k", "no such.tool", "")], "tool_calls");
    let mut chat = Chat::openai(&[
        refusal(400, "no"),
        says(" "),
        call,
        refusal(400, "no"),
        says("Done."),
    ]);
    for _ in 0..3 {
        chat.turn();
    }
    let messages = chat.server.messages(4);
    let roles = Vec::from_iter(
        messages
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["role"].as_str().unwrap()),
    );
    assert_eq!(
        roles,
        ["system", "user", "assistant", "tool", "assistant", "user"]
    );
    assert!(
        messages[1]["content"]
            .as_str()
            .unwrap()
            .starts_with("Go.\n\nYou stopped")
    );
    assert_eq!(
        messages[2]["tool_calls"][0]["function"]["name"],
        "no_such_tool"
    );
}
