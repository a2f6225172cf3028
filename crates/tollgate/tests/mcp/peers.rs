//! Other people's MCP software, which `.ci/needs/mcp` installs.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::host::{Host, has};
use crate::common::{Done, World};

fn installed(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../target/ci")
        .join(name);
    assert!(path.exists(), "{path:?} is missing; run .ci/needs/mcp");
    path
}

#[test]
#[ignore = "needs the Python mcp package: .ci/needs/mcp"]
fn the_official_python_client_drives_the_server_with_elicitation() {
    for (generation, protocol) in [(1, "2025-11-25\n"), (2, "2026-07-28\n")] {
        let world = World::new("");
        let mut python = Command::new(installed(&format!("mcp-python-{generation}/bin/python")));
        python
            .args([
                "-c",
                include_str!("client.py"),
                env!("CARGO_BIN_EXE_tollgate"),
            ])
            .current_dir(world.path("ws"));
        let tollgate = world.command(&[]);
        python.env_clear().envs(
            tollgate
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let done = Done::from(python.output().unwrap());
        assert_eq!(
            (done.status, done.stdout.as_str()),
            (Some(0), protocol),
            "{}",
            done.stderr
        );
    }
}

#[test]
#[ignore = "needs Node.js and @modelcontextprotocol/server-filesystem: .ci/needs/mcp"]
fn the_real_filesystem_server_has_one_tool_allowed_and_another_denied() {
    let (server, path) = (
        installed("mcp-node/node_modules/.bin/mcp-server-filesystem"),
        std::env::var("PATH").unwrap(),
    );
    let world = World::new(&format!(
        "[autonomy]\nmedium_risk = 'allow'\n[nodes.fs]\ncommand = [{server:?}, 'served']\n\
         env.PATH = {path:?}\n\
         allow_commands = ['read_text_file', 'write_file']\ndeny_commands = ['write_file']"
    ));
    world.write("served/note.txt", "served text\n");
    let call = |tool, name| {
        json!({ "tool": tool, "args": { "path": world.path(name),
        "content": "changed" } })
    };
    let calls = [
        call("fs__read_text_file", "served/note.txt"),
        call("fs__write_file", "served/note.txt"),
        call("fs__read_text_file", "served/absent.txt"),
    ];
    let replies = world.lines("call", &calls);
    assert_eq!(replies[0]["value"], "served text\n", "{replies:?}");
    has(&replies[0]["receipt"], "tg-");
    has(
        &replies[1]["error"],
        "LAYER 3 BLOCK: \"write_file\" is in nodes.fs.deny_commands",
    );
    has(&replies[2]["error"], "the node fs reports: ENOENT");
    assert_eq!(world.read("served/note.txt"), "served text\n");

    let tools = Host::start(&world, json!({})).tools();
    let names = tools
        .iter()
        .filter_map(|tool| tool["name"].as_str()?.strip_prefix("fs__"));
    assert_eq!(names.collect::<Vec<_>>(), ["read_text_file"]);
}
