//! The Messages API.

use serde_json::{Value, json};

use super::mock::*;

/// A whole stream of these blocks, each with its deltas.
pub fn stream(blocks: &[(Value, &[Value])], stop_reason: &str) -> String {
    let usage = json!({ "input_tokens": 1, "cache_read_input_tokens": 10, "output_tokens": 1 });
    let mut all = vec![
        json!({ "type": "message_start", "message": { "usage": usage } }),
        json!({ "type": "ping" }),
    ];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        all.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        all.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
    }
    all.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason },
        "usage": { "output_tokens": 100 },
    }));
    all.push(json!({ "type": "message_stop" }));
    events(&all)
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn tool_use(id: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": "read", "input": input })
}

fn done() -> String {
    stream(
        &[(
            text(""),
            &[json!({ "text": "Do" }), json!({ "text": "ne." })],
        )],
        "end_turn",
    )
}

#[test]
fn thinking_goes_back_in_its_place_and_is_not_shown() {
    let redacted = json!({ "type": "redacted_thinking", "data": "hush" });
    let thoughts = [
        json!({ "thinking": "hu" }),
        json!({ "thinking": "sh" }),
        json!({ "signature": "sig" }),
    ];
    let blocks = [
        (json!({ "type": "thinking", "thinking": "" }), &thoughts[..]),
        (text("Sí. "), &[]),
        (redacted.clone(), &[]),
        (
            tool_use("k", json!({})),
            &[
                json!({ "partial_json": "{\"n\"" }),
                json!({ "partial_json": ":1}" }),
            ],
        ),
    ];
    let mut chat = Chat::anthropic(&[stream(&blocks, "tool_use"), done()]);
    let report = chat.turn();
    assert_eq!(
        (ran(&report), report.tokens, &*chat.shown),
        (json!([["read", {"n": 1}]]), 204, "Sí. Done.")
    );
    let thinking = json!({ "type": "thinking", "thinking": "hush", "signature": "sig" });
    assert_eq!(
        chat.server.messages(1)[1]["content"],
        json!([
            thinking,
            text("Sí. "),
            redacted,
            tool_use("k", json!({"n": 1}))
        ])
    );
    chat.endpoint.model = "another".into();
    chat.turn();
    assert!(!chat.server.messages(2).to_string().contains("hush"));
}

#[test]
fn the_request_is_marked_for_the_cache_and_its_ids_are_plain() {
    let call = stream(
        &[(tool_use("functions.read:0", json!({})), &[])],
        "tool_use",
    );
    let mut chat = Chat::anthropic(&[call, done()]);
    chat.turn();
    chat.turn();
    let Seen { head, body, .. } = &chat.server.seen()[2];
    assert!(head.starts_with("POST /v1/messages ") && head.contains(&format!("x-api-key: {KEY}")));
    assert!(head.contains("anthropic-version: 2023-06-01") && body["max_tokens"].is_u64());
    let first_blocks = Vec::from_iter(
        body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| &message["content"][0]),
    );
    let marked = Vec::from_iter(
        first_blocks
            .iter()
            .map(|block| block["cache_control"].is_object()),
    );
    assert_eq!(marked, [true, false, true, false, true]);
    assert_eq!(
        body["system"][0]["cache_control"],
        json!({ "type": "ephemeral" })
    );
    assert_eq!(
        [&first_blocks[1]["id"], &first_blocks[2]["tool_use_id"]],
        ["functions-2eread-3a0"; 2]
    );
}

#[test]
fn a_call_that_was_cut_off_never_runs() {
    let whole = json!({
        "type": "message",
        "content": [tool_use("k", json!({"n": 1}))],
        "stop_reason": "max_tokens",
    });
    let cut = |deltas| stream(&[(tool_use("k", json!({})), deltas)], "max_tokens");
    for answer in [
        cut(&[]),
        cut(&[json!({ "partial_json": "{\"n\":1" })]),
        http(200, "", whole),
    ] {
        let mut chat = Chat::anthropic(&[answer, done()]);
        assert_eq!(ran(&chat.turn()), json!([]));
        let messages = chat.server.messages(1);
        assert_eq!(
            (
                &messages[1]["content"][0]["input"],
                &messages[2]["content"][0]["is_error"]
            ),
            (&json!({}), &json!(true))
        );
    }
}

#[test]
fn an_overloaded_server_that_does_not_stream_is_understood() {
    let overloaded = events(&[json!({
        "type": "error",
        "error": { "type": "overloaded_error", "message": "Overloaded" },
    })]);
    let whole = json!({
        "content": [text("Hm. "), tool_use("k", json!({"n": 1}))],
        "stop_reason": "tool_use",
    });
    let mut chat = Chat::anthropic(&[overloaded, http(200, "", whole), done()]);
    assert_eq!(
        (ran(&chat.turn()), &*chat.shown),
        (json!([["read", {"n": 1}]]), "|Hm. Done.")
    );
}

#[test]
fn a_stream_with_no_ending_is_sent_again_and_a_refusal_is_not() {
    let mut chat = Chat::anthropic(&[
        stream(&[(text("Ha"), &[])], "").replace("message_stop", "ping"),
        stream(&[], "refusal"),
    ]);
    assert!(chat.error().contains("content filter"));
    assert_eq!((chat.server.seen().len(), &*chat.shown), (2, "Ha|"));
}
