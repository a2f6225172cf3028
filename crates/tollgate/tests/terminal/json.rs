//! `run --json`, with and without `--stream`.

use serde_json::json;

use crate::World;

#[test]
fn events_come_as_lines_and_end_in_the_report() {
    let world = World::new("");
    let call = json!({ "calls": [{ "tool": "shell_exec", "args": { "command": "cat a.txt" } }] });
    let done = world.replay(
        &["--stream", "go"],
        &[call, json!({ "text": "It says hello." })],
    );
    let events = done.json_lines();
    let of = |kind: &str| events.iter().find(|event| event["type"] == kind).unwrap();
    assert_eq!(of("calling")["args"]["command"], "cat a.txt");
    assert!(of("called")["id"].is_string() && of("called")["id"] == of("calling")["id"]);
    assert_eq!(of("text")["text"], "It says hello.");
    assert_eq!(
        (events.first(), events.last()),
        (Some(of("session")), Some(of("report")))
    );
    assert_eq!(of("report")["calls"][0]["value"], "hello from a\n");
    assert_eq!(world.tollgate(&["run", "--stream", "go"]).status, Some(2));
}

#[test]
fn every_call_of_a_long_turn_is_whole() {
    let world = World::new("[agent]\nmax_tokens = 100000000\ncontext_tokens = 1000000");
    let text = |number| format!("{number} {}\n", "x".repeat(1500));
    let mut calls = Vec::new();
    for number in 0..400 {
        world.write(&format!("ws/{number}"), text(number));
        calls.push(json!({ "tool": "file_read", "args": { "path": number.to_string() } }));
    }
    let mut replies = Vec::from_iter(calls.chunks(40).map(|calls| json!({ "calls": calls })));
    replies.push(json!({ "text": "That is all." }));
    let report = world.replay(&["go"], &replies).json();
    for number in 0..400 {
        assert_eq!(report["calls"][number]["value"], text(number));
    }
    let mut state = std::fs::read_dir(world.path("state")).unwrap().flatten();
    assert!(!state.any(|file| file.file_name().to_string_lossy().starts_with("calls-")));
}
