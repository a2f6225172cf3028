//! `tollgate mcp`: results, concurrency, and the ways in which it ends.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::host::{Host, Pulse, has, text};
use crate::common::{World, finish};

const FREE: &str = "[autonomy]\nlevel = 'full'\n[shell]\nunlisted_commands = 'allow'\n[sandbox]\n\
    backend = 'none'\n";

/// A server in the middle of a command that would run for long.
fn busy() -> (World, Host, Pulse, u64) {
    let world = World::new(FREE);
    let (mut pulse, mut host) = (
        Pulse::new(&world, "ws/pulse"),
        Host::start(&world, json!({})),
    );
    let id = host.begin_call(
        "shell_exec",
        json!({ "command": "(echo; sleep 100) > pulse" }),
    );
    pulse.started();
    (world, host, pulse, id)
}

#[test]
fn tools_carry_true_hints() {
    let world = World::new("");
    let tools = Host::start(&world, json!({})).tools();
    let hints =
        |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"].clone();
    for name in ["file_read", "http_get", "verify_claim"] {
        assert_eq!(
            hints(name),
            json!({ "readOnlyHint": true, "destructiveHint": false })
        );
    }
    for name in ["file_write", "file_delete", "shell_exec"] {
        assert_eq!(
            hints(name),
            json!({ "readOnlyHint": false, "destructiveHint": true })
        );
    }
}

#[test]
fn a_result_has_a_receipt_and_only_a_true_claim_verifies() {
    let world = World::new("");
    for mut host in [
        Host::start(&world, json!({})),
        Host::modern(&world, json!({})),
    ] {
        let claim =
            |value| json!({ "tool": "file_read", "args": { "path": "a.txt" }, "value": value });
        let verified = |host: &mut Host, value| {
            host.call("verify_claim", claim(value))["structuredContent"]["verified"] == true
        };
        assert!(!verified(&mut host, "hello from a\n"));
        let result = host.call("file_read", json!({ "path": "a.txt" }));
        assert_eq!(text(&result), "hello from a\n");
        let receipt = result["_meta"]["tollgate/receipt"].as_str().unwrap();
        assert_eq!(
            result["content"][1]["text"],
            format!("[receipt: {receipt}]")
        );
        assert!(verified(&mut host, "hello from a\n"));
        assert!(!verified(&mut host, "the key is 1234"));
    }
}

#[test]
fn a_block_is_a_tool_error_that_names_its_layer() {
    let world = World::new("");
    let mut host = Host::start(&world, json!({}));
    for (tool, args, layer) in [
        ("drop_table", json!({}), 2),
        ("file_read", json!({ "path": "../config.toml" }), 3),
    ] {
        let result = host.call(tool, args);
        assert!(
            text(&result).starts_with(&format!("LAYER {layer} BLOCK")),
            "{result}"
        );
        assert_eq!(
            (&result["isError"], &result["_meta"]),
            (&json!(true), &json!({ "tollgate/layer": layer }))
        );
    }
}

#[test]
fn a_call_may_cite_only_this_sessions_receipts() {
    let world = World::new(FREE);
    let mut host = Host::start(&world, json!({}));
    let receipt =
        host.call("file_read", json!({ "path": "a.txt" }))["_meta"]["tollgate/receipt"].clone();
    let write = json!({ "path": "b.txt", "content": "b", "cites": [receipt] });
    has(
        &Host::start(&world, json!({})).call("file_write", write.clone()),
        "LAYER 6 BLOCK",
    );
    assert_eq!(host.call("file_write", write)["isError"], false);
}

#[test]
fn a_hosts_model_counts_as_having_read_outside_text() {
    let world = World::new(FREE);
    let result =
        Host::start(&world, json!({})).call("memory_store", json!({ "key": "k", "value": "v" }));
    has(&result, "memory.after_outside_text");
}

