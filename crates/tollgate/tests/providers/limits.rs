//! Replies that would take too much memory, or never end.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_text::Secrets;

use super::mock::*;
use crate::common::World;

fn objects(count: usize) -> Value {
    json!({ "x": vec![json!({ "a": 0 }); count] })
}

fn call(index: usize, arguments: &Value) -> Value {
    json!({
        "tool_calls": [{
            "index": index,
            "id": index.to_string(),
            "function": { "name": "read", "arguments": arguments },
        }],
    })
}

fn block(index: usize, input: &Value) -> Value {
    json!({
        "type": "content_block_start",
        "index": index,
        "content_block": { "type": "tool_use", "name": "read", "input": input },
    })
}

#[test]
fn a_reply_with_too_many_values_is_refused_in_every_form() {
    let many = objects(6000);
    let half = objects(3000);
    let many_text = Value::from(many.to_string());
    let half_text = Value::from(half.to_string());
    let details = json!({ "reasoning_details": [half] });
    let stop = json!({ "type": "message_stop" });
    let mut text_calls = Chat::openai(&[deltas(
        &[json!({ "content": json!({ "name": "read", "arguments": many }).to_string() })],
        "stop",
    )]);
    text_calls.endpoint.text_calls = true;
    for mut chat in [
        Chat::openai(&[deltas(&[call(0, &many)], "stop")]),
        Chat::openai(&[deltas(&[call(0, &many_text)], "stop")]),
        Chat::openai(&[deltas(&[call(0, &half_text), call(1, &half_text)], "stop")]),
        Chat::openai(&[deltas(&[details.clone(), details], "stop")]),
        Chat::openai(&[http(
            200,
            "",
            json!({ "choices": [{ "message": call(0, &many) }] }),
        )]),
        Chat::anthropic(&[events(&[block(0, &half), block(1, &half), stop])]),
        text_calls,
    ] {
        let report = chat.turn();
        assert!(
            report.calls.is_empty()
                && tollgate_report::answer(&report).contains("limit of 5000 objects"),
            "{}",
            tollgate_report::answer(&report)
        );
    }
}

#[test]
fn a_recording_and_a_call_line_have_the_same_limits() {
    let world = World::new("");
    let call = json!({ "tool": "file_read", "args": objects(6000) });
    assert!(
        world
            .replay(&["Go."], &[json!({ "calls": [call] })])
            .stderr
            .contains("replay.jsonl:1: the JSON is over")
    );
    let replies = world.lines(
        "call",
        &[
            call,
            json!({ "tool": "file_read", "args": { "path": "a.txt" } }),
        ],
    );
    assert!(
        replies[0]["error"]
            .as_str()
            .unwrap()
            .contains("limit of 5000 objects")
            && replies[1]["ok"] == true
    );
}

#[test]
fn a_long_string_is_no_burden() {
    let content = "[{},{}],".repeat(375_000);
    let function = json!({
        "name": "file_write",
        "arguments": json!({ "path": "big", "content": content }).to_string(),
    });
    let server = Server::new(&[
        deltas(
            &[json!({ "tool_calls": [{ "function": function }] })],
            "stop",
        ),
        says("Hello."),
    ]);
    let world = World::new("autonomy.level = 'full'");
    world.tollgate(&["run", "--base-url", &server.url, "--model", "m", "Go."]);
    assert!(world.read("ws/big") == content);
}

/// A server that sends `head`, then each piece after a short pause, until the client hangs up.
fn drip(head: String, pieces: impl Iterator<Item = String> + Send + 'static) -> Chat {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut chat = Chat::openai(&[]);
    chat.endpoint.base_url = listener.local_addr().unwrap().to_string();
    chat.endpoint.timeout = Duration::from_secs(2);
    chat.cancel = chat.cancel.or_after(Duration::from_secs(60));
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept()?;
        for piece in std::iter::once(head).chain(pieces) {
            stream.write_all(piece.as_bytes())?;
            std::thread::sleep(Duration::from_millis(50));
        }
        std::io::copy(&mut stream, &mut std::io::sink())
    });
    chat
}

fn event(event: &Value) -> String {
    format!("data: {event}\n\n")
}

#[test]
fn keep_alives_are_not_progress() {
    let begun = events(&[delta(&json!({ "content": "Ha" }))]);
    std::thread::scope(|scope| {
        for (head, piece) in [
            (events(&[]), ": ping\n\n".into()),
            (events(&[]), " ".into()),
            (events(&[]), event(&json!({ "type": "ping" }))),
            (
                events(&[]),
                event(&json!({ "prompt_progress": { "processed": 1 } })),
            ),
            (http(500, "", ""), " ".into()),
            (
                begun.clone(),
                event(&delta(&json!({ "role": "assistant", "content": "" }))),
            ),
            (begun, event(&delta(&json!({ "content": " \n" })))),
        ] {
            scope.spawn(move || {
                let error = drip(head, std::iter::repeat(piece.clone())).error();
                assert!(
                    error.contains("no progress") && error.contains("provider.timeout_secs"),
                    "{piece}: {error}"
                );
            });
        }
    });
}

#[test]
fn a_slow_model_that_is_at_work_is_waited_for() {
    let slowly = |piece: fn(u32) -> String| {
        let end = event(&delta(&json!({ "content": "Done." }))) + "data: [DONE]\n\n";
        drip(events(&[]), (1..60).map(piece).chain([end]))
    };
    let mut reads_its_prompt = slowly(|_| ": ping\n\n".into());
    reads_its_prompt.endpoint.first_output_timeout = Some(Duration::from_secs(60));
    std::thread::scope(|scope| {
        for mut chat in [
            reads_its_prompt,
            slowly(|step| event(&json!({ "prompt_progress": { "processed": step } }))),
            slowly(|_| event(&delta(&json!({ "reasoning_content": "Hm." })))),
        ] {
            scope.spawn(move || assert_eq!(chat.turn().answer, "Done."));
        }
    });
}

#[test]
fn a_shortened_error_holds_no_part_of_a_secret() {
    let secret = "hunter2-0123456789-0123456789-0123456789";
    let mut chat = Chat::openai(&[refusal(400, &format!("{}{secret}", "x".repeat(360)))]);
    chat.endpoint.secrets = Secrets::new([secret.into()]);
    assert!(chat.error().contains("x[redacted]"));
}
