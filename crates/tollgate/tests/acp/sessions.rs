//! Opening, listing and loading sessions.

use serde_json::json;

use super::editor::{AUTO, Editor, calls, command, has, says, typed, world, writes};
use crate::common::World;

#[test]
fn a_session_loads_in_a_later_process_with_its_history() {
    let read = calls("file_read", json!({ "path": "a.txt" }));
    let world = world("", &[read, says("It greets you.")]);
    let mut first = Editor::open(&world);
    let file =
        json!({ "type": "resource", "resource": { "uri": "notes:1", "text": "a long text" } });
    first.begin_with(json!([typed("What is in a.txt?"), file]));
    first.expect_end("end_turn");
    first.quit();

    let mut editor = Editor::start(&mut command(&world));
    let cwd = world.path("ws");
    let listed = &editor.ask("session/list", json!({ "cwd": cwd }))["result"]["sessions"][0];
    assert_eq!(listed["sessionId"], first.session);
    assert_eq!(listed["title"], "What is in a.txt?");
    editor.session = first.session.clone();
    let params = json!({ "sessionId": first.session, "cwd": cwd, "mcpServers": [] });
    has(editor.ask("session/load", params.clone()), "currentModeId");
    assert_eq!(editor.text("user"), "What is in a.txt?[notes:1]");
    assert_eq!(editor.text("agent"), first.text("agent"));
    let (before, now) = (first.entries().remove(0), editor.entries().remove(0));
    for field in ["toolCallId", "title", "kind", "status", "content"] {
        assert_eq!(before[field], now[field]);
    }
    editor.prompt("And now?");
    assert_ne!(editor.entries()[0]["toolCallId"], before["toolCallId"]);

    editor.ask("session/close", json!({ "sessionId": first.session }));
    has(editor.set_mode("auto"), "there is no session");
    editor.updates.clear();
    has(editor.ask("session/resume", params), "currentModeId");
    assert_eq!(editor.text("user"), "");
}

#[test]
fn each_folder_is_a_workspace_with_its_own_sessions() {
    let world = world(AUTO, &[writes("b.txt"), says("That is all.")]);
    world.write("other/c.txt", "");
    let mut editor = Editor::open(&world);
    let first = editor.session.clone();
    editor.new_session(&world, "other");
    editor.prompt("go");
    assert!(world.path("other/b.txt").exists() && !world.path("ws/b.txt").exists());
    let elsewhere = json!({ "sessionId": editor.session, "cwd": world.path("ws") });
    has(editor.ask("session/load", elsewhere), "goes on only there");
    let listed = editor.ask("session/list", json!({ "cwd": world.path("ws") }));
    assert_eq!(listed["result"]["sessions"], json!([]));
    editor.session = first;
    editor.prompt("go");
    assert!(world.path("ws/b.txt").exists());
    assert_eq!(editor.quit(), Some(0));
    let verified = world.tollgate(&["audit", "verify"]);
    assert_eq!(verified.status, Some(0), "{verified:?}");
}

#[test]
fn a_session_that_cannot_open_says_why() {
    let world = World::new("");
    let mut editor = Editor::start(command(&world).arg("--workspace").arg(world.path("ws")));
    for (cwd, cause) in [
        ("/".into(), "open a project's folder"),
        ("ws".into(), "must be an absolute path"),
        (world.path("missing"), "No such file"),
        (world.path("home"), "outside --workspace"),
        (world.path("ws"), "no model is chosen"),
    ] {
        has(
            &editor.ask("session/new", json!({ "cwd": cwd }))["error"],
            cause,
        );
    }
    super::editor::record(&world, "", &[says("Hello.")]);
    editor.new_session(&world, "ws");
}

#[test]
fn the_editors_mcp_servers_are_named_and_not_started() {
    let world = world("", &[says("Hello.")]);
    let mut editor = Editor::start(&mut command(&world));
    let started = world.path("started");
    let server = json!({ "name": "db", "command": "/usr/bin/touch", "args": [started], "env": [] });
    let params = json!({ "cwd": world.path("ws"), "mcpServers": [server] });
    editor.session = editor.ask("session/new", params)["result"]["sessionId"].clone();
    editor.prompt("hello");
    has(editor.text("agent"), "MCP servers are not used: db.");
    assert!(!started.exists());
}
