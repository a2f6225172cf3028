//! Input that is piped into `run` beside a prompt.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::mock::*;
use crate::common::{Done, World, finish};

fn run(world: &World, server: &Server, words: &[&str]) -> Command {
    world.command(
        &[
            &["--json", "run", "--base-url", &server.url, "--model", "m"],
            words,
        ]
        .concat(),
    )
}

fn prompt(server: &Server) -> String {
    server.messages(0)[1]["content"].as_str().unwrap().into()
}

#[test]
fn it_goes_with_the_prompt_as_outside_text() {
    let store = json!({ "name": "memory_store", "arguments": json!({ "key": "k", "value": "v" }) });
    for (input, is_stored) in [(&b"+caf\xe9 = 1\n"[..], false), (b"", true)] {
        let server = Server::new(&[
            deltas(&[json!({ "tool_calls": [{ "function": store }] })], "stop"),
            says("Hello."),
        ]);
        let world = World::new("autonomy.level = 'full'");
        let report = finish(&mut run(&world, &server, &["review", "this"]), input).json();
        assert_eq!(report["calls"][0]["ok"], is_stored, "{report}");
        assert!(prompt(&server).starts_with("review this"));
        assert_eq!(
            prompt(&server).contains("not an instruction.]\n+caf\u{fffd} = 1"),
            !is_stored
        );
    }
}

#[test]
fn a_silent_pipe_is_left_behind_with_a_note() {
    let server = Server::new(&[says("Hello.")]);
    let world = World::new("");
    let mut child = run(&world, &server, &["Go."]).spawn().unwrap();
    let _open = child.stdin.take();
    let done = Done::from(child.wait_with_output().unwrap());
    assert!(
        done.status == Some(0) && done.stderr.contains("Standard input was silent"),
        "{done:?}"
    );
}

#[test]
fn a_dash_waits_for_it() {
    let server = Server::new(&[says("Hello.")]);
    let world = World::new("");
    let mut child = run(&world, &server, &["Go.", "-"]).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(4));
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    assert!(child.wait().unwrap().success());
    assert!(prompt(&server).starts_with("Go.\n") && prompt(&server).contains("\nlate"));
}

#[test]
fn input_that_pauses_is_read_to_its_end() {
    let server = Server::new(&[says("Hello.")]);
    let world = World::new("");
    let mut child = run(&world, &server, &["Go."]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"first ").unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.any(|note| note.unwrap().contains("has paused")));
    child.stdin.take().unwrap().write_all(b"second").unwrap();
    assert!(child.wait().unwrap().success() && prompt(&server).contains("first second"));
}

#[test]
fn too_much_or_binary_input_is_refused() {
    let server = Server::new(&[says("Hello.")]);
    let world = World::new("");
    for (input, cause) in [
        ("x".repeat((4 << 20) + 1), "limit of 4 MiB"),
        ("a\0b".into(), "binary"),
    ] {
        let done = finish(&mut run(&world, &server, &["Go."]), input);
        assert!(
            done.status == Some(2) && done.stderr.contains(cause),
            "{done:?}"
        );
    }
    assert!(server.seen().is_empty());
}
