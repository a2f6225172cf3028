//! One Tollgate as the node of another.

use serde_json::{Value, json};

use super::approvals::{answer, choose};
use super::host::{Host, has, text};
use crate::common::World;

/// A world with a durable key, and so an audit log.
fn audited(extra: &str) -> World {
    let world = World::new("");
    std::fs::remove_file(world.path("config.toml")).unwrap();
    assert_eq!(world.tollgate(&["init"]).status, Some(0));
    world.configure(&format!("{}\n{extra}", world.read("config.toml")));
    world
}

/// The section that starts `far` as the node `pi`.
fn node(far: &World, settings: &str) -> String {
    let tollgate = env!("CARGO_BIN_EXE_tollgate");
    far.fill(&format!(
        "[nodes.pi]\ncommand = ['{tollgate}', '--config', '@ROOT@/config.toml', '--workspace', \
         '@ROOT@/ws', 'mcp']\nsandbox = false\n\
         env.TOLLGATE_STATE_DIR = '@ROOT@/state'\n{settings}"
    ))
}

fn write() -> Value {
    json!({ "path": "b.txt", "content": "new\n" })
}

#[test]
fn one_tollgate_drives_another_and_the_call_is_in_both_audit_logs() {
    let far = audited("");
    far.write("ws/far.txt", "on the pi\n");
    let near = audited(&node(&far, "platform = 'linux'\nrisk = 'low'"));
    let read = |path| json!({ "tool": "pi__file_read", "args": { "path": path } });
    let calls = [
        read("far.txt"),
        read("../config.toml"),
        json!({ "tool": "pi__file_write", "args": write() }),
    ];
    let run = near
        .replay(
            &["read it"],
            &[json!({ "calls": calls }), json!({ "text": "Done." })],
        )
        .json();
    assert_eq!(run["calls"][0]["value"], "on the pi\n");
    has(
        &run["calls"][1]["error"],
        "the node pi reports: LAYER 3 BLOCK",
    );
    has(
        &run["calls"][2]["error"],
        "nor a default of nodes.pi.platform",
    );

    for (world, tool) in [(&near, "\"pi__file_read\""), (&far, "\"file_read\"")] {
        let log = world.read("state/audit.jsonl");
        assert!(
            log.lines().any(|line| [tool, "far.txt", "tg-"]
                .iter()
                .all(|word| line.contains(word))),
            "{log}"
        );
        assert_eq!(world.tollgate(&["audit", "verify"]).status, Some(0));
    }
    assert!(!far.read("state/audit.jsonl").contains("file_write"));
}

#[test]
fn a_nodes_question_is_asked_here_along_with_our_own() {
    let far = World::new("");
    let near = World::new(&node(
        &far,
        "platform = 'linux'\nallow_commands = ['file_write']",
    ));
    let mut host = Host::start(&near, json!({ "elicitation": {} }));
    let (question, result) = answer(&mut host, "pi__file_write", write(), choose("no"));
    has(&question, "layer 2: this pi__file_write call");
    has(&question, "layer 3: the node pi asks");
    has(&result, "denied");
    assert!(!far.path("ws/b.txt").exists());
    assert_eq!(
        answer(&mut host, "pi__file_write", write(), choose("once")).1["isError"],
        false
    );
    assert_eq!(far.read("ws/b.txt"), "new\n");
}

#[test]
fn full_autonomy_here_does_not_answer_for_the_node() {
    let far = World::new("");
    for (platform, words) in [
        ("platform = 'linux'", "the node pi asks"),
        ("", "With nodes.pi.platform stated"),
    ] {
        let near = World::new(&node(
            &far,
            &format!("{platform}\nallow_commands = ['file_write']\n[autonomy]\nlevel = 'full'"),
        ));
        has(&near.call("pi__file_write", write())["error"], words);
    }
    let call = json!({ "name": "file_write", "arguments": write(),
        "_meta": { "tollgate/approved": ["another question"] } });
    assert!(
        text(&Host::start(&far, json!({})).request("tools/call", call)).contains("nobody to ask")
    );
    assert!(!far.path("ws/b.txt").exists());
}

#[test]
fn a_config_that_starts_itself_comes_to_an_end() {
    let world = World::new("");
    world.configure(&node(&world, "platform = 'linux'"));
    has(
        &Host::start(&world, json!({})).tools().into(),
        "pi__file_read",
    );
}