#[test]
fn calls_at_the_same_time_get_different_receipts() {
    let world = World::new("");
    let mut host = Host::start(&world, json!({}));
    (0..30).for_each(|_| _ = host.begin_call("file_read", json!({ "path": "a.txt" })));
    let receipt = |reply: Value| {
        reply["result"]["_meta"]["tollgate/receipt"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        (0..30)
            .map(|_| receipt(host.receive()))
            .collect::<BTreeSet<_>>()
            .len(),
        30
    );
}

#[test]
fn a_long_call_holds_up_nothing_and_cancelling_ends_its_command() {
    let (_world, mut host, mut pulse, id) = busy();
    host.request("ping", json!({}));
    assert_eq!(
        text(&host.call("file_read", json!({ "path": "a.txt" }))),
        "hello from a\n"
    );
    host.cancel(id);
    pulse.ended();
    host.request("ping", json!({}));
}

#[test]
fn closing_standard_input_ends_a_running_command() {
    let (_world, mut host, mut pulse, _) = busy();
    assert_eq!(host.hang_up(), Some(0));
    pulse.ended();
}

#[test]
fn sigterm_ends_a_running_command_and_the_server() {
    let (_world, mut host, mut pulse, _) = busy();
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&host.child),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    pulse.ended();
    let _open = host.child.stdin.take();
    assert!(matches!(host.hang_up(), Some(130 | 143)));
}

#[test]
fn stop_ends_calls_but_not_the_server() {
    let (world, mut host, mut pulse, _) = busy();
    world.tollgate(&["stop"]);
    pulse.ended();
    assert_eq!(host.receive()["result"]["isError"], true);
    has(&host.call("file_list", json!({})), "LAYER 1 BLOCK");
    world.tollgate(&["resume"]);
    has(&host.call("file_list", json!({})), "a.txt");
}

#[test]
fn bad_lines_do_not_end_the_session() {
    let world = World::new("");
    let mut host = Host::start(&world, json!({}));
    for line in ["", "not json", &"[".repeat(10_000)] {
        host.write(line);
    }
    host.write("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"crlf\",\"method\":\"ping\"}\r");
    assert_eq!(host.receive()["id"], "crlf");
    host.begin_call("file_read", json!("a.txt"));
    assert_eq!(host.receive()["error"]["code"], -32602);
    host.begin("tools/cal", json!({}));
    assert_eq!(
        host.receive()["error"],
        json!({ "code": -32601, "message": "no method \"tools/cal\"" })
    );
    has(&host.call("file_read", json!({})), "path");
    has(&host.call("verify_claim", json!({})), "bad arguments");
}

#[test]
fn with_no_input_or_a_bad_config_nothing_reaches_standard_output() {
    for (config, status) in [("", 0), ("[nodes.a]\ncommand = []", 2)] {
        let done = finish(&mut World::new(config).command(&["mcp"]), "");
        assert_eq!(
            (done.status, done.stdout.as_str()),
            (Some(status), ""),
            "{done:?}"
        );
    }
}

#[test]
fn the_whole_disk_does_not_become_the_workspace_by_accident() {
    let world = World::new("");
    let done = finish(world.command(&["mcp"]).current_dir("/"), "");
    assert!(
        done.status == Some(2) && done.stderr.contains("--workspace"),
        "{done:?}"
    );
    world.configure("[workspace]\nroot = 'ws'");
    assert_eq!(
        finish(world.command(&["mcp"]).current_dir("/"), "").status,
        Some(0)
    );
}

#[test]
fn a_call_with_too_many_values_is_refused_and_the_session_goes_on() {
    let world = World::new("");
    let mut host = Host::start(&world, json!({}));
    let id = host.begin_call(
        "file_read",
        json!({ "path": "a.txt", "x": vec![json!({ "a": 0 }); 6000] }),
    );
    let refusal = host.receive();
    assert_eq!(refusal["id"], id);
    has(&refusal["error"]["message"], "limit of 5000 objects");
    assert_eq!(
        text(&host.call("file_read", json!({ "path": "a.txt" }))),
        "hello from a\n"
    );
}

#[test]
fn an_image_is_passed_on_as_image_content() {
    let world = World::new("");
    world.write("ws/a.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    let result = Host::start(&world, json!({})).call("file_read", json!({ "path": "a.gif" }));
    assert!(
        text(&result).starts_with("[GIF image, 1x1 pixels"),
        "{result}"
    );
    let image = json!({ "type": "image", "mimeType": "image/gif", "data": "R0lGODlhAQABAAAAADs=" });
    assert_eq!(result["content"].as_array().unwrap().last(), Some(&image));
}
