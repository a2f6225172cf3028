//! Damaged streams, made from the recorded ones. `TOLLGATE_FUZZ_ROUNDS` makes the run longer.

use std::collections::HashSet;

use serde_json::Value;
use tollgate::kernel::{Cancel, Nobody, Sender, Session};
use tollgate_wire::Endpoint;

use super::mock::*;

const PIECES: &[&str] = &[
    "\n",
    "\n\n",
    "\r",
    "data: ",
    "[DONE]",
    "null",
    "-1",
    "1e999",
    "18446744073709551616",
    "[",
    "{",
    "}",
    "\"",
    "\\",
    "\\ud800",
    "雪",
    "\u{feff}",
    "\"index\":4294967295,",
    "\"error\":{},",
    "<tool_call>",
    "[]",
    "true",
];

fn damage(random: &mut fastrand::Rng, stream: &str) -> String {
    let mut text = stream.to_owned();
    for _ in 0..random.usize(1..5) {
        let from = text.floor_char_boundary(random.usize(..=text.len()));
        let to = text.floor_char_boundary(from + random.choice([0, 1, 4, 40, 400, 4000]).unwrap());
        // Replacing a whole value keeps the JSON valid, and so reaches the code behind the parser.
        let value = text[from..]
            .find("\":")
            .map(|at| from + at + 2)
            .and_then(|at| Some(at..at + text[at..].find([',', '}'])?));
        let piece = random.choice(PIECES).unwrap();
        let copy = text[from..to].repeat(2);
        match (random.u8(..4), value) {
            (0, _) => text.replace_range(from..to, &copy),
            (1 | 2, Some(value)) => text.replace_range(value, piece),
            _ => text.replace_range(from..to, piece),
        }
    }
    text
}

#[test]
fn a_damaged_stream_ends_in_a_report_and_a_request_that_is_well_formed() {
    let rounds =
        std::env::var("TOLLGATE_FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    for name in [
        "llama-server-openai",
        "llama-server-responses",
        "ollama-openai",
        "llama-server-anthropic",
        "ollama-anthropic",
    ] {
        let stream = std::fs::read_to_string(format!(
            "{}/tests/fixtures/wire/{name}.sse",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        let server = Server::new(&Vec::from_iter(
            (0..rounds * 2).map(|_| http(200, "", damage(&mut random, &stream))),
        ));
        let mut endpoint = Endpoint::new(server.url.clone(), "m".into());
        endpoint.max_retries = 0;
        endpoint.text_calls = name.starts_with("ollama");
        let api = match name.rsplit('-').next() {
            Some("anthropic") => Api::Messages,
            Some("responses") => Api::Responses,
            _ => Api::ChatCompletions,
        };
        let mut agent = agent(endpoint, api, Vec::new());
        agent.limits.max_steps = 2;
        let turn = |_| {
            agent.turn(
                &mut Session::new("fuzz", Sender::operator("test")),
                "Go.",
                &Nobody,
                &Cancel::default(),
            )
        };
        let reports: Vec<_> = (0..rounds).map(turn).collect();
        for report in &reports {
            // A turn ends in an answer or in an error, never in both or neither.
            let has_answer = !report.answer.trim().is_empty();
            assert_ne!(has_answer, report.error.is_some(), "{name}: {report:?}");
        }
        assert!(reports.iter().any(|report| report.calls.is_empty()));
        assert!(reports.iter().any(|report| !report.calls.is_empty()));
        let mut calls_sent_back = 0;
        for request in server.seen() {
            let field = if api == Api::Responses {
                "input"
            } else {
                "messages"
            };
            calls_sent_back += check_calls(request.body[field].as_array().unwrap());
        }
        assert!(calls_sent_back > 0, "{name}");
    }
}

/// Checks that each call in a history of any API is well formed and has one result, as servers
/// demand. Returns their number.
fn check_calls(messages: &[Value]) -> usize {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut calls = Vec::new();
    let mut results = Vec::new();
    for message in messages {
        for call in items(&message["tool_calls"]) {
            let arguments = call["function"]["arguments"].as_str().unwrap();
            let arguments: Value = serde_json::from_str(arguments).unwrap();
            assert!(arguments.is_object(), "{call}");
            calls.push(call["id"].clone());
        }
        results.extend(message.get("tool_call_id").cloned());
        if message["type"] == "function_call" {
            calls.push(message["call_id"].clone());
        } else {
            results.extend(message.get("call_id").cloned());
        }
        for block in items(&message["content"]) {
            if block["type"] == "tool_use" {
                assert!(block["input"].is_object(), "{block}");
                calls.push(block["id"].clone());
            }
            results.extend(block.get("tool_use_id").cloned());
        }
    }
    assert_eq!(calls, results);
    let distinct: HashSet<&str> = calls.iter().map(|id| id.as_str().unwrap()).collect();
    assert!(
        distinct.len() == calls.len() && !distinct.contains(""),
        "{calls:?}"
    );
    calls.len()
}
