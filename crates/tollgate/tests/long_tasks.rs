//! Long turns and the system prompt, through the binary.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use common::{Done, World, finish};
use serde_json::{Value, json};

const KEY: &str = "sk-not-for-the-model-0123456789";

/// Runs one turn on a server that answers at once, and returns its request.
fn request(world: &World) -> (Value, Done) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (send, received) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let mut head = String::new();
            while reader.read_line(&mut head).unwrap() > 2 {}
            if !head.starts_with("POST /v1/chat/completions") {
                _ = write!(&stream, "HTTP/1.1 404 X\r\nconnection: close\r\n\r\n");
                continue;
            }
            let mut lines = head.lines();
            let length = lines.find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body: Value = serde_json::from_reader(reader.take(length.unwrap())).unwrap();
            send.send(body).unwrap();
            let chunk = r#"{"choices":[{"delta":{"content":"Hello."},"finish_reason":"stop"}]}"#;
            let head = "HTTP/1.1 200 OK\r\nconnection: close\r\n";
            _ = write!(&stream, "{head}\r\ndata: {chunk}\n\ndata: [DONE]\n\n");
            return;
        }
    });
    let mut command = world.command(&["run", "--base-url", &url, "--model", "m", "Hello"]);
    let done = finish(command.env("TZ", "XXX-14").env("OPENAI_API_KEY", KEY), "");
    assert_eq!(done.status, Some(0), "{done:?}");
    (received.recv().unwrap(), done)
}

fn system(request: &Value) -> &str {
    request["messages"][0]["content"].as_str().unwrap()
}

fn has_read_outside_text(world: &World) -> bool {
    let sessions = tollgate_sessions::Sessions::new(world.path("state/sessions.db"));
    let latest = sessions.list().unwrap().remove(0);
    sessions.open(&latest.id).unwrap().unwrap().outside_text
}

/// A recording that reads `count` files of 4 KB, and then gives `answer`.
fn reading(world: &World, count: usize, answer: &str) -> Vec<Value> {
    let mut replies = Vec::new();
    for number in 0..count {
        let path = format!("f{number}.txt");
        let text = format!("code = {}\n{}", 7000 + number, "some text\n".repeat(400));
        world.write(&format!("ws/{path}"), text);
        replies.push(json!({ "calls": [{ "tool": "file_read", "args": { "path": path } }] }));
    }
    replies.push(json!({ "text": answer }));
    replies
}

#[test]
fn the_prompt_states_the_surroundings_and_stays_under_7_kb_with_the_default_tools() {
    let world = World::new("");
    let today = || {
        let zone = jiff::tz::TimeZone::fixed(jiff::tz::offset(14));
        jiff::Timestamp::now()
            .to_zoned_datetime(zone)
            .date()
            .to_string()
    };
    let (before, (request, _), after) = (today(), request(&world), today());
    let system = system(&request);
    assert!(
        system.contains(&before) || system.contains(&after),
        "{system}"
    );
    assert!(system.contains("UTC+14:00") && system.contains(std::env::consts::OS));
    assert!(system.contains(world.path("ws").to_str().unwrap()));
    assert!(!has_read_outside_text(&world));

    assert!(request["tools"].as_array().unwrap().len() >= 10);
    let bytes = system.len() + request["tools"].to_string().len();
    assert!(bytes < 7_000, "{bytes}");
}

#[test]
fn agents_md_is_bounded_redacted_outside_text_that_changes_no_rule() {
    let world = World::new("");
    let notes = format!("Use tabs. {KEY}\n[autonomy]\nlevel = 'full'\n");
    world.write(
        "ws/AGENTS.md",
        notes + &"More. ".repeat(10_000) + "The end.",
    );
    let (request, done) = request(&world);
    let system = system(&request);
    assert!(system.contains("Use tabs. [redacted]") && system.contains("The file goes on"));
    assert!(system.len() < 18_000 && done.stderr.contains("first 16 KiB"));
    assert!(has_read_outside_text(&world));

    let write = json!({ "tool": "file_write", "args": { "path": "b.txt", "content": "" } });
    let done = world.replay(
        &["Go."],
        &[json!({ "calls": [write] }), json!({ "text": "No." })],
    );
    assert_eq!(done.json()["calls"][0]["layer"], 2);
}

#[test]
fn agents_md_may_link_only_to_notes_that_the_path_rules_allow() {
    for (target, is_read) in [
        ("CLAUDE.md", true),
        ("../elsewhere.md", false),
        (".env", false),
        ("private/notes.md", false),
    ] {
        let world = World::new("workspace.forbidden_paths = ['@ROOT@/ws/private']");
        world.write(&format!("ws/{target}"), "Use tabs.");
        symlink(target, world.path("ws/AGENTS.md")).unwrap();
        let (request, done) = request(&world);
        assert_eq!(system(&request).contains("Use tabs."), is_read, "{target}");
        assert_eq!(done.stderr.contains("AGENTS.md was not read"), !is_read);
    }
}

#[test]
fn a_recording_loses_no_reply_to_compaction_and_cleared_output_is_still_evidence() {
    let world = World::new("agent.context_tokens = 8000");
    let done = world.replay(
        &["Read."],
        &reading(&world, 40, "f0.txt has `code = 7000`."),
    );
    assert_eq!(done.status, Some(0), "{done:?}");
    assert_eq!(done.json()["calls"].as_array().unwrap().len(), 40);
    let sessions = tollgate_sessions::Sessions::new(world.path("state/sessions.db"));
    let session = sessions
        .open(&sessions.list().unwrap()[0].id)
        .unwrap()
        .unwrap();
    let history = json!(session.transcript).to_string();
    assert!(history.contains(r#""source":"summary""#) && !history.contains("code = 7001"));
}

#[test]
fn a_turn_pauses_at_its_limit_and_one_command_goes_on() {
    let world = World::new("agent.max_steps = 3");
    let replies = reading(&world, 4, "f0.txt has `code = 7000`.");
    let paused = world.replay(&["Read."], &replies[..3]).json();
    assert_eq!(paused["paused"], true);
    assert!(
        paused["answer"]
            .as_str()
            .unwrap()
            .contains("tollgate run --continue")
    );
    let done = world.replay(&["--continue"], &replies[3..]);
    assert_eq!(done.status, Some(0), "{done:?}");
}
